"""Softmax, LayerNorm and RMSNorm along one axis, their gradients, and cross-entropy."""

from typing import TYPE_CHECKING, Any, TypedDict

from cubist.kernels._call import Array, Call, Fresh, like, typed

if TYPE_CHECKING:
    from typing_extensions import Unpack


class NormOptions(TypedDict, total=False):
    """The keyword arguments of the norms and their gradients."""

    axis: int
    epsilon: float
    weight: Array
    bias: Array


def softmax(input: Array, out: Array = None, *, axis: int = -1, logarithm: bool = False) -> Array:
    """`exp(x - max(x)) / sum(exp(x - max(x)))`, or its logarithm."""
    call = Call("softmax", axis=axis, logarithm=logarithm)
    call.output("out", out, like(call.input("input", input)))
    return call.run()


def softmax_backward(
    output: Array,
    output_gradient: Array,
    input_gradient: Array = None,
    *,
    axis: int = -1,
    logarithm: bool = False,
) -> Array:
    """The gradient of `softmax`, from its output. It may take the place of either input."""
    call = Call("softmax_backward", axis=axis, logarithm=logarithm)
    call.input("output_gradient", output_gradient)
    call.output("input_gradient", input_gradient, like(call.input("output", output)))
    return call.run()


def _norm(
    name: str,
    input: Array,
    result_name: str,
    result: Array,
    options: NormOptions,
    dtype: Any = None,
) -> Call:
    call = Call(name)
    call.options(options, NormOptions)
    call.output(result_name, result, typed(like(call.input("input", input)), result, dtype))
    call.optional_inputs(weight=options.get("weight"), bias=options.get("bias"))
    return call


def layer_norm(
    input: Array, out: Array = None, *, dtype: Any = None, **options: "Unpack[NormOptions]"
) -> Array:
    """`(x - mean) / sqrt(variance + epsilon) * weight + bias`. See `NormOptions`."""
    return _norm("layer_norm", input, "out", out, options, dtype).run()


def rms_norm(
    input: Array, out: Array = None, *, dtype: Any = None, **options: "Unpack[NormOptions]"
) -> Array:
    """`x / sqrt(mean(x * x) + epsilon) * weight + bias`. See `NormOptions`."""
    return _norm("rms_norm", input, "out", out, options, dtype).run()


class NormBackwardOptions(NormOptions, total=False):
    """The gradients of the weight and the bias are written if they are given."""

    weight_gradient: Array
    bias_gradient: Array


def _norm_backward(
    name: str, input: Array, output_gradient: Array, result: Array, options: NormBackwardOptions
) -> Array:
    weight, bias = options.pop("weight_gradient", None), options.pop("bias_gradient", None)
    call = _norm(name, input, "input_gradient", result, options)
    call.input("output_gradient", output_gradient)
    call.optional_outputs(weight_gradient=weight, bias_gradient=bias)
    return call.run()


def layer_norm_backward(
    input: Array,
    output_gradient: Array,
    input_gradient: Array = None,
    **options: "Unpack[NormBackwardOptions]",
) -> Array:
    """Gives the input's gradient. See `NormBackwardOptions`."""
    return _norm_backward("layer_norm_backward", input, output_gradient, input_gradient, options)


def rms_norm_backward(
    input: Array,
    output_gradient: Array,
    input_gradient: Array = None,
    **options: "Unpack[NormBackwardOptions]",
) -> Array:
    """Gives the input's gradient. See `NormBackwardOptions`."""
    return _norm_backward("rms_norm_backward", input, output_gradient, input_gradient, options)


def cross_entropy(
    logits: Array,
    targets: Array,
    out: Array = None,
    *,
    ignored: int | None = -100,
    label_smoothing: float = 0,
    gradient: Array = None,
    gradient_scale: float = 1,
) -> Array:
    """The losses `-log_softmax(logits)[targets]`. It also writes `gradient`, if that is given."""
    call = Call(
        "cross_entropy",
        ignored=ignored,
        label_smoothing=label_smoothing,
        gradient_scale=gradient_scale,
    )
    source = call.input("logits", logits)
    call.input("targets", targets)
    call.output("out", out, lambda: Fresh(source.shape[:-1], source.dtype))
    call.optional_outputs(gradient=gradient)
    return call.run()
