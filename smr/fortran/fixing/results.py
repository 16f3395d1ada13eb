"""gfortran miscompiles passing an external function's own name, as its result, to a `class(*)` dummy.

It passes the bare address, and the program crashes. A value in brackets is passed correctly.
"""

import re
from collections.abc import Collection, Mapping

from smr.fortran.fixing.blas import ADDRESS, Wrapper
from smr.fortran.fixing.terms import RISKY
from smr.fortran.source import bracketed, outline, split
from smr.fortran.structure import Node
from smr.ir.nodes import Unsupported

_ADDRESSES = {"scalar": [0], "vector": [0], "matrix": [0], "stride": [0, 1]}


def bare_result(nest: Node) -> str | None:
    """The name of the external function around a nest, if that is also its result's."""
    *_, unit = nest.ancestors()
    return unit.name if unit.kind == "function" and ")result(" not in unit.head.text else None


def with_result_in_brackets(text: str, names: Collection[str], wrappers: Mapping[str, Wrapper]) -> str:
    """`names` are those that stand for the result."""
    for call in reversed(list(re.finditer(r"@(\w+)\(", text))):
        inside, rest = bracketed(text[call.start() :])
        arguments, addresses = split(inside), _ADDRESSES.get(call[1], [])
        if call[1] in wrappers:
            addresses = [n for n, each in enumerate(wrappers[call[1]].dummies) if each.type == ADDRESS]
        for position, argument in enumerate(arguments):
            value = argument.lstrip(f" {RISKY}")
            if outline(value).removesuffix("()") in names:
                if position in addresses:
                    raise Unsupported("gfortran needs its function to have a 'result' clause")
                arguments[position] = f"{argument.removesuffix(value)}({value})"
        text = f"{text[: call.end()]}{','.join(arguments)}){rest}"
    return text
