"""Spells MLIR's arithmetic so that it compiles whatever kinds the user's variables have."""

import math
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
    COMPARISON,
    EITHER,
    NOT,
    OR,
    POWER,
    PRODUCT,
    RISKY,
    SUM,
    Term,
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
from smr.ir.expressions import is_integer, width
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


def comparison(predicate: str, left: Any, right: Any, type_: str) -> Condition:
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
        return NotZero(left) if predicate == "une" else Term(f"~abs({left}) <= 0", COMPARISON)
    if right.constant == math.inf and predicate == "olt":
        return infix(left, "<=", Term(f"~huge(0.0_{kind_name(type_)})"), COMPARISON)
    if right.constant is not None and abs(right.constant) < 1 << 24 and right.constant % 1 == 0:
        right = whole(Polynomial.of(int(right.constant)))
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


def operation(op: str, operands: list[Any], source: str, target: str, exact: bool) -> Text:
    if op == "arith.select":
        return selection(operands[0], operands[1], operands[2], target)
    if source == "i1":
        return _logical(op, operands, target)
    if isinstance(operands[0], Polynomial):
        return _integer(op, operands, target, exact)
    return _real(op, operands, source, target)


def _logical(op: str, operands: list[Any], target: str) -> Text:
    match op, operands:
        case "arith.extui", [test]:
            return selection(test, Polynomial.of(1), Polynomial(), target)
        case "arith.andi", [left, right]:
            return All((left, right))
        case "arith.ori", [left, right]:
            return infix(spelled(left), ".or.", spelled(right), OR)
        case "arith.xori", [Bound(margin), All(())]:
            return Bound(-margin - 1)
        case "arith.xori", [left, All(())]:
            return Term(f".not. {spelled(left).at(NOT + 1)}", NOT)
        case "arith.xori", [left, right]:
            return infix(spelled(left), ".neqv.", spelled(right), EITHER)
    raise Unsupported(f"'{op}' cannot be written in Fortran")


def _integer(op: str, operands: list[Polynomial], target: str, exact: bool) -> Text:
    """A value that is narrowed fits: either the guard says so, or the program would overflow."""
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
        case "addi", [a, b] if exact:
            return a + b
        case "subi", [a, b] if exact:
            return a - b
        case "muli", [a, b] if exact:
            return a * b
        case "maxsi" | "minsi" as name, _:
            return opaque(called(f"~{name[:3]}", *map(typed_whole, operands), is_typed=True), 64)
        case "divsi" | "remsi" as name, [a, b]:
            mark = RISKY * ((resolved(b).constant or 0) <= 0)
            if name == "remsi":
                return opaque(called(f"{mark}~mod", typed_whole(a), typed_whole(b), is_typed=True), 64)
            if a.constant is not None and a.constant >= 0 and not mark:
                return Polynomial.of(a.constant // (resolved(b).constant or 1))
            left = whole(a, wide=True)
            quotient = infix(left, f"{mark}/", whole(b, wide=True), PRODUCT)
            return opaque(quotient, 64 if "@int64" in quotient.text or is_wide(a) or is_wide(b) else 32)
    raise Unsupported(f"'{op}' cannot be written in Fortran")


def _real(op: str, operands: list[Term], source: str, target: str) -> Text:
    first, last = operands[0], operands[-1]
    if op in _OPERATORS:
        return infix(first, _OPERATORS[op], last, _LEVELS[_OPERATORS[op]])
    match op:
        case "arith.negf" | "complex.neg":
            if first.constant:
                return number(-first.constant, target)
            return Term(f"-{first.at(PRODUCT)}", SUM)
        case "arith.extf" | "arith.truncf" | "arith.fptosi" | "complex.re":
            return value(converted(first, target), target)
        case "complex.create" if first.constant is not None and last.constant is not None:
            return number(complex(first.constant.real, last.constant.real), target)
        case "complex.create":
            parts = (typed(each, source) for each in operands)
            return called("~cmplx", *parts, kind_name(target), is_typed=True)
        case "smr.scale":
            parts = (_real(part, [last], target, source) for part in ("complex.re", "complex.im"))
            scaled = (infix(typed(first, source), "*", term(each), PRODUCT) for each in parts)
            return called("~cmplx", *scaled, kind_name(target), is_typed=True)
        case "complex.im":
            return called("~aimag", typed(first, source), is_typed=True)
    if op in _FUNCTIONS:
        return called(f"~{_FUNCTIONS[op]}", first)
    raise Unsupported(f"'{op}' cannot be written in Fortran")
