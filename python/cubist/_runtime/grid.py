"""The shape of a launch."""

import operator
from collections.abc import Sequence
from typing import Any

from cubist import _native
from cubist.errors import ArgumentError

Extent = int | Sequence[int]


def three(extent: Extent) -> tuple[int, int, int]:
    if type(extent) is int and extent >= 0:
        return extent, 1, 1
    given: Any = extent if hasattr(extent, "__len__") else [extent]
    if not all(hasattr(size, "__index__") for size in given):
        raise TypeError(
            f"a grid's sizes are integers, and not {extent}: cb.cdiv divides, rounding up"
        )
    sizes = list(map(operator.index, given))
    if not 1 <= len(sizes) <= 3 or min(sizes) < 0:
        raise ArgumentError(f"a grid has one to three sizes, none negative, and not {extent}")
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


class Grid(_native.Grid):
    """The cubes of a launch, and the units in each: a number, or up to three."""

    def __init__(self, cubes: Extent = 1, units: Extent = 1) -> None:
        super().__init__(three(cubes), three(units))


class IndirectGrid(_native.IndirectGrid):
    """A grid whose one to three sizes are in a `Buffer` of `U32`."""

    def __init__(self, cubes: _native.Array, units: Extent) -> None:
        if not cubes.is_contiguous():
            raise ArgumentError("the sizes of an IndirectGrid must be contiguous")
        super().__init__(cubes, three(units))
