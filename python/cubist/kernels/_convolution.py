"""Convolution in one to three dimensions, on `{batch, channels, space...}`, and its gradients."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from cubist import _native
from cubist._runtime.buffer import Buffer, element_type, from_dlpack
from cubist.kernels._call import Array, Call, Fresh
from cubist.kernels._shapes import Extents

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ConvolutionOptions(TypedDict, total=False):
    """The keyword arguments of `convolve` and its gradients.

    The epilogue takes `(value, position)`, where the position in the output is a tuple.
    """

    stride: Extents
    padding: Extents
    dilation: Extents
    padding_after: Extents | None
    groups: int
    tf32: bool
    bias: Array
    epilogue: Callable[[Any, Any], Any] | None
    algorithm: str | None


def _begin(name: str, options: ConvolutionOptions) -> Call:
    call = Call(name)
    call.options(options, ConvolutionOptions)
    call.optional_inputs(bias=options.get("bias"))
    if (epilogue := options.get("epilogue")) is not None:
        call.function("epilogue", epilogue)
    return call


def channels_first(channels_last: Array) -> Buffer:
    """A view of `{batch, space..., channels}` with the channels second, as `from_dlpack` gives."""
    given = {"channels_last": from_dlpack(channels_last)}
    return Buffer(_native.call_library("channels_first", None, given))


def convolution_shape(
    input: Sequence[int], weights: Sequence[int], **options: "Unpack[ConvolutionOptions]"
) -> tuple[int, ...]:
    """The shape of the output, for an input and weights of these shapes."""
    call = Call("convolution_shape", input=input, weights=weights)
    call.options(options, ConvolutionOptions)
    given = {name: x for name, x in call.arguments.items() if name not in ("bias", "epilogue")}
    return tuple(_native.call_library("convolution_shape", None, given))


def convolve(
    input: Array, weights: Array, out: Array = None, **options: "Unpack[ConvolutionOptions]"
) -> Array:
    """Cross-correlates with `weights {outputs, channels / groups, taps...}`, as PyTorch does.

    See `ConvolutionOptions`.
    """
    call = _begin("convolve", options)
    x, w = call.input("input", input), call.input("weights", weights)
    call.output("out", out, lambda: Fresh(convolution_shape(x.shape, w.shape, **options), x.dtype))
    return call.run()


def convolve_input_gradient(
    output_gradient: Array,
    weights: Array,
    input_gradient: Array,
    **options: "Unpack[ConvolutionOptions]",
) -> Array:
    """The gradient of the input, which is also the transposed convolution."""
    call = _begin("convolve_input_gradient", options)
    call.input("output_gradient", output_gradient)
    call.input("weights", weights)
    call.output("input_gradient", input_gradient)
    return call.run()


def convolve_weight_gradient(
    input: Array,
    output_gradient: Array,
    weight_gradient: Array,
    **options: "Unpack[ConvolutionOptions]",
) -> Array:
    """The gradient of the weights, which takes no bias and no epilogue."""
    call = _begin("convolve_weight_gradient", options)
    call.input("input", input)
    call.input("output_gradient", output_gradient)
    call.output("weight_gradient", weight_gradient)
    return call.run()


def convolution_algorithms(dtype: Any, **options: "Unpack[ConvolutionOptions]") -> list[str]:
    """The names that `algorithm` may be on the current device, for operands of this type."""
    call = _begin("convolution_algorithms", options)
    call.arguments["dtype"] = element_type(dtype).native
    return list(call.answer())
