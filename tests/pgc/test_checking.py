"""Variants that are not valid C or Fortran, and which PGL gets the blame."""

import pytest

from pgc.expand import load

C_RULE = """type cell: int | long
def start(i): i = 0
def each(i, n): for ($start(i); i < n; i++) | for ($start(i); n > i; ++i)
def bump(a, b): a += b | a = a + b | a = b + a
decl total(int(n), $cell(*x, s)) {
  int i;
  $each(i, n) {
    $bump(s, x[i]);
    $bump(x[i], 1);
  }
} if (n > 0 && all_finite(x)) = {
  $if($cell == int) { narrow(n, x); }
  $else { wide(n, x); }
}"""

FORTRAN_RULE = """type cell: real | double precision
def start(i): i = 1
def each(i, n): do $start(i), n | do $start(i), n, 1
def bump(a, b): a = a + b | a = b + a
decl total(integer(n), $cell(x[n], s)) {
  $each(i, n)
    $bump(s, x(i))
    x(i) = 0
  end do
} if (n > 0) = {
  $if($cell == real) { call narrow(n, x) }
  $else { call wide(n, x) }
}"""


@pytest.mark.parametrize(
    ("good", "bad", "place"),
    [
        ("a = b + a", "a = b +", "4:38"),
        ("a += b", "a +=", "4:17"),
        ("a = a + b", "a + b = a", "4:26"),
        ("i = 0", "i =", "2:15"),
        ("n > i; ++i", "n > i", "3:47"),
        ("int | long", "int | 8long", "1:18"),
        ("$bump(s, x[i]);", "$bump(s, x[i])", "8:5"),
        ("$bump(s, x[i]);", "$bump(s, x[i] *);", "8:14"),
        ("$bump(x[i], 1);", "$bump(x[i], 1)", "9:5"),
        ("$bump(x[i], 1);", "x[i] = = 1;", "9:12"),
        ("$bump(x[i], 1);", "s = s @ 1;", "9:11"),
        ("int i;", "int i", "6:7"),
        ("0 && all", "0 && && all", "11:16"),
        ("all_finite(x))", ")", "11:15"),
        ("wide(n, x)", "wide(n x)", "13:18"),
    ],
)
def test_c_blame(refusal, good, bad, place):
    error = refusal(C_RULE.replace(good, bad))
    assert error.startswith(f"rule.pgl:{place}: ")
    assert "not valid C" in error


@pytest.mark.parametrize(
    ("good", "bad", "place"),
    [
        ("a = b + a", "a += b", "4:29"),
        ("a = a + b", "a = a +", "4:17"),
        ("i = 1", "i =", "2:15"),
        ("n, 1", "n 1", "3:35"),
        ("double precision", "double", "1:19"),
        ("x(i))", "x[i])", "7:14"),
        ("x(i) = 0", "x(i) = = 0", "8:5"),
        ("  end do\n", "", "9:1"),
        ("call wide", "cal wide", "12:11"),
    ],
)
def test_fortran_blame(refusal, capfd, good, bad, place):
    error = refusal(FORTRAN_RULE.replace(good, bad), "f90")
    assert error.startswith(f"rule.pgl:{place}: ")
    assert "not valid Fortran" in error
    assert capfd.readouterr() == ("", "")


def test_the_unbroken_rules_load(save):
    assert load(save(C_RULE)).count() == 2 * 2 * 3 * 3
    assert load(save(FORTRAN_RULE), "f90").count() == 2 * 2 * 2


def test_deeply_nested_fortran_references(expand, refusal):
    text = "decl f() {\n  x = " + "g(k(:, 1), " * 12 + "h(&\n')(', n=1)" + ")" * 12 + "\n  y = 1\n}"
    assert len(expand(text, "f90")) == 1
    assert refusal(text.replace("n=1", "n="), "f90").startswith("rule.pgl:2:3: ")
    assert refusal(text.replace("y = 1", "y ="), "f90").startswith("rule.pgl:4:3: ")


def test_one_bad_alternative_among_very_many_variants(save, refusal):
    save("def step(v): v++ | ++v\ndef rare(v): v-- | $step(v) | v -=", "steps.def")
    error = refusal('import "steps.def"\ndecl f(int(v)) {' + "$step(v);" * 200 + "\n$rare(v); }")
    assert error.startswith("steps.def:2:31: ")
    assert "'$rare', used at rule.pgl:3:1" in error


def test_a_branch_that_needs_two_types_is_checked(refusal):
    text = "type a: p | q\ntype b: r | s\ndecl f() { $if($a == q) { $if($b == r) {\n1 +; } } }"
    assert refusal(text).startswith("rule.pgl:4:")


@pytest.mark.parametrize(
    "code",
    [
        "for (size_t i = 0; i < n; i++) x[i] = (my_real) i;",
        "uint8_t *p = (uint8_t *) x; const int64_t k = sizeof(int64_t *); bool done = false;",
        "FILE *out = stdout; my_real (*rows)[n] = 0; vector v = (vector){1, 2};",
        "my_real dot(size_t, const my_real *restrict, my_real *__restrict__ y);",
        'double t __attribute__((aligned(16), section(")"))) = 0; [[maybe_unused]] int u;',
        "my_real *p = x + n - 1, *ends[2] = {x, p};",
        "#pragma omp parallel for\nfor (;;) break;",
        "#define EACH(i) \\\n for (int i = 0; i < n; i++)\nEACH(j) { x[j] = 0; }",
        "#ifdef WIDE\nlong\n#else\nshort\n#endif\nint k;",
        "double complex z = 0; typeof(z) w = z; int größe = 1;",
        '__asm__ volatile("" ::: "memory");',
        "/* } */ g('}', \"//\"); // it's fine",
    ],
)
def test_valid_c_is_accepted(expand, code):
    (rule,) = expand(f"decl f(size_t(n), my_real(*x)) {{\n{code}\n}} if ((int64_t) n > 0)")
    assert rule.pattern.text.startswith("\nvoid f(size_t n, my_real *x) {")


@pytest.mark.parametrize("code", ["n x;", "x[0] = (n) n;", "a = b\nc = d;", "size_t i = ;", "else g();"])
def test_guessing_types_does_not_excuse_mistakes(refusal, code):
    assert refusal(f"decl f(size_t(n), my_real(*x)) {{\n{code}\n}}").startswith("rule.pgl:2:")
