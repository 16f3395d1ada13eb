"""Random loop nests, run with and without rewriting. See `make nests ARGS=--help`.

`generate` takes an idiom through the disguises, perhaps with one mutation on the way. `c` and `fortran`
print the tree, `batch` builds many at once, and `trial` runs each on the inputs from `inputs`.
"""
