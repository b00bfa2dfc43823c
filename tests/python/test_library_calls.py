"""What all calls of the library share: arrays, Python functions, errors, graphs and tuning."""

import gc
import weakref

import numpy as np
import pytest
from support import refused

import cubist as cb
from cubist import kernels


def numbers(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def test_an_epilogue_reads_what_it_has_captured(device):
    a, b = numbers(9, 7), numbers(7, 12)

    def layer(bias):
        def epilogue(value, batch, row, column):
            value += bias[column]
            if value < 0:
                return -row
            return value

        return kernels.matmul(a, b, epilogue=epilogue)

    compiled = []
    for bias in numbers(2, 12):
        out, sums = layer(bias), a @ b + bias
        assert out.device == device
        expected = np.where(sums < 0, -np.arange(9)[:, None], sums)
        np.testing.assert_allclose(out.numpy(), expected, atol=1e-5)
        compiled.append(device.statistics().kernels_compiled)
    assert compiled[0] == compiled[1]


def test_host_outputs_are_copied_back(device):
    x, canvas = numbers(3, 5), np.zeros((3, 10), np.float32)
    out = canvas[:, ::2]
    assert kernels.map(lambda a, b: a * b, x, cb.upload(x[0]), out=out) is out
    np.testing.assert_array_equal(out, x * x[0])
    assert not canvas[:, 1::2].any()
    totals = np.ones(3, np.int32)
    kernels.scatter(np.int32([5, 6]), np.int32([2, 2]), totals, update="add")
    assert totals.tolist() == [1, 1, 12]


def test_a_graph_takes_calls_and_their_new_outputs(device):
    x, outputs = cb.upload(numbers(5)), []
    graph = cb.Graph.capture(device, lambda: outputs.append(kernels.map(lambda v: v + x[0], x)))
    x.write(np.arange(1, 6, dtype=np.float32))
    graph.replay()
    assert outputs[0].numpy().tolist() == [2, 3, 4, 5, 6]


def test_warming_up_compiles_and_changes_nothing():
    source, out = kernels.RandomSource(1), np.zeros(5, np.float32)

    def step():
        kernels.map(lambda v: v + 2, kernels.random_uniform(source, out), out=out)

    cpu = cb.Device("cpu")
    cb.warm_up(step)
    assert not out.any() and source == kernels.RandomSource(1)
    compiled = cpu.statistics().kernels_compiled
    step()
    assert out.min() >= 2 and cpu.statistics().kernels_compiled == compiled


def test_tuned_functions_call_the_library():
    source = kernels.RandomSource(1)

    @cb.autotune([1, 2], outputs=["out"], budget_seconds=0.2)
    def noise(out, factor):
        kernels.map(lambda v: v * factor / factor, kernels.random_uniform(source, out), out=out)

    out = np.zeros(5, np.float32)
    noise(out)
    assert {each.outcome.name for each in noise.report.results} <= {"won", "slower", "untried"}
    expected = kernels.random_uniform(kernels.RandomSource(1), np.zeros(5, np.float32))
    np.testing.assert_array_equal(out, expected)
    assert source.first_block == 2


def test_a_change_to_a_captured_number_is_seen():
    x = np.ones(3, np.float32)
    for factor in (2, 3):
        assert kernels.map(lambda v: v * factor, x).numpy()[0] == factor  # noqa: B023


def test_arrays_are_let_go_without_the_collector():
    x = numbers(3)
    alive = weakref.ref(x)
    gc.disable()
    try:
        kernels.copy(x)
        del x
        cb.Device("cpu").sync()
        assert alive() is None
    finally:
        gc.enable()


def test_wrong_arguments_are_named():
    x, frozen = numbers(3, 3), np.frombuffer(bytes(36), np.float32).reshape(3, 3)
    heads = x[None, None]
    for kind, call, phrase in [
        (TypeError, lambda: kernels.softmax([1.0]), "softmax's `input` needs an array"),
        (TypeError, lambda: kernels.softmax(x, axis="1"), "`axis` needs an integer"),
        (TypeError, lambda: kernels.matmul(x, x, alpha=2), "keyword argument 'alpha'"),
        (TypeError, lambda: kernels.matmul(x, x, epilogue=1), "`epilogue` needs a function"),
        (TypeError, lambda: kernels.fill(None, 1), "fill's `out` needs an array"),
        (TypeError, lambda: kernels.fill(x, "1"), "`value` needs a number"),
        (TypeError, lambda: kernels.dequantize(x), "needs a QuantizedTensor"),
        (TypeError, lambda: kernels.random_bits(1, x), "RandomSource"),
        (TypeError, lambda: kernels.attention(*[heads] * 3, mask_function=abs), "(query, key)"),
        (ValueError, lambda: kernels.softmax(x.astype(np.complex64)), "softmax's `input`"),
        (ValueError, lambda: kernels.softmax(x, frozen), "`out` is written"),
        (ValueError, lambda: kernels.softmax(x, cb.from_dlpack(frozen)), "`out` is written"),
        (ValueError, lambda: kernels.softmax(x, x[0]), "must have the shape"),
        (ValueError, lambda: kernels.fill(np.zeros(1, np.uint8), 256), "fill's `value`"),
        (ValueError, lambda: kernels.fill(np.zeros(1, np.uint8), 1.5), "fill's `value`"),
        (ValueError, lambda: kernels.reduce(x, "total"), "one of sum, product"),
        (ValueError, lambda: kernels.reduce(x, axes=2), "no axis 2"),
        (ValueError, lambda: kernels.matmul(x[0], x), "matmul"),
        (ValueError, lambda: kernels.matmul(x, x.astype(float)), "matmul"),
        (ValueError, lambda: kernels.attention(x, x, x), "attention"),
        (ValueError, lambda: kernels.top_k(x, 2, x.copy()), "`k` is 2"),
        (ValueError, lambda: kernels.copy(cb.upload(x, "cpu"), cb.upload(x, "check")), "is on"),
    ]:
        with refused(kind, phrase):
            call()


def test_a_functions_own_exception_comes_back():
    x = numbers(3, 3)
    with pytest.raises(ZeroDivisionError):
        kernels.matmul(x, x, epilogue=lambda value, batch, row, column: value + 1 // 0)
    with refused(TypeError, "must give one number, not NoneType"):
        kernels.map(lambda value: None, x)

    def overwrite(value):
        x[0, 0] = value  # here
        return value

    with refused(cb.KernelError, "cannot write"):
        kernels.map(overwrite, x)


def test_host_calls_and_building_blocks_keep_to_their_sides():
    @cb.kernel
    def nested(x):
        kernels.softmax(x)

    with refused(cb.KernelError, "on the host"):
        nested[cb.Grid()](numbers(3))
    for call in (lambda: kernels.cube_sum(1), lambda: kernels.philox([0] * 4, [0] * 2)):
        with refused(cb.KernelError, "inside a kernel"):
            call()
