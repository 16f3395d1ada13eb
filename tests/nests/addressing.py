"""Disguises that change where the operands are, and how their addresses are computed."""

from dataclasses import replace

from nests.nest import GAP, INC, Nest, matrix, vector
from nests.tree import (
    ONE,
    ZERO,
    Assign,
    Block,
    Element,
    Expression,
    Loop,
    Node,
    Op,
    Var,
    assigned,
    elements,
    op,
    rewrite,
    stride,
    substitute,
    variables,
    walk,
)


def strided(nest: Nest) -> bool:
    vectors = [each for each in nest.parameters if each.kind == "array" and not each.leading]
    if not vectors or "blocks" in nest.disguises:
        return False
    chosen = nest.random.choice(vectors)

    def spread(node: Node) -> Node | None:
        if isinstance(node, Element) and node.array == chosen:
            return chosen[node.subscripts[0] * INC]
        return None

    nest.body = rewrite(nest.body, spread)
    return True


def blocks(nest: Nest) -> bool:
    """All operands are parts of `a`, as in a factorisation. The first stays on the diagonal."""
    if {"batch", "collapsible"} & set(nest.disguises):
        return False
    has_matrices = any(each.leading for each in nest.parameters)
    corners = dict(zip("abcd", [0, *nest.random.sample([1, 2, 3], 3)], strict=True))
    step = nest.random.choice([1, -1])

    def moved(node: Node) -> Node | None:
        if not isinstance(node, Element) or (corner := corners.get(node.array.name)) is None:
            return None
        if not has_matrices:
            return vector("a")[GAP * corner + node.subscripts[0]]
        row, column = node.subscripts if node.array.leading else (ZERO, *node.subscripts)[::step]
        return matrix("a")[GAP * (corner // 2) + row, GAP * (corner % 2) + column]

    nest.body = rewrite(nest.body, moved)
    return True


def packed(nest: Nest) -> bool:
    """Rows are as long as the loops over them, which a near miss would overrun."""
    if nest.mutation or {"blocks", "collapsible"} & set(nest.disguises):
        return False
    before = nest.body
    for name, length in nest.row_lengths.items():
        nest.body = substitute(nest.body, Var(f"ld{name}", "size"), length)
    return nest.body != before


def _lay_out(nest: Nest, layout: str, for_vectors: bool = False) -> bool:
    is_free = not {"two_subscripts", "row_table", "assumed_shape", "pointer_arrays"} & set(nest.disguises)
    if applies := is_free and (for_vectors or any(each.leading for each in nest.parameters)):
        nest.layout = layout
    return applies


def two_subscripts(nest: Nest) -> bool:
    return _lay_out(nest, "array")


def row_table(nest: Nest) -> bool:
    return _lay_out(nest, "table")


def assumed_shape(nest: Nest) -> bool:
    return _lay_out(nest, "shape", for_vectors=True)


def pointer_arrays(nest: Nest) -> bool:
    return _lay_out(nest, "pointer", for_vectors=True)


def flatten(nest: Nest) -> None:
    def flat(node: Node) -> Node | None:
        match node:
            case Element(Var(name, _, Var() as leading), (row, column)):
                return vector(name)[row * leading + column]
        return None

    if nest.layout == "flat":
        nest.body = rewrite(nest.body, flat)


def _moving(nest: Nest, loop: Loop) -> list[tuple[Element, Expression]]:
    """The elements that only this loop moves, each with its stride."""
    if loop.down or loop.index.kind != "index" or loop.syntax in ("openmp", "concurrent", "forall"):
        return []
    found = []
    for element in dict.fromkeys(elements(loop.body)):
        *outer, last = element.subscripts
        is_fixed = not assigned(loop.body) & set(variables(element))
        step = stride(last, loop.index)
        if is_fixed and step and step != ZERO and loop.index not in variables(tuple(outer)):
            found.append((element, step))
    return found


def _address(element: Element, loop: Loop, index: Expression) -> Expression:
    return op("address", substitute(element, loop.index, index))


def row_pointer(nest: Nest) -> bool:
    def hoisted(loop: Loop) -> Block | None:
        rows = [each for each, step in _moving(nest, loop) if step == ONE and len(variables(each)) > 2]
        if not rows or "one_based" in nest.disguises:
            return None
        row, element = Var(nest.fresh("row"), "pointer"), nest.random.choice(rows)
        return Assign(row, _address(element, loop, ZERO)), substitute(loop, element, row[loop.index])

    return any([nest.change_loop(hoisted), nest.change_loop(hoisted)])


def pointer_walk(nest: Nest) -> bool:
    def walked(loop: Loop) -> Block | None:
        if loop.step != ONE or not (moving := _moving(nest, loop)):
            return None
        starts: list[Assign] = []
        body, steps = loop.body, []
        for element, step in moving:
            pointer = Var(nest.fresh("q"), "pointer")
            starts.append(Assign(pointer, _address(element, loop, loop.start)))
            body = substitute(body, element, pointer[ZERO])
            steps.append(Assign(pointer, step, "+"))
        (element, step), pointer = moving[0], variables(starts[0])[0]
        if step == ONE and loop.index not in variables(body) and loop.syntax == "for" and nest.chance():
            end = Var(nest.fresh("end"), "pointer")
            header = Loop(pointer, starts[0].value, end, (*body, *steps[1:]))
            return *starts[1:], Assign(end, _address(element, loop, loop.stop)), header
        for each in list(steps):
            pointer = variables(each)[0]
            is_once = len(body) == 1 and isinstance(body[0], Assign) and list(walk(body)).count(pointer) == 1
            is_conditional = any(isinstance(node, Op) and node.name == "select" for node in walk(body))
            if each.value == ONE and is_once and not is_conditional:
                body = substitute(body, pointer[ZERO], op("next", pointer))
                steps.remove(each)
        return *starts, replace(loop, body=(*body, *steps))

    return nest.layout == "flat" and nest.change_loop(walked)


def running_index(nest: Nest) -> bool:
    def counted(loop: Loop) -> Block | None:
        if loop.step != ONE or not (moving := _moving(nest, loop)):
            return None
        (element, step), position = nest.random.choice(moving), Var(nest.fresh("at"), "index")
        *outer, last = element.subscripts
        body = substitute(loop.body, element, element.array[(*outer, position)])
        start = Assign(position, substitute(last, loop.index, loop.start))
        return start, replace(loop, body=(*body, Assign(position, step, "+")))

    return nest.change_loop(counted)


def index_function(nest: Nest) -> bool:
    def called(node: Node) -> Node | None:
        match node:
            case Element(array, (Op("+", (Op("*", (row, Var(_, "size") as length)), column)),)):
                return array[op("at", row, column, length)]
        return None

    before, nest.body = nest.body, rewrite(nest.body, called)
    return nest.body != before
