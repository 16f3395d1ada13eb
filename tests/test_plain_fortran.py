"""The quick reader of Fortran expressions, against fparser."""

import pytest

from smr.fortran.plain import read
from smr.fortran.syntax import items, kind_of, operation, parse_with_fparser, reference


def shape_of(tree):
    """All that the lifter can ask about a tree."""
    if tree is None or isinstance(tree, str):
        return tree
    if found := (operation(tree) if kind_of(tree) != "Assignment_Stmt" else None) or reference(tree):
        return str(tree), found[0], list(map(shape_of, found[1]))
    parts = () if kind_of(tree) == "Name" else items(tree) if "List" in kind_of(tree) else tree.items
    return str(tree), kind_of(tree), list(map(shape_of, parts))


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("Expr", "-a*b+1.5d0_wp-2_8**x**y/(c)/.5e-3"),
        ("Expr", "-a**2-b-c"),
        ("Expr", "a<-b.and..not.c.eq.1.or.2.ge.d.and.e/=1."),
        ("Expr", "a%b(i,1:n:2,:)%c+max(1.0,x(-i))"),
        ("Assignment_Stmt", "a(i,:m)=h(::2,n:)*1d+2"),
        ("Subscript_Triplet", ":"),
        *(("Array_Spec", each) for each in ("n,0:m+1", ":,0:", "n*n,2:*", "lda,*", "*")),
    ],
)
def test_it_reads_as_fparser_does(rule, text):
    assert shape_of(read(text, rule)) == shape_of(parse_with_fparser(text, rule))


@pytest.mark.parametrize(
    "text", ["", "a*-b", "a<b<c", "a//b", "f(k=1)", "f()", "(1,2)", "a.eqv.b", "a(", "a(1)(2)", "[1]", "2é"]
)
def test_it_leaves_the_rest(text):
    assert read(text, "Expr") is None
