"""The shapes and types of outputs that are left out. The native call refuses wrong inputs."""

import itertools
import operator
from collections.abc import Sequence

from cubist._lang.values import I32, I64, Value
from cubist.errors import ArgumentError

Extents = int | Sequence[int]
"""A number for each axis, or one for all."""


def broadcast(*shapes: Sequence[int]) -> tuple[int, ...]:
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(next((x for x in column if x != 1), 1) for column in columns)[::-1]


def axis_of(shape: Sequence[int], axis: int) -> int:
    if not -len(shape) <= operator.index(axis) < len(shape):
        raise ArgumentError(f"an array of the shape {tuple(shape)} has no axis {axis}")
    return axis % len(shape)


def with_extent(shape: Sequence[int], axis: int, extent: int) -> tuple[int, ...]:
    at = axis_of(shape, axis)
    return (*shape[:at], extent, *shape[at + 1 :])


def index_type(count: int) -> type[Value]:
    """Not every device has 64-bit integers."""
    return I32 if count < 2**31 else I64
