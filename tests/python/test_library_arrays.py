"""Maps, reductions, sorts and the other calls on plain arrays, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import refused

import cubist as cb
from cubist import kernels

X = np.random.default_rng(1).standard_normal((3, 7), np.float32)
KEYS = np.int32([3, 3, -1, 8, 8, 8, 0])
OFFSETS = np.int32([0, 2, 2, 7])


def test_map():
    assert_array_equal(kernels.map(max, X[:, :1], X[0]), np.maximum(X[:, :1], X[0]))
    assert_array_equal(kernels.map(lambda flag: ~flag, X > 0), X <= 0)
    assert_array_equal(kernels.map(lambda key: key / 2, KEYS, dtype=np.float32), KEYS / 2)
    with refused(TypeError, "gives F32", "`dtype`"):
        kernels.map(lambda key: key / 2, KEYS)


def test_copies():
    assert_array_equal(kernels.copy(X[0], np.zeros_like(X)), [X[0]] * 3)
    assert_array_equal(kernels.cast(X, np.float16), X.astype(np.float16))
    for transposed in (kernels.permute(X, [1, 0]), kernels.contiguous(X.T)):
        assert transposed.is_contiguous()
        assert_array_equal(transposed, X.T)
    assert np.shares_memory(np.from_dlpack(kernels.contiguous(X)), X)
    for value in (np.float64(0.1), np.uint64(2**64 - 1), np.True_):
        assert_array_equal(kernels.fill(np.zeros(3, value.dtype), value), [value] * 3)


def test_reduce():
    assert_allclose(kernels.reduce(X), X.sum(), rtol=1e-5)
    assert_array_equal(kernels.reduce(X, kernels.Reduction.argmax, axes=-1), X.argmax(-1))
    assert_array_equal(kernels.reduce(X > 0, axes=[0]), (X > 0).sum(0))
    assert_allclose(kernels.reduce(KEYS, "mean"), KEYS.mean())
    assert kernels.reduce(KEYS[:2], kernels.Operator(lambda a, b: a & b, -1)).numpy() == 3


def test_scan():
    assert_array_equal(
        kernels.scan(KEYS, exclusive=True, reverse=True), KEYS[::-1].cumsum()[::-1] - KEYS
    )
    latest = kernels.Operator(lambda a, b: b if b != 0 else a, 0)
    assert kernels.scan(np.int32([0, 4, 0, 5, 0]), latest).numpy().tolist() == [0, 4, 4, 5, 5]


def test_segments_and_sparse_matrices():
    assert kernels.segmented_reduce(KEYS, OFFSETS).numpy().tolist() == [6, 0, 23]
    greatest = kernels.Operator(max, np.int32(-9))
    assert kernels.segmented_reduce(KEYS, OFFSETS, greatest).numpy().tolist() == [3, -9, 8]
    columns, y = np.int32([0, 1, 4, 3, 2, 1, 0]), np.ones(3, np.float32)
    matrix, terms = kernels.CsrMatrix(OFFSETS, columns, X[0]), X[0] * X[1][columns]
    product = np.array([terms[:2].sum(), 0, terms[2:].sum()])
    assert_allclose(kernels.spmv(matrix, X[1]), product, atol=1e-5)
    assert_allclose(kernels.spmv(matrix, X[1], y, alpha=2, beta=3), 2 * product + 3, atol=1e-5)


def test_compaction():
    def found(out, count):
        return out.numpy()[: count.numpy()[0]].tolist()

    assert found(*kernels.compact(KEYS, KEYS < 8)) == [3, 3, -1, 0]
    assert found(*kernels.nonzero(KEYS < 8)) == [0, 1, 2, 6]
    starts = np.zeros(8, np.int32)
    assert found(*kernels.unique(KEYS, offsets=starts)) == [3, -1, 8, 0]
    assert starts[:5].tolist() == [0, 2, 3, 6, 7]


def test_gather_and_scatter():
    rows = np.int32([[2], [-1], [0], [1]])
    assert_array_equal(kernels.gather(X, rows, out_of_range="from_end"), X[rows[:, 0]])
    out = np.zeros(4, np.int32)
    kernels.scatter(KEYS + 1, KEYS, out, update=kernels.Update.max, out_of_range="ignore")
    assert out.tolist() == [1, 0, 0, 4]
    with refused(cb.CheckError, "test_library_arrays.py"):
        kernels.gather(X, rows)


def test_histogram():
    assert_array_equal(kernels.histogram(X, 5, range=(-1, 1)), np.histogram(X, 5, (-1, 1))[0])
    counts = kernels.histogram(np.int32([[0, 2, 2], [1, 1, 1]]), np.zeros((2, 3), np.uint8), axis=1)
    assert counts.tolist() == [[1, 0, 2], [0, 3, 0]]


def test_sorts():
    assert_array_equal(kernels.sort(X, axis=0, descending=True), np.sort(X, 0)[::-1])
    assert kernels.sort(KEYS, offsets=OFFSETS).numpy().tolist() == [3, 3, -1, 0, 8, 8, 8]
    order = np.argsort(KEYS, kind="stable")
    assert_array_equal(kernels.argsort(KEYS), order)
    assert_array_equal(kernels.sort_pairs(KEYS, X[0]), [KEYS[order], X[0][order]])
    values, positions = kernels.top_k(X, 2, largest=False)
    assert_array_equal(values, np.sort(X)[:, :2])
    assert_array_equal(positions, np.argsort(X)[:, :2])


def test_fourier_transforms():
    def joined(pairs):
        return pairs.numpy() @ [1, 1j]

    z = X[:, :4] + 1j * X[:, 3:]
    assert_allclose(joined(kernels.fft(z)), np.fft.fft(z), atol=1e-5)
    back = kernels.ifft(z, np.zeros_like(z), dimensions=2, scaling="ortho")
    assert_allclose(back, np.fft.ifft2(z, norm="ortho"), atol=1e-5)
    spectrum = kernels.rfft(X)
    assert_allclose(joined(spectrum), np.fft.rfft(X), atol=1e-5)
    assert_allclose(kernels.irfft(spectrum, np.zeros_like(X)), X, atol=1e-5)
    assert_allclose(kernels.irfft(z), np.fft.irfft(z), atol=1e-5)


# Philox4x32-10 for a counter and a key of zeros, from Random123's known answers.
FIRST_BLOCK = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_a_source_moves_on():
    source = kernels.RandomSource()
    assert kernels.random_bits(source, np.zeros(4, np.uint32)).tolist() == FIRST_BLOCK
    assert source == kernels.RandomSource(first_block=1)
    uniform = kernels.random_uniform(source, np.zeros(999, np.float32), low=2, high=4)
    assert 2 <= uniform.min() < 2.1 and 3.9 < uniform.max() < 4
    normal = kernels.random_normal(source, np.zeros(999, np.float32), mean=5, deviation=2)
    assert_allclose([normal.mean(), normal.std()], [5, 2], atol=0.2)


def test_a_source_on_the_device_moves_on_at_each_replay():
    cpu = cb.Device("cpu")
    source, out = kernels.DeviceRandomSource(kernels.RandomSource(7), cpu), cb.empty(4, cb.U32, cpu)
    graph = cb.Graph.capture(cpu, lambda: kernels.random_bits(source, out))
    graph.replay()
    graph.replay()
    assert source.read() == kernels.RandomSource(7, first_block=2)
    source.write(kernels.RandomSource())
    graph.replay()
    assert out.numpy().tolist() == FIRST_BLOCK


def test_sample():
    source = kernels.RandomSource(3)
    assert_array_equal(kernels.sample(source, X, temperature=0), X.argmax(-1))
    tokens = kernels.sample(source, np.tile(np.float32([1, 0, 1.1]), (33, 1)), top_k=2)
    assert set(tokens.numpy()) == {0, 2} and source.first_block > 0


def test_philox_and_codes_inside_a_kernel(check):
    @cb.kernel
    def compute(words: cb.Slice[cb.Vec[cb.U32, 4]], values: cb.Slice[cb.F32]):
        words[0] = kernels.philox((cb.unit_pos(), 0, 0, 0), (0, 0))
        values[0] = kernels.decode("e2m1", kernels.encode(kernels.Storage.e2m1, values[0]))

    words, values = np.zeros(4, np.uint32), np.float32([-4.2])
    compute[cb.Grid()](words, values)
    assert words.tolist() == FIRST_BLOCK and values[0] == -4


def test_cube_reductions_and_scans(device):
    def compose(f, g):
        return f[0] ^ g[0], (-f[1] if g[0] else f[1]) + g[1]

    @cb.kernel
    def combine(x: cb.Slice[cb.I32], out: cb.Tensor[cb.I32, 2]):
        i = cb.unit_pos()
        out[0, i] = kernels.cube_sum(x[i] > 0)
        out[1, i] = kernels.cube_reduce(x[i], max, group=8)
        out[2, i] = kernels.cube_prefix_sums(cb.Vec(1, x[i])).exclusive[1]
        out[3, i] = kernels.cube_scan((x[i] % 2 == 1, x[i]), (False, 0), compose).inclusive[1]

    x, out = np.random.default_rng(2).integers(-9, 9, 72, np.int32), np.zeros((4, 72), np.int32)
    combine[cb.Grid(1, 72)](x, out)
    composed = [(False, 0)]
    for each in x:
        composed.append(compose(composed[-1], (each % 2 == 1, each)))
    assert_array_equal(out[0], (x > 0).sum())
    assert_array_equal(out[1], x.reshape(9, 8).max(1).repeat(8))
    assert_array_equal(out[2], x.cumsum() - x)
    assert_array_equal(out[3], [shift for _, shift in composed[1:]])


def test_concatenate(check):
    a, b = np.float16([[1], [2]]), np.int32([[3, 4], [5, 6]])
    joined = cb.kernels.concatenate([a, b.T], axis=-1)
    np.testing.assert_array_equal(joined.numpy(), np.float32([[1, 3, 5], [2, 4, 6]]), strict=True)
    with pytest.raises(ValueError, match="cannot be joined along axis 0"):
        cb.kernels.concatenate([a, b])
