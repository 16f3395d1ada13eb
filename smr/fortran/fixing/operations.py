"""Spells MLIR's arithmetic so that it compiles whatever kinds the user's variables have."""

import math
from dataclasses import replace
from typing import Any

from smr.fortran.fixing.guards import (
    FALSE,
    TRUE,
    All,
    Bound,
    Condition,
    NotZero,
    at_least,
    equal,
    relation,
    spelled,
)
from smr.fortran.fixing.terms import (
    AND,
    COMPARISON,
    EITHER,
    NOT,
    OR,
    POWER,
    PRODUCT,
    RISKY,
    SUM,
    Term,
    atoms,
    called,
    converted,
    infix,
    is_wide,
    kind_name,
    number,
    opaque,
    resolved,
    typed,
    typed_whole,
    whole,
)
from smr.fortran.operators import ARITHMETIC, COMPARISONS, COMPLEX_FUNCTIONS, MATH
from smr.ir.expressions import is_integer, part_of, width
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial

Text = Polynomial | Condition
_OPERATORS = {f"arith.{names[0]}": operator for operator, names in ARITHMETIC.items()}
_OPERATORS |= {f"complex.{names[0][:-1]}": operator for operator, names in ARITHMETIC.items()}
_OPERATORS["math.powf"] = "**"
_LEVELS = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER}
_FUNCTIONS = {op: name for name, op in (*MATH.items(), *COMPLEX_FUNCTIONS.items())}
_REAL_PREDICATES = {names[0]: operator for operator, names in COMPARISONS.items()}


def term(text: Text) -> Term:
    return whole(text) if isinstance(text, Polynomial) else spelled(text)


def value(text: Term, type_: str) -> Text:
    return opaque(text, width(type_)) if is_integer(type_) and type_ != "i1" else text


def comparison(predicate: str, left: Any, right: Any, type_: str, is_sure: bool = True) -> Condition:
    if isinstance(left, Polynomial):
        match predicate:
            case "sge" | "sgt":
                return at_least(left, right + (predicate == "sgt"))
            case "sle" | "slt":
                return at_least(right, left + (predicate == "slt"))
            case "eq":
                return equal(left, right)
            case "ne":
                difference = resolved(left - right)
                is_known = difference.constant is not None
                return (TRUE if difference.terms else FALSE) if is_known else relation(difference, "/=")
    if type_ == "i1" or predicate not in _REAL_PREDICATES:
        raise Unsupported(f"Fortran has no '{predicate}' comparison")
    if right.constant == 0 and predicate in ("une", "oeq"):
        left = left.origin[1] if left.origin and left.origin[0] == "negation" else left
        return NotZero(left) if predicate == "une" else Term(f"~abs({left}) <= 0", COMPARISON)
    if right.constant == math.inf and predicate == "olt":
        return infix(left, "<=", Term(f"~huge(0.0_{kind_name(type_)})"), COMPARISON)
    if right.constant is not None and abs(right.constant) < 1 << 24 and right.constant % 1 == 0:
        right = whole(Polynomial.of(int(right.constant)))
    if predicate in ("oeq", "une"):
        # The same, without the warning.
        a, b = (each if is_sure else typed(each, type_) for each in (left, right))
        both = infix(infix(a, "<=", b, COMPARISON), ".and.", infix(a, ">=", b, COMPARISON), AND)
        return both if predicate == "oeq" else Term(f".not. ({both})", NOT)
    return infix(left, _REAL_PREDICATES[predicate], right, COMPARISON)


def selection(condition: Condition, then: Any, otherwise: Any, type_: str) -> Text:
    if condition in (TRUE, FALSE):
        return then if condition == TRUE else otherwise  # type: ignore[no-any-return]
    if type_ == "i1" and then == TRUE:
        return infix(spelled(condition), ".or.", term(otherwise), OR)
    if type_ == "i1" and otherwise == FALSE:
        return All((condition, then))
    if not isinstance(then, Polynomial):
        arms = (typed(term(each), type_) for each in (then, otherwise))
        return called("~merge", *arms, spelled(condition), is_typed=True)
    sides = typed_whole(then), typed_whole(otherwise)
    for function, margin in (("~max", resolved(then - otherwise)), ("~min", resolved(otherwise - then))):
        if condition in (Bound(margin), Bound(margin - 1)):
            return opaque(called(function, *sides, is_typed=True), 64)
    return opaque(called("~merge", *sides, spelled(condition), is_typed=True), 64)


def operation(op: str, operands: list[Any], source: str, target: str, is_sure: bool) -> Text:
    """With `is_sure`, no build can make a real operand complex, or the reverse."""
    if op == "arith.select":
        return selection(operands[0], operands[1], operands[2], target)
    if source == "i1":
        return _logical(op, operands, target)
    if isinstance(operands[0], Polynomial):
        return _integer(op, operands, target)
    return _real(op, operands, source, target, is_sure)


