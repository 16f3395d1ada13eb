"""Lifts Fortran through fparser, and prints plans as Fortran."""
