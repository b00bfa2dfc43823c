"""Compute kernels in plain Python, compiled at run time for GPUs and CPUs."""

from cubist import _native

__version__ = _native.version

TYPE_CHECKING = False  # importing `typing` takes milliseconds
if TYPE_CHECKING:
    from cubist import kernels as kernels
    from cubist._names import *  # noqa: F403
else:
    # The language and the library each load when they are first used. After that, names such as
    # `range` and `all` here are the language's.

    def __getattr__(name: str) -> object:
        if name in ("kernels", "errors"):
            __import__(f"cubist.{name}")
        elif name == "__all__" or not name.startswith("_"):
            import cubist._names as names

            globals().update({each: getattr(names, each) for each in names.__all__})
            globals()["__all__"] = [*names.__all__, "kernels"]
        if name not in globals():
            raise AttributeError(f"module 'cubist' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
