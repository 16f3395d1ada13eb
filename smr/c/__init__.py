"""C: lifting loops out of it, and printing plans back into it."""
