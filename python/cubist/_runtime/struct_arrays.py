"""Matches an array with the struct that a kernel declares for its elements."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

from cubist._lang.structs import Leaf, leaves_of
from cubist._native import Element
from cubist._runtime.buffer import element_type
from cubist._runtime.exchange import is_array


class StructLayout(NamedTuple):
    """In bytes. `element` is the type of the numbers that the array is passed as."""

    stride: int
    offsets: tuple[int, ...]
    element: Element


def _spelt(name: str, path: tuple[Hashable, ...]) -> str:
    return name + "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in path)


def _offset(dtype: Any, leaf: Leaf, name: str) -> int:
    """Of one value in a structured dtype."""
    offset = 0
    for depth, key in enumerate(leaf.path):
        position = {"x": 0, "y": 1, "z": 2}.get(key, key) if isinstance(key, str) else key
        if dtype.names is not None and key in dtype.names:
            dtype, start = dtype.fields[key][:2]
        elif dtype.kind == "c" and key in ("real", "imag"):
            dtype = dtype.type().real.dtype
            start = dtype.itemsize * (key == "imag")
        elif dtype.shape and isinstance(position, int) and position < dtype.shape[0]:
            dtype = type(dtype).__mro__[-2]((dtype.base, dtype.shape[1:]))
            start = position * dtype.itemsize
        else:
            raise TypeError(f"the array has no {_spelt(name, leaf.path[: depth + 1])}")
        offset += start
    base, wanted = dtype.base, leaf.native
    is_plain = base.isnative and base.kind in "biuf" and base.itemsize <= 8
    if not is_plain or (element_type(base).native.element, math.prod(dtype.shape)) != (
        wanted.element,
        wanted.width,
    ):
        raise TypeError(f"{_spelt(name, leaf.path)} needs {wanted.element.name}, but is {dtype}")
    if offset % base.itemsize != 0:
        raise ValueError(f"{_spelt(name, leaf.path)} is not aligned: give the dtype align=True")
    return offset


def layout_of(item: Any, array: Any, name: str) -> tuple[StructLayout, Any, int]:
    """Also gives the array as plain numbers, and the count of its structs."""
    if not is_array(array):
        raise TypeError(f"{name} needs an array, but was given {type(array).__name__}")
    leaves = list(leaves_of(item))
    dtype = array.dtype
    if getattr(dtype, "names", None) is not None:
        offsets = tuple(_offset(dtype, leaf, name) for leaf in leaves)
        alignment = max(leaf.native.bytes // leaf.native.width for leaf in leaves)
        if dtype.itemsize % alignment != 0:
            raise ValueError(f"the elements of {name} are not aligned: give the dtype align=True")
        if not array.flags.c_contiguous:
            raise ValueError(f"{name} is not contiguous, as an array of structs must be")
        word = min(alignment, 4)  # not every device has integers of 64 bits
        layout = StructLayout(dtype.itemsize, offsets, Element[f"U{8 * word}"])
        return layout, array.reshape(-1).view(f"u{word}"), array.size

    # An array of numbers holds each struct's values in a row.
    if "complex" in str(dtype):
        if getattr(array, "is_conj", bool)():
            raise ValueError(f"{name} is a lazy view: call resolve_conj() on it")
        array = array[..., None].view(array.real.dtype)
    element = leaves[0].native.element
    if any(leaf.native.element != element for leaf in leaves):
        raise TypeError(f"{name} needs a structured array, since its members differ in type")
    widths = [leaf.native.width for leaf in leaves]
    count, rest = divmod(math.prod(array.shape), sum(widths))
    if rest != 0 or (len(array.shape) > 1 and math.prod(array.shape[1:]) % sum(widths) != 0):
        raise ValueError(f"{name} needs {sum(widths)} numbers for each element, not {array.shape}")
    size = leaves[0].native.bytes // widths[0]
    offsets = tuple(size * sum(widths[:k]) for k in range(len(widths)))
    return StructLayout(size * sum(widths), offsets, element), array, count
