"""Reads a pattern's shape from its MLIR: addresses and loop bounds become polynomials."""

import operator
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from mlir import ir
from mlir.passmanager import PassManager

from smr.ir.polynomial import Polynomial
from smr.mlir.reader import operations
from smr.verify.shape import (
    Access,
    Array,
    Dtype,
    Linear,
    Loop,
    Role,
    Scalar,
    Shape,
    Unrunnable,
)

TO_LOOPS = "convert-linalg-to-loops,expand-strided-metadata,lower-affine"
_DTYPES = {
    "i1": "bool",
    "index": "int64",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"complex<f{bits}>": f"complex{2 * bits}" for bits in (32, 64)},
}
_CASTS = {f"arith.{name}" for name in ("index_cast", "index_castui", "extsi", "extui", "trunci")}
_POLYNOMIAL = {"arith.addi": operator.add, "arith.subi": operator.sub, "arith.muli": operator.mul}
_COMPARISONS = ("arith.cmpi", "arith.cmpf", "arith.remsi", "arith.remui")
_UNKNOWN = "a value that is not an argument"
_DYNAMIC = -(1 << 63)


def descendants(op: ir.Operation) -> Iterator[ir.Operation]:
    for block in (block for region in op.regions for block in region.blocks):
        for inner in operations(block):
            yield inner
            yield from descendants(inner)


def thresholds(action: ir.Operation) -> list[float]:
    """The constants that a condition and a replacement compare with, and so may behave differently at."""
    found = set()
    for op in descendants(action):
        for operand in op.operands if op.name in _COMPARISONS else ():
            while isinstance(operand, ir.OpResult) and len(operand.owner.operands) == 1:
                operand = operand.owner.operands[0]
            if isinstance(operand, ir.OpResult) and operand.owner.name == "arith.constant":
                found.add(getattr(operand.owner.attributes["value"], "value", 0))
    return sorted(float(value) for value in found if np.isfinite(value))


def read_shape(module: ir.Module, names: Sequence[str], unsigned: Sequence[int]) -> Shape:
    """Lowers `module`. `unsigned` holds the positions of the parameters that cannot be negative."""
    PassManager.parse(f"builtin.module({TO_LOOPS})", module.context).run(module.operation)
    function = ir.SymbolTable(module.operation)["smr.pattern"].operation
    body, reader = function.regions[0].blocks[0], _Reader()
    names = [*names, *(f"result{number}" for number in range(1, len(body.arguments) - len(names) + 1))]
    parameters = [
        reader.parameter(argument, name, argument.arg_number in unsigned)
        for argument, name in zip(body.arguments, names, strict=True)
    ]
    reader.block(body)
    arrays = tuple(each for each in parameters if isinstance(each, Array))
    results = tuple(_dtype(each.type) for each in operations(body)[-1].operands)
    computed = {str(result.type) for op in descendants(function) for result in op.results} & set(_DTYPES)
    dtypes = [*(np.dtype(_DTYPES[name]) for name in computed), *(each.dtype for each in parameters)]
    epsilon = max((float(np.finfo(dtype).eps) for dtype in dtypes if dtype.kind in "fc"), default=0)
    accesses = tuple(dict.fromkeys(reader.accesses))
    return Shape(tuple(parameters), _with_roles(reader.scalars, accesses), arrays, results, accesses, epsilon)


def _dtype(type_: ir.Type) -> Dtype:
    if str(type_) not in _DTYPES:
        raise Unrunnable(f"no inputs of type {type_} can be generated")
    return np.dtype(_DTYPES[str(type_)])


def _with_roles(scalars: Sequence[Scalar], accesses: Sequence[Access]) -> tuple[Scalar, ...]:
    bounds = [end for access in accesses for loop in access.loops for end in (loop.first, loop.last)]
    uses = {
        Role.OFFSET: [access.address.start for access in accesses],
        Role.STRIDE: [step for access in accesses for step in access.address.steps],
        Role.EXTENT: [part for bound in bounds for part in (bound.start, *bound.steps)],
    }
    # The later role wins: the `n` of `a[i * n + j]` is an extent if a loop runs to it.
    roles = {name: role for role, parts in uses.items() for part in parts for name in part.symbols()}
    return tuple(replace(scalar, role=roles.get(scalar.name, Role.DATA)) for scalar in scalars)


@dataclass(frozen=True)
class _View:
    array: str
    offset: Polynomial
    sizes: Sequence[Polynomial]
    strides: Sequence[Polynomial]


