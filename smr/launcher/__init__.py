"""What smr-cc needs to know about compilers and libraries."""