def _logical(op: str, operands: list[Any], target: str) -> Text:
    match op, operands:
        case "arith.extui", [test]:
            return selection(test, Polynomial.of(1), Polynomial(), target)
        case "arith.andi", [Term() | Bound() | All() as left, Term(text) as right] if RISKY in text:
            return infix(spelled(left), ".and.", right, AND)
        case "arith.andi", [left, right]:
            return All((left, right))
        case "arith.ori", [NotZero(x), NotZero(y)] if both := _complex_of(x, y):
            return NotZero(both)
        case "arith.ori", [left, right]:
            return infix(spelled(left), ".or.", spelled(right), OR)
        case "arith.xori", [Bound(margin), All(())]:
            return Bound(-margin - 1)
        case "arith.xori", [left, All(())]:
            return Term(f".not. {spelled(left).at(NOT + 1)}", NOT)
        case "arith.xori", [left, right]:
            return infix(spelled(left), ".neqv.", spelled(right), EITHER)
    raise Unsupported(f"'{op}' cannot be written in Fortran")


def _integer(op: str, operands: list[Polynomial], target: str) -> Text:
    """Nothing wraps in Fortran. A value that is narrowed fits, by the guard or by the language's rules."""
    match op.removeprefix("arith."), operands:
        case "index_cast" | "extsi", [only]:
            return only
        case "trunci", [only]:
            return (
                only
                if only.constant is not None and only.constant >> width(target) - 1 in (0, -1)
                else value(converted(whole(only), target), target)
            )
        case "sitofp", [only]:
            return converted(whole(only), target)
        case "addi", [a, b]:
            return a + b
        case "subi", [a, b]:
            return a - b
        case "muli", [a, b]:
            return a * b
        case "maxsi" | "minsi" as name, _:
            return opaque(called(f"~{name[:3]}", *map(typed_whole, operands), is_typed=True), 64)
        case "divsi" | "remsi" as name, [a, b]:
            mark = RISKY * ((resolved(b).constant or 0) <= 0)
            if name == "remsi":
                return opaque(called(f"{mark}~mod", typed_whole(a), typed_whole(b), is_typed=True), 64)
            if a.constant is not None and a.constant >= 0 and not mark:
                return Polynomial.of(a.constant // (resolved(b).constant or 1))
            if not any(each.is_typed or RISKY in each.text for each in atoms(a) + atoms(b)):
                return opaque(
                    called("@quotient", whole(a, wide=True), whole(b, wide=True), is_typed=True), 64
                )
            left = whole(a, wide=True)
            quotient = infix(left, f"{mark}/", whole(b, wide=True), PRODUCT)
            return opaque(quotient, 64 if "@int64" in quotient.text or is_wide(a) or is_wide(b) else 32)
    raise Unsupported(f"'{op}' cannot be written in Fortran")


def _complex_of(x: Term, y: Term) -> Term | None:
    """The number whose parts they are."""
    match x.origin, y.origin:
        case ("complex.re", a), ("complex.im", b) if a == b:
            return a
    return None


def _complex(x: Term, y: Term, type_: str, is_sure: bool) -> Term:
    if x.constant is not None and y.constant is not None:
        return number(complex(x.constant.real, y.constant.real), type_)
    sources = (each.origin[1] if each.origin and each.origin[0] == "conversion" else each for each in (x, y))
    if both := _complex_of(*sources):
        return converted(both, type_)
    parts = (each if is_sure else typed(each, part_of(type_)) for each in (x, y))
    return called("~cmplx", *parts, kind_name(type_), is_typed=True)


def _real(op: str, operands: list[Term], source: str, target: str, is_sure: bool) -> Text:
    first, last = operands[0], operands[-1]
    if op == "arith.mulf" and 1 in (first.constant, last.constant):
        return last if first.constant == 1 else first
    if op in _OPERATORS:
        return infix(first, _OPERATORS[op], last, _LEVELS[_OPERATORS[op]])
    match op:
        case "arith.negf" | "complex.neg" if first.constant:
            return number(-first.constant, target)
        case "arith.negf" | "complex.neg":
            return Term(f"-{first.at(PRODUCT)}", SUM, origin=("negation", first))
        case "arith.extf" | "arith.truncf":
            return replace(converted(first, target), origin=("conversion", first))
        case "arith.fptosi":
            return value(converted(first, target), target)
        case "complex.re":
            return replace(converted(first, target), origin=(op, first))
        case "complex.im":
            return replace(called("~aimag", first if is_sure else typed(first, source)), origin=(op, first))
        case "complex.create":
            return _complex(first, last, target, is_sure)
        case "smr.scale":
            x, y = (
                term(_real(part, [last], target, source, is_sure)) for part in ("complex.re", "complex.im")
            )
            return _complex(infix(first, "*", x, PRODUCT), infix(first, "*", y, PRODUCT), target, is_sure)
    if op in _FUNCTIONS:
        return called(f"~{_FUNCTIONS[op]}", first)
    raise Unsupported(f"'{op}' cannot be written in Fortran")
