"""Tensors, shared memory, structs, atomics, planes and text."""

import numpy as np
import pytest
from support import refused, run_once

import cubist as cb

RANDOM = np.random.default_rng(1)


def test_a_transpose_through_shared_memory(device):
    @cb.kernel
    def transpose(x: cb.Tensor[cb.Float, 2], out: cb.Tensor[cb.Float, 2]):
        tile = cb.View(cb.shared(x.element_type(), 8 * 9), (8, 9))
        row, column = cb.unit_pos_y(), cb.unit_pos_x()
        tile[row][column] = x.tile((8, 8), (cb.cube_pos_y(), cb.cube_pos_x()))[row, column]
        cb.sync_cube()
        out[cb.cube_pos_x() * 8 + row, cb.cube_pos_y() * 8 + column] = tile[column, row]

    x = RANDOM.random((13, 40), np.float32)[:, ::2]
    out = np.full((20, 26), -1, np.float32)
    transpose[cb.Grid((3, 2), (8, 8))](x, out[:, ::2])
    np.testing.assert_array_equal(out[:, ::2], x.T)
    assert (out[:, 1::2] == -1).all()


def test_local_arrays_tables_and_loops_over_memory(device):
    @cb.kernel
    def tally(x: cb.Tensor[cb.U8], out: cb.Slice[cb.F32]):
        counts = cb.local(cb.I32, 3)
        for value in x.fix(0, cb.unit_pos()):
            counts[value] += 1
        weights = cb.constants(cb.F32, [1, 0.5, 0.25])
        for count, weight in zip(counts, weights, strict=True):
            out[cb.unit_pos()] += count * weight

    x = RANDOM.integers(0, 3, (4, 9), np.uint8)
    out = np.zeros(4, np.float32)
    tally[cb.Grid(1, 4)](x, out)
    np.testing.assert_array_equal(out, (0.5**x).sum(1))


def test_parts_of_memory_are_those_of_numpy(check):
    def parts(flat, matrix, start, stop):
        rows = sum(matrix[1][start:stop]) + sum(matrix[start::2, 2]) + len(matrix[:, :stop][0])
        return sum(flat[start:stop]) + 100 * rows + max(flat[:3])

    @cb.kernel
    def run(out, flat: cb.Slice[cb.I32], matrix, start: int, stop: int):
        out[0] = parts(flat, matrix, start, stop)

    matrix, out = RANDOM.integers(0, 9, (5, 4), np.int32), np.zeros(1, np.int32)
    for bounds in ((0, 2), (1, 99), (3, 1), (30, 40)):
        run[cb.Grid()](out, matrix.ravel(), matrix, *bounds)
        assert out[0] == parts(matrix.ravel(), matrix, *bounds)


def test_atomics(device):
    @cb.kernel
    def count(x: cb.Slice[cb.U8], bins: cb.Slice[cb.Atomic[cb.U32]], product: cb.Slice[cb.U32]):
        bins[x[cb.absolute_pos()]].fetch_add(1)
        cell = product.as_(cb.Atomic[cb.U32])[0]
        seen, stored = cell.load(), False
        while not stored:
            stored, seen = cell.compare_exchange(seen, seen * 3)

    x = RANDOM.integers(0, 5, 16, np.uint8)
    bins, product = np.zeros(5, np.uint32), np.ones(1, np.uint32)
    count[cb.Grid(2, 8)](x, bins, product)
    assert bins.tolist() == np.bincount(x, minlength=5).tolist()
    assert product[0] == 3**16


def test_planes(device):
    @cb.kernel
    def cooperate(out: cb.Tensor[cb.I32]):
        i = cb.I32(cb.unit_pos())
        out[0, i] = cb.plane_sum(i)
        out[1, i] = cb.plane_exclusive_sum(i % 2 == 0)
        out[2, i], out[3, i] = cb.plane_shuffle_xor((i, -i), 1)
        out[4, i] = cb.plane_any(i == 3) + 2 * cb.cube_all(i < 3)

    out = np.zeros((5, 4), np.int32)
    cooperate[cb.Grid(1, 4)](out)
    assert out.tolist() == [[6] * 4, [0, 1, 1, 2], [1, 0, 3, 2], [-1, 0, -3, -2], [1] * 4]


@cb.struct
class Particle:
    position: cb.Vec[cb.F32, 3]
    kind: cb.U8
    history: cb.Array[cb.I32, 2]


