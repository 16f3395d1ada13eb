"""Translates calls of CBLAS into Fortran's BLAS, and writes the procedure through which each call goes.

Its dummies are `class(*)`, so that the call compiles whatever the kinds, where the guard then skips it.
They are scalars, which stand for an array's first element, so that no array is ever copied.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from smr.fortran.fixing.guards import indented
from smr.fortran.fixing.terms import declared_type, kind_name
from smr.ir.expressions import is_complex, is_integer

ADDRESS, LETTER = "!llvm.ptr", "character"
_VECTORS = "x incx y incy"
# Each has the arguments, with `*` after those that are written, and how to translate a row-major call:
# the pairs to swap, and the options to turn round.
_ROUTINES = {
    "axpy": ("n alpha x incx y* incy", ""),
    "scal": ("n alpha x* incx", ""),
    "copy": ("n x incx y* incy", ""),
    "swap": ("n x* incx y* incy", ""),
    "rot": ("n x* incx y* incy c s", ""),
    "dot|dotu|dotc": (f"n {_VECTORS}", ""),
    "asum|nrm2": ("n x incx", ""),
    "gemv": ("trans m n alpha a lda x incx beta y* incy", "m:n trans"),
    "trmv|trsv": ("uplo trans diag n a lda x* incx", "uplo trans"),
    "ger|geru": (f"m n alpha {_VECTORS} a* lda", "m:n x:y incx:incy"),
    "gerc": (f"m n alpha {_VECTORS} a* lda", None),
    "symv": ("uplo n alpha a lda x incx beta y* incy", "uplo"),
    "hemv": ("uplo n alpha a lda x incx beta y* incy", None),
    "syr": ("uplo n alpha x incx a* lda", "uplo"),
    "her": ("uplo n alpha x incx a* lda", None),
    "gemm": ("transa transb m n k alpha a lda b ldb beta c* ldc", "transa:transb m:n a:b lda:ldb"),
    "symm|hemm": ("side uplo m n alpha a lda b ldb beta c* ldc", "m:n side uplo"),
    "syrk": ("uplo trans n k alpha a lda beta c* ldc", "uplo trans"),
    "herk": ("uplo trans n k alpha a lda beta c* ldc", None),
    "syr2k": ("uplo trans n k alpha a lda b ldb beta c* ldc", "uplo trans"),
    "her2k": ("uplo trans n k alpha a lda b ldb beta c* ldc", None),
    "trmm|trsm": ("side uplo transa diag m n alpha a lda b* ldb", "m:n side uplo"),
}
_ROW_MAJOR, _COLUMN_MAJOR = 101, 102
_LETTERS = {111: "N", 112: "T", 113: "C", 121: "U", 122: "L", 131: "N", 132: "U", 141: "L", 142: "R"}
_OPPOSITES = {111: 112, 112: 111, 121: 122, 122: 121, 141: 142, 142: 141}
# With the tens of their codes.
_OPTIONS = {"trans": 11, "transa": 11, "transb": 11, "uplo": 12, "diag": 13, "side": 14}


@dataclass(frozen=True)
class Argument:
    text: str
    type: str
    constant: int | None = None
    is_written: bool = False
    """Whether it is in memory that the plan may write."""
    pointee: str = ""


@dataclass(frozen=True)
class Dummy:
    name: str
    type: str
    is_written: bool = False


@dataclass(frozen=True)
class Wrapper:
    routine: str
    dummies: tuple[Dummy, ...]
    result: str
    is_fortran: bool
    """Otherwise it is called as C would call it."""
    is_pure: bool = True

    @property
    def name(self) -> str:
        return f"{'blas' if self.is_fortran else 'call'}_{self.routine.lower().rstrip('_')}"

    def lines(self) -> list[str]:
        kind, pure = "function" if self.result else "subroutine", "pure " * self.is_pure
        names = ", ".join(each.name for each in self.dummies)
        inner = self.routine if self.is_fortran else "routine"
        binding = "" if self.is_fortran else f" bind(c, name='{self.routine}')"
        result = [declared_type(self.result)] if self.result else []
        declarations = [(self._inner(each), each.name) for each in self.dummies]
        interface = [
            f"{pure}{kind} {inner}({names}){binding}",
            *indented(["import", *_declared(declarations + [(each, inner) for each in result])]),
            f"end {kind}",
        ]
        call = f"{inner}({', '.join(map(self._actual, self.dummies))})"
        body = [
            *_declared([(_outer(x), x.name) for x in self.dummies] + [(x, self.name) for x in result]),
            *("interface", *indented(interface), "end interface"),
            f"{self.name} = {call}" if result else f"call {call}",
        ]
        lines = [f"{pure}recursive {kind} {self.name}({names})", *indented(body), f"end {kind}"]
        return [line.replace("@", "") for line in lines]

    def _inner(self, dummy: Dummy) -> str:
        if dummy.type in (ADDRESS, LETTER):
            return "type(c_ptr), value" if dummy.type == ADDRESS else "character, intent(in)"
        type_ = "integer(blas_int)" if self.is_pure and dummy.type == "i32" else declared_type(dummy.type)
        return f"{type_}, {'intent(in)' if self.is_fortran else 'value'}"

    def _actual(self, dummy: Dummy) -> str:
        if dummy.type in (ADDRESS, LETTER):
            return f"address({dummy.name})" if dummy.type == ADDRESS else dummy.name
        if self.is_pure and dummy.type == "i32":
            return f"blas_integer({dummy.name})"
        family = "integer" if is_integer(dummy.type) else "complex" if is_complex(dummy.type) else "real"
        value = f"to_{family}({dummy.name})"
        function = {"integer": "int", "complex": "cmplx", "real": "real"}[family]
        is_widest = kind_name(dummy.type).endswith("64")
        return value if is_widest else f"{function}({value}, kind={kind_name(dummy.type)})"


def _outer(dummy: Dummy) -> str:
    if dummy.type == ADDRESS:
        return f"class(*), target, intent({'inout' if dummy.is_written else 'in'})"
    return f"{'character' if dummy.type == LETTER else 'class(*)'}, intent(in)"


def _declared(dummies: list[tuple[str, str]]) -> list[str]:
    types = dict.fromkeys(type_ for type_, _ in dummies)
    return [f"{each} :: {', '.join(name for type_, name in dummies if type_ == each)}" for each in types]


def fortran_name(symbol: str) -> str:
    return (_signature(symbol) or [symbol.rstrip("_")])[0]


def _signature(symbol: str) -> tuple[str, list[str], str | None] | None:
    """The Fortran routine, its arguments, and its translation."""
    for families, (arguments, translation) in _ROUTINES.items():
        if found := re.fullmatch(rf"cblas_([sdcz]{{1,2}}(?:{families}))(?:_sub)?", symbol):
            return found[1], arguments.split(), translation
    return None


def _by_columns(given: dict[str, Argument], translation: str | None) -> dict[str, Argument] | None:
    """None if the routine would have to conjugate a matrix without transposing it."""
    layout = given["layout"].constant if "layout" in given else _COLUMN_MAJOR
    codes = {name: each.constant or 0 for name, each in given.items() if name in _OPTIONS}
    result = dict(given)
    if layout == _ROW_MAJOR and translation is not None:
        for step in translation.split():
            first, _, second = step.partition(":")
            result |= {first: given[second], second: given[first]} if second else {}
            if first in codes:
                codes |= (
                    {first: codes[second], second: codes[first]}
                    if second
                    else {first: _OPPOSITES.get(codes[first], 0)}
                )
    elif layout != _COLUMN_MAJOR:
        return None
    if not all(code in _LETTERS for code in codes.values()):
        return None
    return result | {name: Argument(f"'{_LETTERS[code]}'", LETTER) for name, code in codes.items()}


def as_cblas(symbol: str, arguments: Sequence[Argument]) -> tuple[str, Sequence[Argument]]:
    """The same call, if it is one of Fortran's BLAS. Any other is returned as it is."""
    twin = f"cblas_{symbol.removesuffix('_')}"
    signature = _signature(twin) if symbol.endswith("_") else None
    if not signature or len(arguments) < len(signature[1]) or signature[0][1:] in ("dotu", "dotc"):
        return symbol, arguments
    result = [Argument(str(_COLUMN_MAJOR), "i32", _COLUMN_MAJOR)] * (signature[2] != "")
    for name, each in zip(signature[1], arguments, strict=False):
        if name in _OPTIONS:
            letter = chr(each.constant or 0).upper()
            codes = (x for x, own in _LETTERS.items() if own == letter and x // 10 == _OPTIONS[name])
            if (code := next(codes, None)) is None:
                return symbol, arguments
            result.append(Argument(str(code), "i32", code))
        else:
            is_array = name in ("a", "b", "x", "y") or name.endswith("*")
            result.append(each if is_array or is_complex(each.pointee) else Argument(each.text, each.pointee))
    return twin, result


def translated(
    symbol: str, arguments: Sequence[Argument], result: str, taken: Container[str]
) -> tuple[Wrapper, list[str], str | None] | None:
    """The wrapper, its arguments, and the variable for a result that CBLAS stores.

    `taken` are the names that cannot be given an interface in the file.
    """
    if not (signature := _signature(symbol)):
        return None
    routine, marked, translation = signature
    marked = [*["layout"] * (translation != ""), *marked, *["total*"] * symbol.endswith("_sub")]
    if len(marked) != len(arguments):
        return None
    given = {name.rstrip("*"): each for name, each in zip(marked, arguments, strict=True)}
    complex_type = f"complex<f{64 if routine.startswith('z') else 32}>"
    if routine[0] in "sd":
        given = {
            k: replace(x, constant=112) if k in _OPTIONS and x.constant == 113 else x
            for k, x in given.items()
        }
    columns = None if routine in taken else _by_columns(given, translation)
    if columns is None:
        dummies = tuple(Dummy(name, each.type, f"{name}*" in marked) for name, each in given.items())
        return Wrapper(symbol, dummies, result, is_fortran=False), [each.text for each in arguments], None
    columns.pop("layout", None)
    total = columns.pop("total", None)
    dummies = tuple(
        Dummy(
            name,
            complex_type if name in ("alpha", "beta") and each.type == ADDRESS else each.type,
            f"{name}*" in marked,
        )
        for name, each in columns.items()
    )
    wrapper = Wrapper(routine, dummies, complex_type if total else result, is_fortran=True)
    return wrapper, [each.text for each in columns.values()], total.text if total else None


def foreign(symbol: str, arguments: Sequence[Argument], result: str, *, is_pure: bool) -> Wrapper:
    """For any other function that a rule calls."""
    dummies = tuple(Dummy(f"x{n}", each.type, each.is_written) for n, each in enumerate(arguments, 1))
    return Wrapper(symbol, dummies, result, is_fortran=False, is_pure=is_pure)
