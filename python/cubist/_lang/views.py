"""Memory with several axes: layouts, views, tensors and samplers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from cubist import _native
from cubist._front.callbacks import pure
from cubist._lang import math
from cubist._lang.loops import Counted
from cubist._lang.memory import (
    Element,
    Memory,
    Origin,
    Reference,
    Slice,
    bounds_of,
    index_of,
    local,
)
from cubist._lang.operators import raw_of, wrap
from cubist._lang.small_algebra import Vec3
from cubist._lang.structs import StructSlice, node_of
from cubist._lang.values import F32, Value, handle_of
from cubist._native import Border, Handle
from cubist._typing import Count, Item
from cubist.errors import ArgumentError, at_line, kernel_error

Self = TypeVar("Self", bound="Shaped")


def coordinates(values: Any) -> list[Any]:
    return [index_of(each) for each in (values if isinstance(values, tuple | list) else [values])]


class Shape(tuple[Any, ...]):
    """The extents. `shape[k]` is also `shape(k)`, as in C++."""

    __slots__ = ()

    def __call__(self, axis: int | None = None) -> Any:
        return self if axis is None else self[axis]


class Shaped:
    """Each method gives the same elements through another layout."""

    native: Any

    def _with(self, native: Any) -> Any:
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        return Shape(map(wrap, self.native.shape()))

    def rank(self) -> int:
        return self.native.rank()  # type: ignore[no-any-return]

    ndim = property(rank)

    def size(self) -> Any:
        return wrap(self.native.size())

    def contains(self, *position: Any) -> Any:
        given = position[0] if len(position) == 1 and isinstance(position[0], tuple) else position
        return wrap(self.native.contains([raw_of(each) for each in given]))

    def permute(self: Self, order: Sequence[int]) -> Self:
        return self._with(self.native.permute(order))  # type: ignore[no-any-return]

    @property
    def T(self: Self) -> Self:
        return self.permute(range(self.rank())[::-1])

    def slice(self, axis: int, start: Any, count: Any, step: Any = 1) -> Any:
        first = handle_of(start) if isinstance(start, int) else raw_of(start)  # it may be negative
        return self._with(self.native.slice(axis, [first, index_of(count), index_of(step)]))

    def fix(self, axis: int, position: Any) -> Any:
        return self._with(self.native.fix(axis, index_of(position)))

    def broadcast(self, shape: Sequence[Any]) -> Any:
        return self._with(self.native.broadcast(coordinates(shape)))

    def reshape(self, shape: Sequence[Any]) -> Any:
        return self._with(self.native.reshape(coordinates(shape)))

    def tiles(self, tile_shape: Sequence[Any]) -> Any:
        return self._with(self.native.tiles(coordinates(tile_shape)))

    def tile(self, tile_shape: Sequence[Any], which: Sequence[Any]) -> Any:
        return self._with(self.native.tile(coordinates(tile_shape), coordinates(which)))

    def swizzle(self, bits: int, base: int = 0, shift: int = 0) -> Any:
        return self._with(self.native.swizzle(bits, base, shift))

    def remap(self, shape: Sequence[Any], function: Callable[..., Any]) -> Any:
        """`function` takes a coordinate for each axis of `shape`, and gives those of this one."""
        call = pure(function)
        return self._with(
            self.native.remap(coordinates(shape), lambda at: coordinates(call(*map(wrap, at))))
        )


class Layout(Shaped):
    """A shape, and the offset of each position in it."""

    def __init__(self, native: _native.Layout) -> None:
        self.native = native

    def _with(self, native: Any) -> "Layout":
        return Layout(native)

    @staticmethod
    def row_major(shape: Sequence[Any]) -> "Layout":
        return Layout(_native.Layout.row_major(coordinates(shape)))

    @staticmethod
    def strided(shape: Sequence[Any], strides: Sequence[Any]) -> "Layout":
        return Layout(_native.Layout.strided(coordinates(shape), coordinates(strides)))

    def offset(self, *position: Any) -> Any:
        return wrap(self.native.offset(coordinates(position)))


class ShapedMemory(Shaped, Memory[Item, Count]):
    def part(self, index: Any) -> Any:
        keys = index if isinstance(index, tuple | list) else (index,)
        if len(keys) >= self.rank() and not any(isinstance(key, slice) for key in keys):
            return None
        view = self
        for axis, key in reversed(list(enumerate(keys))):
            is_range = isinstance(key, slice)
            view = (
                view.slice(axis, *bounds_of(key, view.shape[axis]))
                if is_range
                else view.fix(axis, key)
            )
        return view

    def _position(self, index: Any, origin: Origin) -> list[Any]:
        if any(
            isinstance(each, slice) for each in (index if isinstance(index, tuple) else [index])
        ):
            raise kernel_error("a part of a tensor is assigned in a loop")
        position = coordinates(index)
        if len(position) != self.rank():
            raise ArgumentError(
                at_line(f"{origin.name} has {self.rank()} axes, but {len(position)} indices")
            )
        return position

    def elements(self) -> Counted:
        return Counted(0, self.shape[0], 1, self.loop_item)


class View(ShapedMemory[Item, Count]):
    """A slice through a layout or a row-major shape: `View(shared(F32, 1024), (32, 32))[i, j]`."""

    is_atomic: bool
    last_stride: Callable[[], Any] | None = None
    """Gives the stride of the last axis, for a tensor and for its rows and ranges."""

    def __new__(cls, data: Any = None, layout: Any = None, *others: Any) -> Any:
        if isinstance(data, StructSlice):
            return StructView(
                data, layout if isinstance(layout, Layout) else Layout.row_major(layout)
            )
        return super().__new__(cls)

    def __init__(self, data: Slice, layout: Layout | Sequence[Any]) -> None:
        if not isinstance(data, Slice):
            raise kernel_error("a View needs a Slice")
        layout = layout if isinstance(layout, Layout) else Layout.row_major(layout)
        self.native = _native.View.over(data.handle, layout.native)
        self.origin, self.is_atomic = data.origin, data.is_atomic

    def _with(self, native: Any) -> "View":
        view = object.__new__(View)
        view.native, view.origin, view.is_atomic = native, self.origin, self.is_atomic
        return view

    def slice(self, axis: int, start: Any, count: Any, step: Any = 1) -> Any:
        view = super().slice(axis, start, count, step)
        if type(step) is int and step == 1:
            view.last_stride = self.last_stride
        return view

    def fix(self, axis: int, position: Any) -> Any:
        view = super().fix(axis, position)
        if axis not in (-1, self.rank() - 1):
            view.last_stride = self.last_stride
        return view

    def data(self) -> Slice:
        return Slice(self.native.data(), self.origin, self.is_atomic)

    def layout(self) -> Layout:
        return Layout(self.native.layout())

    def element_type(self) -> type[Value]:
        return self.data().element_type()

    def place(self, index: Any) -> Handle:
        return self.native.element(self._position(index, self.origin))  # type: ignore[no-any-return]

    def refer(self, index: Any) -> Reference:
        return Element(self.place(index), self.origin, self.is_atomic)


class StructView(ShapedMemory[Item, Count]):
    """A view or a tensor of structs."""

    def __init__(self, data: StructSlice, layout: Layout) -> None:
        self._data, self.origin = data, data.origin
        self.native = layout.native

    def _with(self, native: Any) -> "StructView":
        return StructView(self._data, Layout(native))

    def data(self) -> StructSlice:
        return self._data

    def element_type(self) -> Any:
        return self._data.element_type()

    def refer(self, index: Any) -> Reference:
        position = self._position(index, self._data.origin)
        offset = wrap(self.native.offset(position))
        is_inside = wrap(self.native.contains(position))
        return self._data.refer(math.select(is_inside, offset, self._data.size()))


class Tensor(View[Item, Count]):
    """A parameter for an array of any strides. `Tensor[F32, 2]` also requires two axes."""

    def __init__(
        self, tensor: _native.Tensor | _native.TiledTensor, origin: Origin, is_atomic: bool = False
    ) -> None:
        self._tensor = tensor
        self.native, self.origin, self.is_atomic = tensor.view(), origin, is_atomic
        self.last_stride = lambda: wrap(tensor.stride(-1))

    def view(self) -> View:
        return self._with(self.native)

    def stride(self, axis: int) -> Any:
        return wrap(self._tensor.stride(axis))


class Sampler:
    """Reads a view with a `Border` for positions outside it, and between its elements."""

    def __init__(self, view: View | StructView, borders: Border | Iterable[Border]) -> None:
        self._view = view
        self._borders = [borders] * view.rank() if isinstance(borders, Border) else list(borders)
        if len(self._borders) != view.rank() or not all(
            isinstance(x, Border) for x in self._borders
        ):
            raise kernel_error(
                f"a Sampler takes one cb.Border, or {view.rank()}: one for each axis"
            )

    def __getitem__(self, position: Any) -> Any:
        position = position if isinstance(position, tuple) else (position,)
        if len(position) != len(self._borders):
            raise kernel_error(
                f"the view has {len(self._borders)} axes, but {len(position)} indices"
            )
        axes = zip(self._borders, position, self._view.native.shape(), strict=True)
        places = [_native.apply_border(border, handle_of(at), end) for border, at, end in axes]
        value = self._view[tuple(wrap(inside) for inside, _ in places)]
        return math.select(math.all(wrap(is_inside) for _, is_inside in places), value, 0)

    def sample(self, *position: Any) -> Any:
        """Interpolates linearly along each axis."""
        if len(position) == 1 and isinstance(position[0], tuple | list):
            position = tuple(position[0])
        at = [handle_of(F32(each)) for each in position]

        def interpolated(view: View) -> Any:
            return wrap(_native.sample(view.native, self._borders, at))

        if isinstance(self._view, View):
            return interpolated(self._view)
        if node_of(self._view.element_type()).kind is not Vec3:
            raise kernel_error("sample takes scalars and vectors, and not structs")
        return Vec3(*(interpolated(_lane_of(self._view, lane)) for lane in range(3)))


def _lane_of(vectors: StructView, lane: int) -> Any:
    """For reading. No slice holds one member of a struct, so each access puts it in a variable."""
    variable = local(vectors.element_type().part_type, (1,))

    def fetch(*position: Any) -> int:
        variable[0] = vectors.refer(position)[lane]
        return 0

    return variable.remap(vectors.shape, fetch)
