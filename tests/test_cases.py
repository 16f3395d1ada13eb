"""Whole programs. The first line of each names the BLAS routines that it must call, or says `same`."""

from itertools import filterfalse

import pytest
from support import CASES, compare, markers_in

from smr.rules.pfa import BUILT_IN


def check(case, folder, compiler):
    expect, second = case.read_text().splitlines()[:2]
    flags = second.partition("flags:")[2].split()
    called = compare(
        folder, case, *flags, compiler=compiler, pfa=BUILT_IN if case.parent.name == "plain" else None
    )
    for family in set(expect.partition("expect:")[2].split()) - {"same"}:
        assert called & set(family.split("|"))


@pytest.mark.parametrize(
    "case", sorted(CASES.glob("*/*.c")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_with_gcc(case, tmp_path):
    check(case, tmp_path, "gcc")


@pytest.mark.parametrize(
    "name",
    [
        "plain/gemm_gnu_headers",
        "plain/ger",
        "traps/compiler_dependent_macro",
        "traps/macro_in_pragma",
        "traps/leftover_statements",
        "wild/gemm_openmp",
    ],
)
def test_with_clang(name, tmp_path):
    check(CASES / f"{name}.c", tmp_path, "clang-22")


@pytest.mark.parametrize("case", sorted(CASES.glob("*/*.cpp")), ids=lambda path: path.stem)
def test_with_gxx(case, tmp_path):
    check(case, tmp_path, "g++")


@pytest.mark.parametrize("name", ["wild/classes_and_templates"])
def test_with_clangxx(name, tmp_path):
    check(CASES / f"{name}.cpp", tmp_path, "clang++-22")


@pytest.mark.parametrize(
    "case", sorted(filterfalse(markers_in, CASES.glob("*/*.[fF]*"))), ids=lambda path: path.stem
)
def test_with_gfortran(case, tmp_path):
    check(case, tmp_path, "gfortran")


@pytest.mark.parametrize(
    "name", ["absent_and_strided.f90", "legacy_control.f", "pure_procedure.f90", "wide_integers.F90"]
)
def test_with_flang(name, tmp_path):
    check(CASES / "traps" / name, tmp_path, "flang-22")