PARTICLE = np.dtype([("kind", "u1"), ("position", "f4", 3), ("history", "i4", 2)], align=True)


def test_structs_in_memory(device):
    @cb.kernel
    def move(particles: cb.Slice[Particle], wind: cb.Vec[cb.F32, 3]):
        i = cb.unit_pos()
        held = cb.shared(Particle, 3)
        held[i] = particles[i]
        cb.sync_cube()
        other = held[(i + 1) % 3]
        if other.kind == 1:
            other.position = cb.cross(other.position, wind)
        particles[i] = other
        particles[i].position.x += 1
        particles[i].history[1] = i

    given = np.array([(k, (k, 2, 3), (10 * k, 7)) for k in range(3)], PARTICLE)
    particles = given.copy()
    move[cb.Grid(1, 3)](particles, (0, 0, 1))
    assert particles["kind"].tolist() == [1, 2, 0]
    assert particles["position"].tolist() == [[3, -1, 0], [3, 2, 3], [1, 2, 3]]
    assert particles["history"].tolist() == [[10, 0], [20, 1], [0, 2]]

    with refused(TypeError, "`particles`.kind needs U8"):
        move[cb.Grid()](np.zeros(1, [("position", "f4", 3), ("kind", "i4")]), (0, 0, 1))


def test_rows_of_numbers_as_vectors_and_complex_numbers(device):
    @cb.kernel
    def turn(points: cb.Slice[cb.Vec[cb.F32, 3]], z: cb.Slice[cb.Complex[cb.F32]]):
        i = cb.unit_pos()
        points[i] = cb.normalize(points[i]) * abs(z[i])
        z[i] = cb.exp(z[i] * 1j) / (z[i] + 2)

    points = RANDOM.random((4, 3), np.float32)
    z = RANDOM.random(8, np.float32).view(np.complex64)
    expected = (
        points / np.linalg.norm(points, axis=1)[:, None] * abs(z)[:, None],
        np.exp(z * 1j) / (z + 2),
    )
    turn[cb.Grid(1, 4)](points, z)
    np.testing.assert_allclose(points, expected[0], rtol=1e-5)
    np.testing.assert_allclose(z, expected[1], rtol=1e-5)


def test_tensors_of_structs(device):
    @cb.kernel
    def shade(image: cb.Tensor[cb.Vec[cb.U8, 3], 2], z: cb.Tensor[cb.Complex[cb.F32]]):
        i, j = cb.unit_pos_y(), cb.unit_pos_x()
        z[i, j].imag = image[i, j + 1].y + image.permute([1, 0])[j][i].z

    image, z = RANDOM.integers(0, 100, (2, 4, 3), np.uint8), np.ones((2, 4), np.complex64)
    shade[cb.Grid(1, (4, 2))](image, z)
    right = np.pad(image[:, 1:, 1], ((0, 0), (0, 1)))
    np.testing.assert_array_equal(z, 1 + 1j * (right + image[..., 2]))
    with refused(ValueError, "`image`", "(2, 12)"):
        shade[cb.Grid()](image.reshape(2, 12), z)


def test_a_sampler_interpolates_and_clamps(check):
    @cb.kernel
    def sample(image: cb.Tensor[cb.U8], out: cb.Slice[cb.F32]):
        sampler = cb.Sampler(image, cb.Border.clamp)
        out[0], out[1] = sampler.sample(0.5, 0.25), sampler[-3, 5]

    out = np.zeros(2, np.float32)
    sample[cb.Grid()](np.array([[0, 4], [8, 12]], np.uint8), out)
    assert out.tolist() == [5, 4]


@pytest.mark.parametrize(("real", "lanes"), [(cb.F64, 2), (cb.F32, 3)])
def test_a_sampler_of_vectors_has_a_border_for_each_axis(device, real, lanes):
    if real is cb.F64 and not device.properties().target.supports.float64:
        pytest.skip("the device has no F64")

    def sample(image: cb.Tensor[cb.Vec[real, lanes]], out: cb.Slice[cb.Vec[real, lanes]]):
        out[0] = cb.Sampler(image, [cb.Border.zero, cb.Border.wrap]).sample(1.5, 1.25)

    dtype = f"f{real.native.bytes}"
    image, out = np.arange(4 * lanes, dtype=dtype).reshape(2, 2, lanes), np.zeros(lanes, dtype)
    image += 2.0**-40
    run_once(sample, image if lanes == 3 else image.reshape(2, -1), out)
    np.testing.assert_array_equal(out, (0.75 * image[1, 1] + 0.25 * image[1, 0]) / 2)


