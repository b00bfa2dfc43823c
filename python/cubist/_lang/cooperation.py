"""Where a unit is, and how it works with the others of its plane and its cube."""

from collections.abc import Callable
from typing import Any

from cubist import _native
from cubist._lang import trees
from cubist._lang.memory import Atomic
from cubist._lang.operators import raw_of, wrap
from cubist._lang.values import Bool, cast, condition, handle_of
from cubist._native import Element, Handle, MemoryOrder, Scope


def _position(function: Callable[[], Handle]) -> Callable[[], Any]:
    def position() -> Any:
        return wrap(function())

    position.__name__ = position.__qualname__ = function.__name__
    return position


def _across(function: Callable[[Handle], Handle]) -> Callable[[Any], Any]:
    return lambda data: trees.map_leaves(lambda value: wrap(function(handle_of(value))), data)


def _arithmetic(function: Callable[[Handle], Handle]) -> Callable[[Handle], Handle]:
    """A Bool counts as 0 or 1."""
    return lambda x: function(_native.cast(Element.I32, x) if x.type.element == Element.Bool else x)


def _from_unit(function: Callable[[Handle, Any], Handle]) -> Callable[[Any, Any], Any]:
    return lambda data, unit: _across(lambda handle: function(handle, raw_of(unit)))(data)


def _vote(function: Callable[[Handle], Handle]) -> Callable[[Any], Any]:
    return lambda holds: wrap(function(condition(holds)))


absolute_pos = _position(_native.absolute_pos)
absolute_pos_x = _position(_native.absolute_pos_x)
absolute_pos_y = _position(_native.absolute_pos_y)
absolute_pos_z = _position(_native.absolute_pos_z)
unit_pos = _position(_native.unit_pos)
unit_pos_x = _position(_native.unit_pos_x)
unit_pos_y = _position(_native.unit_pos_y)
unit_pos_z = _position(_native.unit_pos_z)
cube_pos = _position(_native.cube_pos)
cube_pos_x = _position(_native.cube_pos_x)
cube_pos_y = _position(_native.cube_pos_y)
cube_pos_z = _position(_native.cube_pos_z)
cube_dim = _position(_native.cube_dim)
cube_dim_x = _position(_native.cube_dim_x)
cube_dim_y = _position(_native.cube_dim_y)
cube_dim_z = _position(_native.cube_dim_z)
cube_count = _position(_native.cube_count)
cube_count_x = _position(_native.cube_count_x)
cube_count_y = _position(_native.cube_count_y)
cube_count_z = _position(_native.cube_count_z)
plane_pos = _position(_native.plane_pos)
plane_dim = _position(_native.plane_dim)
plane_count = _position(_native.plane_count)
unit_pos_plane = _position(_native.unit_pos_plane)
plane_elect = _position(_native.plane_elect)

plane_sum = _across(_arithmetic(_native.plane_sum))
plane_product = _across(_arithmetic(_native.plane_product))
plane_min = _across(_arithmetic(_native.plane_min))
plane_max = _across(_arithmetic(_native.plane_max))
plane_inclusive_sum = _across(_arithmetic(_native.plane_inclusive_sum))
plane_inclusive_product = _across(_arithmetic(_native.plane_inclusive_product))
plane_exclusive_sum = _across(_arithmetic(_native.plane_exclusive_sum))
plane_exclusive_product = _across(_arithmetic(_native.plane_exclusive_product))
assume_uniform = _across(_native.assume_uniform)
plane_broadcast = _from_unit(_native.plane_broadcast)
plane_shuffle = _from_unit(_native.plane_shuffle)
plane_shuffle_xor = _from_unit(_native.plane_shuffle_xor)
plane_shuffle_up = _from_unit(_native.plane_shuffle_up)
plane_shuffle_down = _from_unit(_native.plane_shuffle_down)
plane_ballot = _vote(_native.plane_ballot)
cube_any = _vote(_native.cube_any)
cube_all = _vote(_native.cube_all)


def plane_any(holds: Any) -> Any:
    return wrap(_native.plane_any(handle_of(cast(Bool, holds))))


def plane_all(holds: Any) -> Any:
    return wrap(_native.plane_all(handle_of(cast(Bool, holds))))


def uniform_load(
    memory: Any, index: Any, order: MemoryOrder = MemoryOrder.relaxed, scope: Scope = Scope.device
) -> Any:
    """Reads `memory[index]` between two barriers, so that a barrier may depend on it."""
    if memory.is_atomic:
        element: Atomic = memory[index]
        return wrap(_native.uniform_load_atomic(element.place, order, scope))
    return wrap(_native.uniform_load(memory.place(index)))


def atomic_fence(order: MemoryOrder, scope: Scope = Scope.device) -> None:
    _native.atomic_fence(order, scope)
