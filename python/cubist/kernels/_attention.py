"""Fused attention in the manner of FlashAttention, and its gradients."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypedDict

from cubist._runtime.library_call import Borrowed
from cubist.kernels._call import Array, Call, Fresh, like

if TYPE_CHECKING:
    from typing_extensions import Unpack

ScoreFunction = Callable[[Any, Any, Any, Any, Any], Any]

_TENSOR_OPTIONS = ("mask", "bias", "key_lengths", "query_lengths", "page_table")


class AttentionOptions(TypedDict, total=False):
    """The keyword arguments of `attention` and `attention_backward`.

    `mask_function` takes `(query, key)`, `(batch, query, key)` or `(batch, head, query, key)`, and
    `score_function` takes `(score, batch, head, query, key)`.
    """

    causal: bool
    scale: float | None
    algorithm: str | None
    mask: Array
    mask_function: Callable[..., Any] | None
    score_function: ScoreFunction | None
    bias: Array
    key_lengths: Array
    query_lengths: Array
    page_table: Array
    key_scale: float
    value_scale: float
    log_sum_exp: Array


def _count_positions(mask_function: Callable[..., Any]) -> int:
    """The fewest that it takes, since the library evaluates it for every combination of them."""
    try:
        signature = inspect.signature(mask_function)
    except ValueError:  # a built-in
        return 2
    for count in (2, 3, 4):
        try:
            signature.bind(*range(count))
        except TypeError:
            continue
        return count
    raise TypeError(
        "`mask_function` must take (query, key), (batch, query, key) or (batch, head, query, key)"
    )


def _begin(
    name: str, q: Array, k: Array, v: Array, options: AttentionOptions
) -> tuple[Call, list[Borrowed]]:
    call = Call(name)
    given = call.options(options, AttentionOptions)
    operands = [call.input("q", q), call.input("k", k), call.input("v", v)]
    call.optional_inputs(**{option: given.get(option) for option in _TENSOR_OPTIONS})
    if "mask_function" in given:
        call.function("mask_function", given["mask_function"])
        call.arguments["mask_arguments"] = _count_positions(given["mask_function"])
    if "score_function" in given:
        call.function("score_function", given["score_function"])
    return call, operands


def _forward(
    name: str, q: Array, k: Array, v: Array, out: Array, options: AttentionOptions
) -> Call:
    call, (queries, _, values) = _begin(name, q, k, v, options)
    call.output("out", out, lambda: Fresh(queries.shape[:-1] + values.shape[-1:], queries.dtype))
    call.optional_outputs(log_sum_exp=options.get("log_sum_exp"))
    return call


def _backward(
    name: str, q: Array, k: Array, v: Array, out: Array, options: AttentionOptions
) -> tuple[Call, list[Borrowed]]:
    call, operands = _begin(name, q, k, v, options)
    call.input("out", out)
    call.optional_inputs(log_sum_exp=options.get("log_sum_exp"))
    return call, operands


def attention(
    q: Array, k: Array, v: Array, out: Array = None, **options: "Unpack[AttentionOptions]"
) -> Array:
    """`softmax(scale * q @ k.T) @ v`, for `{batch, heads, positions, head size}`.

    See `AttentionOptions`.
    """
    return _forward("attention", q, k, v, out, options).run()


def attention_algorithms(
    q: Array, k: Array, v: Array, out: Array = None, **options: "Unpack[AttentionOptions]"
) -> list[str]:
    """The names that `algorithm` may be in that call of `attention`."""
    return list(_forward("attention_algorithms", q, k, v, out, options).answer())


def attention_backward(
    q: Array,
    k: Array,
    v: Array,
    out: Array,
    out_gradient: Array,
    q_gradient: Array = None,
    k_gradient: Array = None,
    v_gradient: Array = None,
    *,
    bias_gradient: Array = None,
    score_derivative: ScoreFunction | None = None,
    **options: "Unpack[AttentionOptions]",
) -> tuple[Array, Array, Array]:
    """The gradients of `q`, `k` and `v`, from the tensors and options of a call of `attention`.

    Those include its `log_sum_exp`.
    """
    call, operands = _backward("attention_backward", q, k, v, out, options)
    call.input("out_gradient", out_gradient)
    gradients = {"q_gradient": q_gradient, "k_gradient": k_gradient, "v_gradient": v_gradient}
    for (name, gradient), operand in zip(gradients.items(), operands, strict=True):
        call.output(name, gradient, like(operand))
    call.optional_outputs(bias_gradient=bias_gradient)
    if score_derivative is not None:
        call.function("score_derivative", score_derivative)
    return tuple(call.run())


def attention_backward_algorithms(
    q: Array, k: Array, v: Array, out: Array, **options: "Unpack[AttentionOptions]"
) -> list[str]:
    """The names that `algorithm` may be in that call of `attention_backward`."""
    return list(_backward("attention_backward_algorithms", q, k, v, out, options)[0].answer())
