"""Disguises that reorder, split or respell loops."""

from dataclasses import replace

from nests.nest import LARGEST_TILE, TILE, N, Nest
from nests.tree import (
    ONE,
    ZERO,
    Assign,
    Block,
    Element,
    Expression,
    If,
    Int,
    Loop,
    Node,
    Op,
    Var,
    assigned,
    band,
    elements,
    exposed,
    loops,
    nested,
    op,
    rewrite,
    split_constant,
    substitute,
    targets,
    variables,
    walk,
)


def loop_order(nest: Nest) -> bool:
    def permuted(loop: Loop) -> Block | None:
        chain = loops(loop)
        if any(len(each.body) > 1 or each.ordered for each in chain):
            return None
        order = nest.random.sample(chain, len(chain))
        for position, each in enumerate(order):
            if any(later.index in variables((each.start, each.stop)) for later in order[position:]):
                return None
        return nested(order, chain[-1].body) if order != chain else None

    return any(nest.change_loop(permuted) for _ in range(3))


def triangle_as_if(nest: Nest) -> bool:
    def masked(loop: Loop) -> Node | None:
        if loop.start != ZERO:
            diagonal, strict = split_constant(loop.start)
            condition = op(">" if strict else ">=", loop.index, diagonal)
        elif any(each.kind == "index" for each in variables(loop.stop)):
            diagonal, inclusive = split_constant(loop.stop)
            condition = op("<=" if inclusive else "<", loop.index, diagonal)
        else:
            return None
        return replace(loop, start=ZERO, stop=N, body=(If(condition, loop.body),))

    return nest.change_loop(masked)


def counting_down(nest: Nest) -> bool:
    return nest.change_loop(lambda loop: None if loop.ordered else replace(loop, down=True))


def tiling(nest: Nest) -> bool:
    size = nest.random.choice([TILE, TILE, Int(4), Int(7), Int(16), Int(LARGEST_TILE)])
    style = nest.random.choice(["min", "smaller", "&&", "if"])
    counts_tiles = nest.chance(0.25)

    def split(loop: Loop) -> tuple[Loop, Block, Loop]:
        """The loop over the tiles, what finds a tile's end, and the loop within a tile."""
        tile = Var(nest.fresh(loop.index.name), "index")
        outer, start = Loop(tile, ZERO, loop.stop, (), size), tile + 0
        if counts_tiles:
            outer, start = Loop(tile, ZERO, op("/", loop.stop + size - 1, size), ()), tile * size
        if style == "if":
            end = Var(nest.fresh("end"), "index")
            clamp = Assign(end, start + size), If(op(">", end, loop.stop), (Assign(end, loop.stop),))
            return outer, clamp, replace(loop, start=start, stop=end)
        stop = op("smaller" if style == "smaller" else "min", start + size, loop.stop)
        return outer, (), replace(loop, start=start, stop=stop, syntax="&&" if style == "&&" else "for")

    def tiled(loop: Loop) -> Block | None:
        chain = band(loop)
        parts = {
            each.index: split(each)
            for each in chain
            if each.start == ZERO and not each.down and nest.chance(0.85)
        }
        if not parts:
            return None
        outer, clamps, _ = zip(*parts.values(), strict=True)
        inner = [parts[each.index][2] if each.index in parts else each for each in chain]
        return nested(nest.random.sample(outer, len(outer)), sum(clamps, ()) + nested(inner, chain[-1].body))

    return nest.change_loop(tiled)


def unrolling(nest: Nest) -> bool:
    times = nest.random.choice([2, 3, 4, 4, 5, 8])

    def unrolled(loop: Loop) -> Block | None:
        inner = loops(loop.body)
        is_jammed = len(inner) == 1 and len(band(loop)) == 2
        if loop.down or loop.step != ONE or (inner and not is_jammed):
            return None
        body = inner[0].body if is_jammed else loop.body
        copies = [substitute(body, loop.index, loop.index + offset) for offset in range(times)]
        before, merged, after = ((), sum(copies, ()), ()) if is_jammed else _merged(nest, copies)
        main = replace(loop, step=Int(times), body=nested(inner, merged), syntax="for")
        rest = replace(loop, syntax="for")
        left_over = op("%", loop.stop - loop.start, times)
        match nest.random.choice(["before", "after", "resumed"]):
            case "before":
                pair = replace(rest, stop=loop.start + left_over), replace(main, start=loop.start + left_over)
            case "after":
                pair = replace(main, stop=loop.stop - left_over), replace(rest, start=loop.stop - left_over)
            case _:
                pair = replace(main, stop=loop.stop - (times - 1)), replace(rest, start=loop.index)
        return *before, *pair, *after

    return nest.change_loop(unrolled)