def test_a_sampler_checks_its_axes(check):
    image = np.zeros((2, 2), np.float32)
    with refused(cb.KernelError, "one for each axis"):
        run_once(lambda x: cb.Sampler(x, "clamp"), image)
    with refused(cb.KernelError, "2 axes, but 1"):
        run_once(lambda x: cb.Sampler(x, cb.Border.clamp)[0], image)
    with refused(cb.KernelError, "coordinates"):
        run_once(lambda x: cb.Sampler(x, cb.Border.clamp).sample(0.5), image)


def test_print(device, capfd):
    @cb.kernel
    def speak(x: cb.Slice[cb.F32]):
        if cb.unit_pos() == 1:
            print(f"{{x}}[{cb.unit_pos()}] = {x[1]:.2f}", "{}", (x[0], 3), sep="; ")

    speak[cb.Grid(1, 2)](np.array([1, 2.5], np.float32))
    assert capfd.readouterr().out == "{x}[1] = 2.50; {}; (1, 3)\n"


def test_a_failed_assertion_names_its_line(device):
    @cb.kernel
    def positive(x: cb.Slice[cb.I32]):
        assert x[cb.unit_pos()] > 0, f"element {cb.unit_pos()} is not positive"  # here

    positive[cb.Grid(1, 2)](np.array([1, 2], np.int32))
    with refused(AssertionError, "element 1 is not positive"):
        positive[cb.Grid(1, 2)](np.array([1, -2], np.int32))


def test_check_names_the_line_of_a_race(check):
    @cb.kernel
    def race(out: cb.Slice[cb.I32]):
        out[0] = cb.unit_pos()  # here

    with refused(cb.CheckError, "race"):
        race[cb.Grid(1, 2)](np.zeros(1, np.int32))


def test_a_tensor_of_the_wrong_rank_names_the_parameter(check):
    @cb.kernel
    def declared(image: cb.Tensor[cb.F32, 2]):
        pass

    @cb.kernel
    def indexed(image):
        image[0, 0] = 1

    for kernel in (declared, indexed):
        with pytest.raises(ValueError, match="`image`"):
            kernel[cb.Grid()](np.zeros(3, np.float32))


def test_a_cube_loads_and_stores_nothing_past_the_end():
    @cb.kernel
    def subtract_least(x):
        column = x.T[1]
        values = cb.kernels.cube_load(column, 2, fill=100)
        least = cb.kernels.cube_reduce(min(values), min)
        cb.kernels.cube_store(column, [value - least for value in values])

    x = np.int32([[1, 7], [2, 5], [3, 6]])
    subtract_least[cb.Grid(1, 2), cb.Device("check", checks="report")](x)
    assert x.T.tolist() == [[1, 2, 3], [2, 0, 1]]


def _double_rows(x: cb.Tensor, out: cb.Tensor, each: cb.Comptime[int]):
    values = cb.kernels.cube_load(x[cb.cube_pos()], each, type=cb.F32)
    cb.kernels.cube_store(out[cb.cube_pos()], [2 * value for value in values])


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize(
    "columns", [np.s_[:60], np.s_[:53], np.s_[1:61], np.s_[8:68], np.s_[:120:2]], ids=str
)
def test_a_cube_moves_rows_of_any_alignment_and_stride(device, columns, checked):
    double_rows = cb.kernel(checked=checked)(_double_rows)
    x = RANDOM.integers(0, 99, (3, 124)).astype(np.float16)
    source, out = cb.upload(x)[:, columns], cb.zeros((3, 64), cb.F32)
    double_rows[cb.Grid(3, 4)](source, out[:, : source.shape[1]], 15)
    expected = np.pad(2 * x[:, columns], [(0, 0), (0, 64 - source.shape[1])])
    np.testing.assert_array_equal(out.numpy(), expected)


def test_a_cube_moves_aligned_rows_as_vectors():
    x, out = np.zeros((2, 4096), np.float16), np.zeros((2, 4096), np.float16)
    ptx = cb.kernel(_double_rows).compile("sm_90", 256, x, out, 16).text
    assert (ptx.count("ld.global.nc.v4.b32"), ptx.count("st.global.v4.b32")) == (2, 2)
