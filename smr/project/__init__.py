"""Scans and fixes many files at once."""
