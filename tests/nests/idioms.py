"""The idioms in their plain forms. `c` is the result; a square matrix is n by n."""

from collections.abc import Callable
from functools import partial

from nests.nest import ALPHA, BETA, K, M, N, Nest, matrix, vector
from nests.tree import ONE, ZERO, Assign, Block, Expression, Loop, Node, Var, nested, op

ROW, COLUMN, INNER = (Var(name, "index") for name in "ijp")
X, Y, RESULT = map(vector, "abc")
A, B, C = map(matrix, "abc")
Access = Callable[[Expression, Expression], Expression]


def over(index: Var, size: Var, *body: Node) -> Loop:
    return Loop(index, ZERO, size, body)


def beside(index: Var, diagonal: Var, before: bool, *body: Node, strict: bool = True) -> Loop:
    """One side of the diagonal."""
    if before:
        return Loop(index, ZERO, diagonal + (not strict), body)
    return Loop(index, diagonal + int(strict), N, body)


def factor(nest: Nest) -> Expression:
    return nest.random.choice([ALPHA, ALPHA, ONE, ONE, op("negate", ALPHA)])


def conjugation(nest: Nest) -> Callable[[Expression], Expression]:
    conjugated = nest.is_complex and nest.chance(0.4)
    return lambda value: op("conj", value) if conjugated else value


def oriented(nest: Nest, array: Var) -> Access:
    transposed = nest.chance()
    return lambda row, column: array[column, row] if transposed else array[row, column]


def operand(nest: Nest, array: Var) -> Access:
    at, conjugate = oriented(nest, array), conjugation(nest)
    return lambda row, column: conjugate(at(row, column))


def reduction(nest: Nest, total: Var, term: Expression) -> Block:
    start = nest.random.choice([ZERO, op("real", BETA)])
    return Assign(total, start), over(ROW, N, Assign(total, term, "+")), Assign(RESULT[ZERO], total)


def dot(nest: Nest) -> Block:
    return reduction(nest, Var("total", "value"), conjugation(nest)(X[ROW]) * Y[ROW])


def asum(nest: Nest) -> Block:
    x = X[ROW]
    if nest.is_complex:
        term = op("abs", op("real", x)) + op("abs", op("imag", x))
    else:
        term = op("abs", x) if nest.chance(0.7) else op("select", op("<", x, 0), op("negate", x), x)
    return reduction(nest, Var("total", "real"), term)


def sum_of_squares(nest: Nest) -> Block:
    x = X[ROW]
    if nest.is_complex:
        real, imaginary = op("real", x), op("imag", x)
        term = real * real + imaginary * imaginary if nest.chance() else op("real", op("conj", x) * x)
    else:
        term = x * x if nest.chance(0.7) else op("pow", x, 2)
    return reduction(nest, Var("total", "real"), term)


def axpy(nest: Nest) -> Block:
    return (over(ROW, N, Assign(RESULT[ROW], factor(nest) * X[ROW], nest.random.choice("++-"))),)


def scal(nest: Nest) -> Block:
    return (over(ROW, N, Assign(RESULT[ROW], ALPHA, "*")),)


def copy(nest: Nest) -> Block:
    return (over(ROW, N, Assign(RESULT[ROW], X[ROW])),)


def swap(nest: Nest) -> Block:
    kept, x, y = Var("kept", "value"), X[ROW], RESULT[ROW]
    return (over(ROW, N, Assign(kept, x), Assign(x, y), Assign(y, kept)),)


def rot(nest: Nest) -> Block:
    kept, x, y = Var("kept", "value"), X[ROW], RESULT[ROW]
    if nest.chance():
        body = Assign(kept, ALPHA * x + BETA * y), Assign(y, ALPHA * y - BETA * x), Assign(x, kept)
    else:
        body = Assign(kept, x), Assign(x, ALPHA * kept + BETA * y), Assign(y, ALPHA * y - BETA * kept)
    return (over(ROW, N, *body),)


def gemv(nest: Nest) -> Block:
    term = factor(nest) * operand(nest, A)(ROW, INNER) * Y[INNER]
    return (over(ROW, M, over(INNER, N, Assign(RESULT[ROW], term, nest.random.choice("++-")))),)


def ger(nest: Nest) -> Block:
    term = factor(nest) * X[ROW] * conjugation(nest)(Y[COLUMN])
    return (over(ROW, M, over(COLUMN, N, Assign(oriented(nest, C)(ROW, COLUMN), term, "+"))),)


def gemm(nest: Nest) -> Block:
    term = factor(nest) * operand(nest, A)(ROW, INNER) * operand(nest, B)(INNER, COLUMN)
    update = Assign(oriented(nest, C)(ROW, COLUMN), term, nest.random.choice("++-"))
    return (over(ROW, M, over(COLUMN, N, over(INNER, K, update))),)


def triangle_update(nest: Nest, term: Expression, *inner: Loop) -> Block:
    update = Assign(oriented(nest, C)(ROW, COLUMN), term, "+")
    return nested([over(ROW, N), beside(COLUMN, ROW, nest.chance(), strict=False), *inner], (update,))


def syr(nest: Nest) -> Block:
    """Complex BLAS has only the Hermitian one."""
    if nest.is_complex:
        return triangle_update(nest, X[ROW] * op("conj", X[COLUMN]))
    return triangle_update(nest, factor(nest) * X[ROW] * X[COLUMN])


