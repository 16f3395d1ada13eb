"""Fortran's array syntax in the place of loops."""

from dataclasses import replace

from nests.nest import Nest
from nests.scalars import factors, multiplied
from nests.tree import (
    ONE,
    ZERO,
    Assign,
    Element,
    Expression,
    Loop,
    Node,
    Op,
    Var,
    band,
    elements,
    op,
    rewrite,
    stride,
    substitute,
    variables,
    walk,
)


def _moves(element: Element, index: Var) -> list[int]:
    return [position for position, each in enumerate(element.subscripts) if index in variables(each)]


def _sliced(value: Expression, *chain: Loop) -> Expression | None:
    """The value for all iterations at once, if each index only runs along one dimension of each array."""

    def section(subscript: Expression) -> Expression:
        for loop in chain:
            if (step := stride(subscript, loop.index)) and step != ZERO:
                ends = (substitute(subscript, loop.index, end) for end in (loop.start, loop.stop - 1))
                return op("section", *ends, step)
        return subscript

    def sliced(node: Node) -> Node | None:
        return node.array[tuple(map(section, node.subscripts))] if isinstance(node, Element) else None

    result = rewrite(value, sliced)
    for loop in chain:
        is_plain = loop.step == ONE and loop.syntax == "for"
        is_diagonal = any(len(_moves(each, loop.index)) > 1 for each in elements(value))
        if not is_plain or is_diagonal or loop.index in variables(result):
            return None
    return result


def _has_sections(tree: Node) -> bool:
    return any(isinstance(each, Op) and each.name == "section" for each in walk(tree))


def _conforms(statement: Assign, index: Var) -> bool:
    """Sections gain a second dimension only if all gain the same one."""
    moving = [each for each in elements(statement) if _has_sections(each) or _moves(each, index)]
    shapes = {(tuple(map(_has_sections, each.subscripts)), tuple(_moves(each, index))) for each in moving}
    is_triangle = any(_has_sections(x) and index in variables(x) for each in moving for x in each.subscripts)
    return not _has_sections(statement) or (len(shapes) == 1 and not is_triangle)


def _only_statement(loop: Loop) -> Assign | None:
    return loop.body[0] if len(loop.body) == 1 and isinstance(loop.body[0], Assign) else None


def array_section(nest: Nest) -> bool:
    def assignment(loop: Loop) -> Node | None:
        only = _only_statement(loop)
        if only and loop.index in variables(only.target) and _conforms(only, loop.index):
            target, value = _sliced(only.target, loop), _sliced(only.value, loop)
            return target and value and replace(only, target=target, value=value)
        return None

    return any([nest.change_loop(assignment), nest.change_loop(assignment)])


def forall(nest: Nest) -> bool:
    def marked(loop: Loop) -> Node | None:
        only = _only_statement(loop)
        is_one_to_one = only and loop.index in variables(only.target) and _sliced(only.target, loop)
        return replace(loop, syntax="forall") if is_one_to_one else None

    return nest.change_loop(marked)


def _reduced(loop: Loop, intrinsic: str) -> Node | None:
    only = _only_statement(loop)
    if not only or only.operator not in ("+", "-") or loop.index in variables(only.target):
        return None
    if _has_sections(only):
        return None
    moving = [_sliced(each, loop) for each in factors(only.value) if loop.index in variables(each)]
    fixed = [each for each in factors(only.value) if loop.index not in variables(each)]
    sections = [each for each in moving if each]
    if not moving or sections != moving or (intrinsic == "dot_product" and len(sections) != 2):
        return None
    operands = [multiplied(sections)] if intrinsic == "sum" else sections
    return replace(only, value=multiplied([*fixed, op(intrinsic, *operands)]))


def sum_intrinsic(nest: Nest) -> bool:
    return nest.change_loop(lambda loop: _reduced(loop, "sum"))


def dot_product(nest: Nest) -> bool:
    """It conjugates its first operand, so a complex nest stays an idiom only if it is a dot product."""
    is_safe = not nest.is_complex or nest.idiom == "dot"
    return is_safe and nest.change_loop(lambda loop: _reduced(loop, "dot_product"))


def matmul(nest: Nest) -> bool:
    def product(loop: Loop) -> Node | None:
        chain = band(loop)
        only = _only_statement(chain[-1])
        if not only or only.operator not in ("+", "-") or not isinstance(only.target, Element):
            return None

        def indices(value: Expression) -> list[Var]:
            """In Fortran's order."""
            subscripts = tuple(each for element in elements(value) for each in element.subscripts[::-1])
            return [each for each in variables(subscripts) if each in [header.index for header in chain]]

        free = indices(only.target)
        summed = [each.index for each in chain if each.index not in free]
        moving = sorted(
            filter(indices, factors(only.value)),
            key=lambda each: free[:1] != [x for x in indices(each) if x in free],
        )
        if not free or len(summed) != 1 or len(moving) != 2 or len(elements(tuple(moving))) != 2:
            return None
        operands = []
        for value, wanted in zip(moving, ([free[0], *summed], [*summed, *free[1:]]), strict=True):
            if set(indices(value)) != set(wanted) or not (section := _sliced(value, *chain)):
                return None
            operands.append(section if indices(value) == wanted else op("transpose", section))
        fixed = [each for each in factors(only.value) if each not in moving]
        target = _sliced(only.target, *chain)
        return target and Assign(target, multiplied([*fixed, op("matmul", *operands)]), only.operator)

    return not {"collapsible", "tiling", "batch"} & set(nest.disguises) and nest.change_loop(product)
