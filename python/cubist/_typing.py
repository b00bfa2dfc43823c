"""What type checkers need to be told."""

import functools
from collections.abc import Callable
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast, get_args, get_origin

F = TypeVar("F", bound=Callable[..., Any])


def cached(function: F) -> F:
    """`functools.cache`, for which mypy would not let a class be an argument."""
    return cast(F, functools.cache(function))


def plain(argument: Any) -> Any:
    """A checker takes a number in brackets only as `Literal[4]`."""
    return get_args(argument)[0] if get_origin(argument) is Literal else argument


if TYPE_CHECKING:
    import typing_extensions

    Item = typing_extensions.TypeVar("Item", default=Any)
    Count = typing_extensions.TypeVar("Count", default=Any)

    class Annotation(Generic[Item, Count]):
        pass

else:
    Item, Count = TypeVar("Item"), TypeVar("Count")

    class Annotation:
        """A class that takes types in brackets, to annotate a parameter or a member."""

        __slots__ = ()

        def __class_getitem__(cls, arguments: Any) -> Any:
            several = arguments if isinstance(arguments, tuple) else (arguments,)
            return GenericAlias(cls, tuple(map(plain, several)))