def _merged(nest: Nest, copies: list[Block]) -> tuple[Block, Block, Block]:
    """An unrolled body, and what goes before and after its loop. Sums have three spellings."""
    statements = sum(copies, ())
    sums = [each for each in statements if isinstance(each, Assign) and each.operator in ("+", "-")]
    if len(sums) != len(statements) or len({each.target for each in sums}) > 1 or nest.chance(0.3):
        return (), statements, ()
    first = sums[0]
    if nest.chance(0.4):
        return (), (replace(first, value=sum((each.value for each in sums[1:]), first.value)),), ()
    kind = first.target.kind if isinstance(first.target, Var) else "value"
    parts: list[Expression] = [Var(nest.fresh("s"), kind) for _ in sums]
    return (
        tuple(Assign(part, ZERO) for part in parts),
        tuple(Assign(part, each.value, "+") for part, each in zip(parts, sums, strict=True)),
        (replace(first, value=sum(parts[1:], parts[0])),),
    )


def one_based(nest: Nest) -> bool:
    indices = {loop.index for loop in loops(nest.body)}

    def shifted(node: Node) -> Node | None:
        if isinstance(node, Loop):
            start, stop = (rewrite(bound, shifted) + 1 for bound in (node.start, node.stop))
            return replace(node, start=start, stop=stop, body=rewrite(node.body, shifted))
        return node - 1 if isinstance(node, Var) and node in indices else None

    nest.body = rewrite(nest.body, shifted)
    return True


def _respell(nest: Nest, syntax: str, counts_by_one: bool = False) -> bool:
    def respelled(loop: Loop) -> Node | None:
        if loop.syntax != "for" or (counts_by_one and (loop.step != ONE or loop.down)):
            return None
        return replace(loop, syntax=syntax)

    return nest.change_loop(respelled)


def while_loop(nest: Nest) -> bool:
    return _respell(nest, "while")


def do_while(nest: Nest) -> bool:
    """A near miss may also forget that the loop can be empty."""
    return _respell(nest, "do" if nest.mutation and nest.chance() else "guarded do", counts_by_one=True)


def not_equal(nest: Nest) -> bool:
    """A near miss might start past its end."""
    return not nest.mutation and _respell(nest, "!=", counts_by_one=True)


def index_type(nest: Nest) -> bool:
    def may_be_negative(node: Node) -> bool:
        is_difference = isinstance(node, Op) and node.name == "-"
        return (isinstance(node, Int) and node.value < 0) or (is_difference and bool(nest.mutation))

    bounds = tuple((loop.start, loop.stop) for loop in loops(nest.body))
    signed = nest.language == "fortran" or any(map(may_be_negative, walk(bounds)))
    nest.index_type = nest.random.choice(["long"] if signed else ["long", "unsigned", "size_t", "size_t"])
    return True


def is_independent(loop: Loop) -> bool:
    """Whether iterations share nothing that is written, as long as the operands are apart."""
    if assigned(loop.body) & set(exposed(loop.body)):
        return False
    for array in {each.array for each in targets(loop) if isinstance(each, Element)}:
        accesses = [each.subscripts for each in elements(loop) if each.array == array]
        if not any(set(dimension) == {loop.index} for dimension in zip(*accesses, strict=True)):
            return False
    return True


def _parallel(nest: Nest, syntax: str) -> bool:
    def marked(loop: Loop) -> Node | None:
        is_plain = loop.syntax == "for" and loop.step == ONE and not loop.down
        is_placed = syntax != "openmp" or loop in nest.body
        outside = variables(rewrite(nest.body, lambda node: () if node is loop else None))
        if not is_plain or not is_placed or set(targets(loop)) & set(outside):
            return None
        return replace(loop, syntax=syntax) if is_independent(loop) else None

    shares_variables = assigned(nest.body) & set(exposed(nest.body))
    return not shares_variables and nest.change_loop(marked)


def openmp(nest: Nest) -> bool:
    return _parallel(nest, "openmp")


def do_concurrent(nest: Nest) -> bool:
    return _parallel(nest, "concurrent")
