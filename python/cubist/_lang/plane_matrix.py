"""Tensor cores: small matrices that the units of a plane hold together."""

from collections.abc import Callable
from typing import Any

from cubist import _native
from cubist._lang.memory import Addressable, Element, Origin, Slice, index_of
from cubist._lang.operators import wrap
from cubist._lang.values import Value, native_type, storable, type_of
from cubist._lang.views import View
from cubist._native import MatrixOrder, MatrixUse, Op, Target
from cubist.errors import kernel_error


def has_matrix_products(target: Target, element: type[Value]) -> bool:
    """Whether the target has tensor cores for this element. If not, they are emulated, slowly."""
    return _native.has_matrix_products(target, native_type(element))


def _native_of(matrix: object) -> _native.PlaneMatrix:
    if not isinstance(matrix, PlaneMatrix):
        raise kernel_error(f"a PlaneMatrix is needed here, not {type(matrix).__name__}")
    return matrix.native


def _wrap(native: _native.PlaneMatrix) -> "PlaneMatrix":
    matrix = object.__new__(PlaneMatrix)
    matrix.native = native
    return matrix


class PlaneMatrix(Addressable):
    """Like `wmma::fragment`. It starts as zeros, and changes in place.

    `matrix[k]` is one of this unit's `size()` elements. Under device control, C++'s `a = b` is
    `a.assign(b)`.
    """

    is_assigned_by_method = True

    def __init__(self, kind: type[Value], use: MatrixUse, rows: int, columns: int) -> None:
        if not isinstance(use, MatrixUse):
            raise kernel_error(f"a matrix's use is cb.MatrixUse.left or its like, not {use!r}")
        self.native = _native.PlaneMatrix.zeros(native_type(kind), use, rows, columns)

    def element_type(self) -> type[Value]:
        return type_of(self.native.element_type())

    def use(self) -> MatrixUse:
        return self.native.use()

    def rows(self) -> int:
        return self.native.rows()

    def columns(self) -> int:
        return self.native.columns()

    def size(self) -> int:
        return self.native.size()

    __len__ = size

    def row(self, element: int) -> Any:
        return wrap(self.native.row(self._number(element)))

    def column(self, element: int) -> Any:
        return wrap(self.native.column(self._number(element)))

    def held_rows(self) -> int:
        """How many values `row_max` and `row_sum` give."""
        return self.native.held_rows()

    def held_row(self, element: int) -> int:
        """Which of those belongs to an element."""
        return self.native.held_row(self._number(element))

    def _number(self, element: int) -> int:
        return range(self.size())[element]

    def refer(self, index: Any) -> Element:
        return Element(self.native.element(self._number(index)), Origin("the matrix"), False)

    def for_each(self, visit: Callable[[Any, Any, Any], Any]) -> None:
        """Calls `visit(element, row, column)`. What it returns, if anything, is the new element."""
        from cubist._front.calls import callee

        for element, (row, column) in enumerate(self.native.positions()):
            if (result := callee(visit)(self[element], wrap(row), wrap(column))) is not None:
                self[element] = result

    def copy(self) -> "PlaneMatrix":
        return _wrap(self.native.copy())

    __copy__ = copy

    def assign(self, other: "PlaneMatrix") -> None:
        self.native.assign(_native_of(other))

    def fill(self, value: Any) -> None:
        self.native.fill(storable(value, self.native.element_type().element))

    def load(
        self, memory: Slice | View, stride: Any = None, order: MatrixOrder = MatrixOrder.row_major
    ) -> None:
        """From the start of a slice, with a stride; or element by element from a view."""
        if isinstance(memory, View) and stride is None:
            self.native.load_view(memory.native)
        else:
            self.native.load(_slice(memory, stride).handle, index_of(stride), order)

    def store(
        self, memory: Slice | View, stride: Any = None, order: MatrixOrder = MatrixOrder.row_major
    ) -> None:
        if isinstance(memory, View) and stride is None:
            self.native.store_view(memory.native)
        else:
            self.native.store(_slice(memory, stride).handle, index_of(stride), order)
        memory.origin.on_write()

    def multiply_accumulate(self, left: "PlaneMatrix", right: "PlaneMatrix") -> None:
        self.native.multiply_accumulate(_native_of(left), _native_of(right))

    def cast(self, kind: type[Value], use: MatrixUse | None = None) -> "PlaneMatrix":
        return _wrap(self.native.cast(native_type(kind), self.use() if use is None else use))

    def reduce_rows(self, op: Op) -> list[Any]:
        return [wrap(total) for total in self.native.reduce_rows(op)]


def _slice(memory: object, stride: object) -> Slice:
    if not isinstance(memory, Slice) or stride is None:
        raise kernel_error("a PlaneMatrix takes a Slice and a stride, or else a View or a Tensor")
    return memory
