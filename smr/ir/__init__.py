"""The loop nests that front ends produce and the normaliser rewrites."""
