"""Passes an array that may have gaps to a procedure that takes flat memory and strides.

A compiler would pack such an array into a copy. `c_f_pointer` would avoid that, but is not pure. So the
array's address is put into the descriptor of a contiguous pointer, and the guard tests that it got there.
"""

from dataclasses import dataclass

from smr.fortran.inputs import Gaps
from smr.fortran.spelling import type_name
from smr.ir.expressions import width


@dataclass(frozen=True)
class Flattened:
    """The Fortran text for one assumed-shape dummy."""

    name: str
    type: str
    gaps: Gaps

    @property
    def flat(self) -> str:
        return f"{self.name}_box%flat"

    @property
    def shape(self) -> str:
        return f"({', '.join(':' * len(self.gaps.strides))})"

    @property
    def _axes(self) -> range:
        return range(1, len(self.gaps.strides) + 1)

    def stride(self, axis: int) -> str:
        return f"{self.name}_stride{axis}"

    def _address(self, *last: int) -> str:
        """Of the element that is last along these axes, and first along the others."""
        subscripts = (self._extent(axis) if axis in last else "1" for axis in self._axes)
        return f"c_loc({self.name}({', '.join(subscripts)}))"

    def _extent(self, axis: int) -> str:
        return f"size({self.name}, {axis}, 8)"

    def _packed_stride(self, axis: int) -> str:
        return f"{self.stride(axis - 1)} * {self._extent(axis - 1)}" if axis > 1 else "1_8"

    def declarations(self) -> list[str]:
        name, type_ = self.name, type_name(self.type)
        return [
            f"type {name}_descriptor",
            f"{type_}, pointer, contiguous :: flat(:)",
            "end type",
            f"type({name}_descriptor) :: {name}_box",
            f"{type_}, target :: {name}_seed(1)",
            f"integer(8) :: {name}_words(storage_size({name}_box) / 64)",
            f"integer(8) :: {', '.join(map(self.stride, self._axes))}",
        ]

    def statements(self) -> list[str]:
        box, words = f"{self.name}_box", f"{self.name}_words"
        return [
            f"{self.flat} => {self.name}_seed",
            f"{words} = transfer({box}, {words})",
            f"{words}(1) = transfer({self._address()}, 0_8)",
            f"{box} = transfer({words}, {box})",
            *(
                f"{self.stride(axis)} = smr_stride({self._address()}, {self._address(axis)}, "
                f"{self._extent(axis)}, {width(self.type) // 8}_8, {self._packed_stride(axis)})"
                for axis in self._axes
            ),
        ]

    def tests(self) -> list[str]:
        """The caller passes both ends by themselves too, since in a copy no overlap would show."""
        return [
            f"smr_distance(c_loc({self.flat}(1)), c_loc({self.name}_first)) == 0",
            f"smr_distance({self._address(*self._axes)}, c_loc({self.name}_last)) == 0",
            *(
                f"{self.stride(axis)} {'> 0' if stride else f'== {self._packed_stride(axis)}'}"
                for axis, stride in enumerate(self.gaps.strides, 1)
            ),
        ]
