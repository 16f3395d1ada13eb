"""Which statement of a Fortran program calls which routine.

In these cases, `call showi(2) ! gemm dot` says what has been called since the last such line.
"""

import re

import pytest
from support import CASES, assert_same_numbers, both_ways, markers_in, run

ON_FLANG = ("complex_products", "modern_constructs")


@pytest.mark.parametrize(
    "case", sorted(filter(markers_in, CASES.glob("*/*.[fF]*"))), ids=lambda path: path.stem
)
def test_each_statement_makes_its_calls(case, tmp_path):
    flags = case.read_text().splitlines()[1].partition("flags:")[2].split()
    before, after, _ = both_ways(
        tmp_path, case, *flags, compiler="flang-22" if case.stem in ON_FLANG else "gfortran"
    )
    assert_same_numbers(before, after)

    run("gcc", "-shared", "-fPIC", CASES / "traced_blas.c", "-o", tmp_path / "traced.so")
    trace = run(tmp_path / "after", env={"LD_PRELOAD": str(tmp_path / "traced.so")}).stdout
    for marker, wanted in markers_in(case):
        stretch, found, trace = trace.partition(f"i {marker}\n")
        called = set(re.findall(r"call (\w+)", stretch)) or {"none"}
        assert found and (wanted == "any" or called == set(wanted.split())), (
            f"{called} before marker {marker}"
        )
