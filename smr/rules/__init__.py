"""From rule files to automata."""
