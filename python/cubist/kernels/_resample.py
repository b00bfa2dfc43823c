"""Pooling and interpolation on `{batch, channels, space...}`, and their gradients."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from cubist._native import Interpolation, Pooling
from cubist.kernels._call import Array, Call, Fresh, like
from cubist.kernels._convolution import convolution_shape
from cubist.kernels._shapes import Extents

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PoolOptions(TypedDict, total=False):
    """The keyword arguments of `pool` and its gradient. With no window, pooling is adaptive."""

    window: Extents | None
    stride: Extents | None
    padding: Extents
    dilation: Extents
    counts_padding: bool


def _pooled_shape(shape: Sequence[int], options: PoolOptions) -> tuple[int, ...]:
    window, stride, space = options.get("window"), options.get("stride"), shape[2:]
    if window is None:
        raise TypeError("adaptive pooling needs `out`: give that, or a `window`")
    taps = list(window) if isinstance(window, Sequence) else [window]
    one_channel = convolution_shape(
        (1, 1, *space),
        (1, 1, *(taps * len(space) if len(taps) == 1 else taps)),
        stride=window if stride is None else stride,
        padding=options.get("padding", 0),
        dilation=options.get("dilation", 1),
    )
    return (*shape[:2], *one_channel[2:])


def pool(
    input: Array, pooling: Pooling | str, out: Array = None, **options: "Unpack[PoolOptions]"
) -> Array:
    """The maximum or the mean of each window. See `PoolOptions`.

    The extents of a new output are rounded down, and those of a given one may be rounded up.
    """
    call = Call("pool", pooling=pooling)
    call.options(options, PoolOptions)
    source = call.input("input", input)
    call.output("out", out, lambda: Fresh(_pooled_shape(source.shape, options), source.dtype))
    return call.run()


def pool_backward(
    input: Array,
    output_gradient: Array,
    pooling: Pooling | str,
    input_gradient: Array = None,
    **options: "Unpack[PoolOptions]",
) -> Array:
    """The gradient of `pool`."""
    call = Call("pool_backward", pooling=pooling)
    call.options(options, PoolOptions)
    call.output("input_gradient", input_gradient, like(call.input("input", input)))
    call.input("output_gradient", output_gradient)
    return call.run()


def interpolate(
    input: Array, out: Array, *, method: Interpolation | str = "linear", align_corners: bool = False
) -> Array:
    """Resizes the input to the output's extents."""
    call = Call("interpolate", method=method, align_corners=align_corners)
    call.input("input", input)
    call.output("out", out)
    return call.run()


def interpolate_backward(
    output_gradient: Array,
    input_gradient: Array,
    *,
    method: Interpolation | str = "linear",
    align_corners: bool = False,
) -> Array:
    """The gradient of `interpolate`."""
    call = Call("interpolate_backward", method=method, align_corners=align_corners)
    call.input("output_gradient", output_gradient)
    call.output("input_gradient", input_gradient)
    return call.run()
