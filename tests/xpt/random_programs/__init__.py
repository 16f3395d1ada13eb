"""Random xPTLang programs on random inputs, in the interpreter and compiled."""
