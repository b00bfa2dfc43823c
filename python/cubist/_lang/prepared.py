"""Parameters that the library prepares on the host, such as a divisor's magic number."""

from typing import Any, NamedTuple

from cubist._native import Passing


class Part(NamedTuple):
    label: str
    passing: Passing
    value: Any


class Prepared:
    """An argument names its kind of parameter as `parameter_type`, and so needs no annotation."""

    @staticmethod
    def parts_of(argument: Any, name: str) -> list[Part]:
        """The library makes the parameter at the last of them."""
        raise NotImplementedError

    @classmethod
    def of_native(cls, native: Any) -> Any:
        parameter: Any = object.__new__(cls)
        parameter.native = native
        return parameter
