"""Batched matrix products, on tensor cores where the device has them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from cubist._lang.values import F32, I32, Float, Value, Vec
from cubist._runtime.buffer import Buffer
from cubist._runtime.library_call import Borrowed
from cubist.kernels._call import Array, Call, Fresh, typed
from cubist.kernels._complex import as_pairs
from cubist.kernels._quantize import QuantizedTensor, add_quantized
from cubist.kernels._shapes import broadcast

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MatmulOptions(TypedDict, total=False):
    """The keyword arguments of `matmul`. The epilogue takes `(value, batch, row, column)`."""

    tf32: bool
    scale: float
    a_scale: Array
    b_scale: Array
    epilogue: Callable[[Any, Any, Any, Any], Any] | None
    algorithm: str | None


def _for_each_lane(
    epilogue: Callable[..., Any], results: Any, batch: Any, row: Any, first: Any
) -> Any:
    """Given the library's vector, `value + bias[column]` would add one bias to several columns."""
    if not isinstance(results, Vec):
        return epilogue(results, batch, row, first)
    return Vec(*(epilogue(x, batch, row, first + lane) for lane, x in enumerate(results)))


def _begin(name: str, options: MatmulOptions) -> Call:
    call = Call(name)
    call.options(options, MatmulOptions)
    call.optional_inputs(a_scale=options.get("a_scale"), b_scale=options.get("b_scale"))
    if (epilogue := options.get("epilogue")) is not None:
        call.function("epilogue", epilogue, _for_each_lane)
    return call


def _operand(call: Call, name: str, operand: Any) -> Borrowed | QuantizedTensor:
    if not isinstance(operand, QuantizedTensor):
        return call.input(name, operand)
    add_quantized(call, name, operand)
    return operand


def _product_shape(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]:
    return (*broadcast(a[:-2], b[:-2]), *a[-2:-1], *b[-1:])


def _product_type(a: Borrowed | QuantizedTensor, options: MatmulOptions) -> type[Value]:
    if isinstance(a, QuantizedTensor):
        return F32
    if issubclass(a.dtype, Float):
        return a.dtype if a.dtype.native.bytes > 1 else F32
    may_give_floats = any(options.get(x) is not None for x in ("a_scale", "b_scale", "epilogue"))
    return F32 if may_give_floats or options.get("scale", 1) != 1 else I32


def _product(
    name: str, a: Any, b: Any, out: Array, options: MatmulOptions, dtype: Any = None
) -> Call:
    call = _begin(name, options)
    left, right = _operand(call, "a", a), _operand(call, "b", b)

    def fresh() -> Fresh:
        return Fresh(_product_shape(left.shape, right.shape), _product_type(left, options))

    call.output("out", out, typed(fresh, out, dtype))
    return call


def matmul(
    a: Array, b: Array, out: Array = None, *, dtype: Any = None, **options: "Unpack[MatmulOptions]"
) -> Array:
    """`out {..., M, N} = a {..., M, K} @ b {..., K, N}`. See `MatmulOptions`.

    `b`, or both, may be a `QuantizedTensor`. A new output has `dtype`, if that is given.
    """
    if isinstance(a, QuantizedTensor) and not isinstance(b, QuantizedTensor):
        raise TypeError("matmul's `a` may be quantised only if `b` is")
    return _product("matmul", a, b, out, options, dtype).run()


def matmul_algorithms(
    a: Array, b: Array, out: Array = None, **options: "Unpack[MatmulOptions]"
) -> list[str]:
    """The names that `algorithm` may be in that call of `matmul`. `a` is not quantised."""
    if isinstance(a, QuantizedTensor):
        raise TypeError("matmul_algorithms's `a` needs an array, but was given QuantizedTensor")
    return list(_product("matmul_algorithms", a, b, out, options).answer())


def grouped_matmul(
    a: Array, b: Array, offsets: Array, out: Array = None, **options: "Unpack[MatmulOptions]"
) -> Array:
    """Multiplies the rows of `a {M, K}` from `offsets[g]` up to `offsets[g + 1]` by `b[g]`.

    Other rows stay as they are, and are 0 in a new output. The epilogue's batch is the group.
    """
    call = _begin("grouped_matmul", options)
    left, right = call.input("a", a), call.input("b", b)
    call.input("offsets", offsets)
    call.output(
        "out",
        out,
        lambda: Fresh(left.shape[:1] + right.shape[-1:], _product_type(left, options), True),
    )
    return call.run()


def complex_matmul(
    a: Array,
    b: Array,
    out: Array = None,
    *,
    conjugates_a: bool = False,
    conjugates_b: bool = False,
    tf32: bool = False,
) -> Array:
    """`matmul` of complex arrays, or of floats with a last axis of 2, as a new output has."""
    call = Call("complex_matmul", conjugates_a=conjugates_a, conjugates_b=conjugates_b, tf32=tf32)
    left, right = call.input("a", as_pairs(a)), call.input("b", as_pairs(b))
    call.output(
        "out",
        as_pairs(out),
        lambda: Fresh((*_product_shape(left.shape[:-1], right.shape[:-1]), 2), left.dtype),
    )
    result = call.run()
    return result if out is None else out


def pack_weights(b: Array, *, rows: int = 1024, tf32: bool = False) -> Buffer:
    """A copy of `b` with the strides that the device multiplies fastest, for about so many rows."""
    call = Call("pack_weights", rows=rows, tf32=tf32)
    call.input("b", b)
    return Buffer(call.answer())
