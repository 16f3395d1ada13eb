"""The modules that have no source: the intrinsic ones, and gfortran's .mod files."""

import gzip
import re
import zlib
from pathlib import Path
from typing import Any

from smr.fortran.source import Dialect
from smr.fortran.symbols import Record, Scope, Symbol, Type, number_type
from smr.ir.nodes import Unsupported

_INTEGERS = {"int8": 1, "int16": 2, "int32": 4, "int64": 8}
_KINDS = {
    "iso_fortran_env": {**_INTEGERS, "real32": 4, "real64": 8, "real128": 16},
    "iso_c_binding": {
        **{f"c_{name}_t": kind for name, kind in _INTEGERS.items()},
        **dict.fromkeys(("c_int", "c_float"), 4),
        **dict.fromkeys(("c_long", "c_long_long", "c_size_t", "c_intptr_t", "c_ptrdiff_t", "c_double"), 8),
        "c_short": 2,
    },
    "omp_lib": {},
}
_ENVIRONMENT = (
    r"\w+_(?:unit|kinds?|type|storage_size)|(?:io)?stat_\w+|compiler_\w+|(?:u?int|real|logical)\d+|\w+_team"
)
# All that these modules may export, so that no other name is in doubt.
_EXPORTS = {"iso_fortran_env": _ENVIRONMENT, "iso_c_binding": r"c_\w+", "omp_lib": r"omp_\w+|openmp_version"}
_VERSION = "15"


class _IntrinsicModule(Scope):
    name = ""

    def exported(self, name: str) -> Symbol | None:
        if name in _KINDS[self.name]:
            return Symbol("i32", attributes={"parameter"}, value=_KINDS[self.name][name])
        return Symbol(attributes={"parameter"}) if re.fullmatch(_EXPORTS[self.name], name) else None


def intrinsic_module(name: str, dialect: Dialect) -> Scope | None:
    module = _IntrinsicModule(dialect)
    module.name = name
    return module if name in _KINDS else None


def gfortran_module(path: Path, dialect: Dialect) -> Scope:
    try:
        header, _, body = gzip.decompress(path.read_bytes()).decode(errors="replace").partition("\n")
        if header.split("'")[1] != _VERSION:
            raise ValueError(header)
        _, _, generics, _, equivalences, *_, table, names = _lists(body)
        reader = _Symbols(table, {member[3] for group in equivalences for member in group[1::2]})
        symbols = {name.strip("'"): Symbol(Unsupported("it is a generic name")) for name, *_ in generics}
        # A type is listed with a capital, after the generic name of its constructor.
        for name, key in sorted(zip(names[::3], names[2::3], strict=True), reverse=True):
            symbols[name.strip("'").lower()] = reader.symbol(key)
        return Scope(dialect, symbols=symbols)
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError):
        raise Unsupported(f"'{path}' cannot be read") from None


def _lists(text: str) -> list[Any]:
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|'(?:[^']|'')*'|[^\s()]+", text):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return stack[0]


class _Symbols:
    def __init__(self, table: list[Any], equivalenced: set[str]) -> None:
        self._equivalenced = equivalenced
        self._origins = dict(zip(table[::6], zip(table[2::6], table[1::6], strict=True), strict=True))
        self._entries = dict(zip(table[::6], table[5::6], strict=True))
        self._records: dict[str, Record] = {}

    def symbol(self, key: str) -> Symbol:
        attributes, _, type_, *rest = self._entries[key]
        if attributes[0] == "DERIVED":
            return Symbol(self._record(key), attributes={"type"})
        if attributes[0] not in ("VARIABLE", "PARAMETER"):
            return Symbol(Unsupported("it is not a variable"))
        is_constant = attributes[0] == "PARAMETER"
        symbol = self._variable(type_, rest[3 + is_constant], attributes)
        symbol.origin = self._origins[key]
        if key in self._equivalenced:
            symbol.attributes.add("equivalence")
        if is_constant and type_[0] == "INTEGER" and rest[3][0] == "CONSTANT":
            symbol.value = int(rest[3][3].strip("'"))
        return symbol

    def _variable(self, type_: list[Any], shape: list[Any], attributes: list[str]) -> Symbol:
        if type_[0] == "CLASS":
            return self._record(type_[1]).components.get("_data", Symbol())
        known: Type = (
            self._record(type_[1]) if type_[0] == "DERIVED" else number_type(type_[0].lower(), int(type_[1]))
        )
        names = {each.lower().removeprefix("in_") for each in attributes}
        return Symbol(known, ((None, None),) * int(shape[0] if shape else 0), names)

    def _record(self, key: str) -> Record:
        if key not in self._records:
            record = self._records[key] = Record()
            attributes, components, *_ = self._entries[key]
            for _, name, type_, shape, _, _, flags, *_ in components:
                record.components[name.strip("'")] = self._variable(type_, shape, flags)
            is_extension = attributes[6] != "0"
            parent = next(iter(record.components.values()), Symbol()).type
            if is_extension and isinstance(parent, Record):
                record.components |= parent.components
        return self._records[key]
