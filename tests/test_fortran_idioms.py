"""Which statement of a Fortran program calls which routine.

In these cases, `call showi(2) ! gemm dot` says what has been called since the last such line.
"""

import re

import pytest
from support import CASES, assert_same_numbers, both_ways, run

NAMES = [
    "array_statements.f90",
    "complex_products.f",
    "helper_procedures.f90",
    "modern_constructs.f90",
    "openmp_regions.f90",
    "strided_arguments.f90",
]


@pytest.mark.parametrize("name", NAMES)
def test_each_statement_makes_its_calls(name, tmp_path):
    case = CASES / "wild" / name
    text = case.read_text()
    flags = text.splitlines()[1].partition("flags:")[2].split()
    before, after, _ = both_ways(tmp_path, case, *flags, compiler="flang-22")
    assert_same_numbers(before, after)

    run("gcc", "-shared", "-fPIC", CASES / "traced_blas.c", "-o", tmp_path / "traced.so")
    trace = run(tmp_path / "after", env={"LD_PRELOAD": str(tmp_path / "traced.so")}).stdout
    markers = re.findall(r"(?i)showi\((\d+)\) ! (.*)", text)
    assert markers
    for marker, wanted in markers:
        stretch, found, trace = trace.partition(f"i {marker}\n")
        called = set(re.findall(r"call (\w+)", stretch)) or {"none"}
        assert found and (wanted == "any" or called == set(wanted.split())), (
            f"{called} before marker {marker}"
        )