class _Reader:
    def __init__(self) -> None:
        self.scalars: list[Scalar] = []
        self.accesses: list[Access] = []
        self._integers: dict[ir.Value, Polynomial] = {}
        self._views: dict[ir.Value, _View] = {}
        self._loops: dict[Hashable, Loop] = {}

    def parameter(self, argument: ir.Value, name: str, unsigned: bool) -> Scalar | Array:
        if not isinstance(argument.type, ir.MemRefType):
            self.scalars.append(Scalar(name, _dtype(argument.type), unsigned=unsigned))
            if self.scalars[-1].dtype.kind == "i":
                self._integers[argument] = Polynomial.of(name)
            return self.scalars[-1]

        def known(kind: str, dimension: int, value: int) -> Polynomial:
            if value != _DYNAMIC:
                return Polynomial.of(value)
            symbol, is_size = f"{kind}({name}, {dimension})", kind == "size"
            self.scalars.append(Scalar(symbol, np.dtype("int64"), unsigned=is_size, is_size=is_size))
            return Polynomial.of(symbol)

        type_ = argument.type
        steps, offset = type_.get_strides_and_offset()
        sizes = tuple(known("size", *each) for each in enumerate(type_.shape))
        if isinstance(type_.layout, ir.StridedLayoutAttr):
            strides = tuple(known("stride", *each) for each in enumerate(steps))
        else:
            strides = tuple(prod(sizes[d + 1 :], start=Polynomial.of(1)) for d in range(type_.rank))
        fixed = None if offset == _DYNAMIC else offset
        self._views[argument] = _View(name, Polynomial.of(fixed or 0), sizes, strides)
        return Array(name, _dtype(type_.element_type), fixed, sizes, strides)

    def block(self, block: ir.Block) -> None:
        for op in operations(block):
            if op.name == "scf.for":
                self._loop(op)
            elif any(operand in self._views for operand in op.operands):
                self._memory(op)
            elif op.regions:
                for inner in (inner for region in op.regions for inner in region.blocks):
                    self.block(inner)
            elif (value := self._arithmetic(op)) is not None:
                self._integers[op.result] = value

    def _integer(self, value: ir.Value) -> Polynomial:
        return self._integers.get(value) or Polynomial.of(_UNKNOWN)

    def _arithmetic(self, op: ir.Operation) -> Polynomial | None:
        operands = tuple(map(self._integer, op.operands))
        if op.name == "arith.constant" and isinstance(op.attributes["value"], ir.IntegerAttr):
            return Polynomial.of(int(op.attributes["value"].value))
        if op.name in _CASTS:
            return operands[0]
        if op.name in _POLYNOMIAL:
            return Polynomial.of(_POLYNOMIAL[op.name](*operands))
        return None

    def _linear(self, polynomial: Polynomial) -> Linear:
        start, steps = polynomial.linear_in(self._loops.__contains__) or (Polynomial.of(_UNKNOWN), {})
        if any(_UNKNOWN in part.symbols() for part in (start, *steps.values())):
            raise Unrunnable("the memory that its pattern needs does not follow from its integer parameters")
        return Linear(start, tuple(steps.get(counter, Polynomial()) for counter in self._loops))

    def _loop(self, op: ir.Operation) -> None:
        body, counter = op.regions[0].blocks[0], f"loop {len(self._loops)}"
        first, end = map(self._integer, list(op.operands)[:2])
        self._loops[counter] = Loop(self._linear(first), self._linear(end - 1))
        self._integers[body.arguments[0]] = Polynomial.of(counter)
        self.block(body)
        del self._loops[counter]

    def _memory(self, op: ir.Operation) -> None:
        position = int(op.name == "memref.store")
        view = self._views.get(op.operands[position]) or _View("", Polynomial.of(_UNKNOWN), (), ())
        operands = [self._integer(each) for each in list(op.operands)[position + 1 :]]
        match op.name:
            case "memref.load" | "memref.store":
                address = sum(map(operator.mul, operands, view.strides), start=view.offset)
                divides = any(
                    use.owner.name in ("arith.divf", "complex.div") and use.operand_number == 1
                    for result in op.results
                    for use in result.uses
                )
                loops = tuple(self._loops.values())
                self.accesses.append(
                    Access(view.array, self._linear(address), loops, bool(position), divides)
                )
            case "memref.reinterpret_cast":
                dynamic = iter(operands)
                (offset,), sizes, strides = (
                    [
                        next(dynamic) if each == _DYNAMIC else Polynomial.of(each)
                        for each in op.attributes[key]
                    ]
                    for key in ("static_offsets", "static_sizes", "static_strides")
                )
                self._views[op.result] = _View(view.array, offset, sizes, strides)
            case "memref.extract_strided_metadata":
                buffer, *numbers = op.results
                self._views[buffer] = _View(view.array, Polynomial(), (), ())
                self._integers.update(zip(numbers, (view.offset, *view.sizes, *view.strides), strict=True))
            case "memref.cast":
                self._views[op.result] = view
            case "memref.dim" if operands[0].constant is not None:
                self._integers[op.result] = view.sizes[operands[0].constant]
            case _:
                raise Unrunnable("its pattern hands an array to a call or an op whose reach is unknown")