def rank_k(nest: Nest, pairs: list[tuple[Var, Var]]) -> Block:
    step = -1 if nest.chance() else 1
    conjugate = conjugation(nest)
    scale = factor(nest) if conjugate(ONE) == ONE else ONE
    terms = [scale * x[(ROW, INNER)[::step]] * conjugate(y[(COLUMN, INNER)[::step]]) for x, y in pairs]
    return triangle_update(nest, sum(terms, start=ZERO + 0), over(INNER, K))


def for_each_column(nest: Nest, outer: Loop, may_be_innermost: bool) -> Block:
    """Makes a matrix routine of a vector routine, with the new loop at any depth."""

    def innermost(statement: Node) -> Node:
        if isinstance(statement, Loop):
            return nested([statement, over(COLUMN, M)], statement.body)[0]
        return over(COLUMN, M, statement)

    match nest.random.randrange(2 + may_be_innermost):
        case 0:
            return (over(COLUMN, M, outer),)
        case 1:
            return nested([outer, over(COLUMN, M)], outer.body)
    return nested([outer], tuple(map(innermost, outer.body)))


def operand_vectors(nest: Nest, columns: bool) -> list[Callable[[Expression], Expression]]:
    """`b` and `c` as vectors, or as one column or row of a matrix, which is the side of the product."""
    step = -1 if nest.chance() else 1

    def at(name: str, index: Expression) -> Expression:
        return matrix(name)[(index, COLUMN)[::step]] if columns else vector(name)[index]

    return [partial(at, name) for name in "bc"]


def symmetric(nest: Nest, columns: bool) -> Block:
    x, y = operand_vectors(nest, columns)
    stored, scale, before = oriented(nest, A), factor(nest), nest.chance()
    near, far, diagonal = stored(ROW, INNER), stored(INNER, ROW), stored(ROW, ROW)
    mirrored, hermitian = near, nest.is_complex and (not columns or nest.chance())
    if hermitian:
        mirrored, far, diagonal = op("conj", near), op("conj", far), op("real", diagonal)

    def add(target: Var, entry: Expression, source: Var) -> Assign:
        return Assign(y(target), scale * entry * x(source), "+")

    form = nest.random.choice(["reference", "both at once", "two loops", *["select"] * (not hermitian)])
    body: Block
    if form == "reference":
        scaled, total = Var("scaled", "value"), Var("total", "value")
        both = Assign(y(INNER), scaled * mirrored, "+"), Assign(total, near * x(INNER), "+")
        finish = Assign(y(ROW), scaled * diagonal + scale * total, "+")
        body = Assign(scaled, scale * x(ROW)), Assign(total, ZERO), beside(INNER, ROW, before, *both), finish
    elif form == "both at once":
        both = add(ROW, near, INNER), add(INNER, mirrored, ROW)
        body = beside(INNER, ROW, before, *both), add(ROW, diagonal, ROW)
    elif form == "two loops":
        own = beside(INNER, ROW, before, add(ROW, near, INNER), strict=hermitian)
        other = beside(INNER, ROW, not before, add(ROW, far, INNER))
        body = (own, add(ROW, diagonal, ROW), other) if hermitian else (own, other)
    else:
        entry = op("select", op("<=" if before else ">=", INNER, ROW), near, far)
        body = (over(INNER, N, add(ROW, entry, INNER)),)
    outer = over(ROW, N, *body)
    return for_each_column(nest, outer, form != "reference") if columns else (outer,)


def triangular(nest: Nest, columns: bool, solve: bool) -> Block:
    """In place. Each step gathers into one element (dot form) or scatters from it (axpy form)."""
    _, x = operand_vectors(nest, columns)
    at, lower, gathers = operand(nest, A), nest.chance(), nest.chance()
    target, source = (ROW, INNER) if gathers else (INNER, ROW)
    update = Assign(x(target), at(target, source) * x(source), "-" if solve else "+")
    body: list[Node] = [beside(INNER, ROW, lower == gathers, update)]
    if nest.chance(0.7):
        body.insert(int(solve == gathers), Assign(x(ROW), at(ROW, ROW), "/" if solve else "*"))
    if columns and gathers and nest.chance(0.3):
        body.insert(0 if solve else len(body), Assign(x(ROW), ALPHA, "*"))
    outer = Loop(ROW, ZERO, N, tuple(body), down=lower != solve, ordered=True)
    return for_each_column(nest, outer, True) if columns else (outer,)


# Each with the routines that do all of its work, less the letters for the type.
IDIOMS: dict[str, tuple[Callable[[Nest], Block], str]] = {
    "dot": (dot, "dot dotu_sub dotc_sub"),
    "axpy": (axpy, "axpy"),
    "scal": (scal, "scal"),
    "copy": (copy, "copy"),
    "swap": (swap, "swap"),
    "asum": (asum, "asum"),
    "sum_of_squares": (sum_of_squares, "dot dotc_sub nrm2"),
    "rot": (rot, "rot"),
    "gemv": (gemv, "gemv"),
    "ger": (ger, "ger geru gerc"),
    "symv": (partial(symmetric, columns=False), "symv hemv"),
    "syr": (syr, "syr her"),
    "trmv": (partial(triangular, columns=False, solve=False), "trmv"),
    "trsv": (partial(triangular, columns=False, solve=True), "trsv"),
    "gemm": (gemm, "gemm"),
    "symm": (partial(symmetric, columns=True), "symm hemm"),
    "syrk": (partial(rank_k, pairs=[(A, A)]), "syrk herk"),
    "syr2k": (partial(rank_k, pairs=[(A, B), (B, A)]), "syr2k her2k"),
    "trmm": (partial(triangular, columns=True, solve=False), "trmm"),
    "trsm": (partial(triangular, columns=True, solve=True), "trsm"),
}
