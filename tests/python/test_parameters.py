"""Parameters that the host prepares: divisors and quantised views."""

import numpy as np
import pytest
from support import refused, run_once

import cubist as cb
from cubist import kernels


@cb.kernel
def divide(x: cb.Slice[cb.Number], d: cb.Divisor, out: cb.Tensor[cb.Number]):
    i = cb.unit_pos()
    out[0, i], out[1, i] = divmod(x[i], d)


def test_a_divisor_divides_as_python_does_in_one_kernel(device):
    x = np.array([-(2**31), -22, -21, -1, 0, 6, 7, 2**31 - 1], np.int32)
    out = np.zeros((2, len(x)), np.int32)
    counts = set()
    for d in (1, 7, cb.Divisor(64), 2**31 - 1):
        divide[cb.Grid(1, len(x))](x, d, out)
        np.testing.assert_array_equal(out, divmod(x, getattr(d, "value", lambda d=d: d)()))
        counts.add(device.statistics().kernels_compiled + device.statistics().kernels_loaded)
    assert len(counts) == 1


@pytest.mark.parametrize(
    ("dtype", "value"), [("i1", -128), ("u4", 2**32 - 1), ("i8", -(2**40)), ("f4", -7.5)]
)
def test_a_divisor_takes_any_dividend(check, dtype, value):
    x, out = np.array([value], dtype), np.zeros((2, 1), dtype)
    divide[cb.Grid()](x, 7, out)
    assert tuple(out[:, 0]) == divmod(value, 7)


def test_a_wrong_divisor_is_named(check):
    x, out = np.zeros(1, np.int32), np.zeros((2, 1), np.int32)
    with refused(ValueError, "divide's `d`"):
        divide[cb.Grid()](x, -1, out)
    with refused(TypeError, "divide's `d`", "float"):
        divide[cb.Grid()](x, 1.5, out)
    with refused(TypeError, "d.value()"):
        run_once(lambda d: d == 3, cb.Divisor(3))


@pytest.mark.parametrize("shape", [(2, 3, 4), cb.divisors((2, 3, 4))])
def test_unflatten(check, shape):
    @cb.kernel
    def spread(shape, out: cb.Tensor[cb.I32]):
        for axis, position in enumerate(cb.unflatten(cb.unit_pos(), shape)):
            out[axis, cb.unit_pos()] = position

    out = np.zeros((3, 24), np.int32)
    spread[cb.Grid(1, 24)](shape, out)
    np.testing.assert_array_equal(out, np.unravel_index(range(24), (2, 3, 4)))


def quantized(storage):
    values = np.random.default_rng(0).normal(size=(4, 16)).astype(np.float32)
    return kernels.QuantizedTensor.of(values, storage, block=[8])


@cb.kernel
def unpack(view: kernels.QuantizedView, out: cb.Tensor[cb.F32]):
    i, j = divmod(cb.unit_pos(), out.shape[1])
    out[i, j] = view[i, j]


def test_a_quantized_view_reads_what_dequantize_gives(device):
    tensor = quantized("u4").transposed()
    out = np.ones((17, 4), np.float32)
    unpack[cb.Grid(1, out.size)](tensor, out)
    np.testing.assert_array_equal(out, np.pad(kernels.dequantize(tensor), [(0, 1), (0, 0)]))
    with refused(TypeError, "unpack's `view` needs a QuantizedTensor"):
        unpack[cb.Grid()](out, out)


def test_the_parts_of_a_quantized_view(check):
    def read(view, out):
        out[0], out[1] = cb.lane_sum(view.run((1, 8), 4)), view.shape[1]
        out[2], out[3] = view.scale(2, 9), view.zero_point(2, 9)

    tensor, out = quantized("u8"), np.zeros(4, np.float32)
    run_once(read, tensor, out)
    values = kernels.dequantize(tensor).numpy()
    expected = (
        values[1, 8:12].sum(),
        16,
        tensor.scales[2, 1].item(),
        tensor.zero_points[2, 1].item(),
    )
    np.testing.assert_allclose(out, expected, rtol=1e-6)
    with refused(cb.KernelError, "1 to 8"):
        run_once(lambda view: view.run((0, 0), 16), tensor)


def test_a_function_for_the_library_may_name_a_quantized_tensor(check):
    tensor = quantized("i4")
    row = kernels.map(lambda j: tensor[3, j], np.arange(16, dtype=np.int32), dtype=cb.F32)
    np.testing.assert_array_equal(row, kernels.dequantize(tensor)[3])
