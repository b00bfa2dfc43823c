"""Matrix products below the tile layer: plane matrices, and staging in shared memory."""

import numpy as np
from support import refused, run_once

import cubist as cb
from cubist import kernels

LEFT, RIGHT, ACCUMULATOR = cb.MatrixUse.left, cb.MatrixUse.right, cb.MatrixUse.accumulator


def integers(dtype, *shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def one_plane(device):
    return cb.Grid(1, device.properties().target.plane_size)


def test_a_product_of_plane_matrices_in_a_device_loop(check):
    @cb.kernel
    def multiply(a: cb.Slice[cb.F16], b: cb.Tensor[cb.F16], out: cb.Slice[cb.F32]):
        sums = cb.PlaneMatrix(cb.F32, ACCUMULATOR, 16, 16)
        sums.fill(1)
        for k in range(0, b.shape[0], 16):
            left, right = (cb.PlaneMatrix(cb.F16, use, 16, 16) for use in (LEFT, RIGHT))
            left.load(a[k:], b.shape[0])
            right.load(b[k:])
            cb.multiply_accumulate(sums, left, right)
        sums.store(out, 16, cb.MatrixOrder.column_major)

    a, b, out = integers("f2", 16, 48), integers("f2", 48, 13), np.zeros((16, 16), "f4")
    multiply[one_plane(check)](a, b, out)
    np.testing.assert_array_equal(out.T, 1 + np.pad(a @ b, [(0, 0), (0, 3)]))
    assert "mma.sync" in multiply.compile("sm_80", 32, a, b, out).text


def test_the_elements_and_rows_of_a_plane_matrix(check):
    @cb.kernel
    def normalize(x: cb.Tensor[cb.F32], out: cb.Tensor[cb.F16], is_wanted: bool):
        matrix = cb.PlaneMatrix(cb.F32, ACCUMULATOR, 16, 32)
        matrix.load(x)
        result = matrix.copy()
        if is_wanted:
            matrix.for_each(lambda value, row, column: value if column <= row else 0)
            tops, totals = cb.row_max(matrix), cb.row_sum(matrix)
            for k in range(matrix.size()):
                row = matrix.held_row(k)
                matrix[k] += tops[row] - totals[row] + matrix.row(k) * matrix.column(k)
            result.assign(matrix)
        cb.cast(cb.F16, result, LEFT).store(out)

    x, out = integers("f4", 16, 32), np.zeros((16, 32), "f2")
    normalize[one_plane(check)](x, out, False)
    np.testing.assert_array_equal(out, x)
    normalize[one_plane(check)](x, out, True)
    low = np.tril(x)
    expected = low + (low.max(1) - low.sum(1))[:, None] + np.outer(range(16), range(32))
    np.testing.assert_array_equal(out, expected)
    assert cb.has_matrix_products(cb.target_named("sm_90"), cb.BF16)
    assert not cb.has_matrix_products(cb.target_named("sm_75"), cb.BF16)


def test_a_plane_matrix_is_not_rebound_under_device_control(check):
    @cb.kernel
    def rebind(out: cb.Tensor[cb.F32]):
        matrix = cb.PlaneMatrix(cb.F32, ACCUMULATOR, 16, 16)
        for _ in range(out.shape[0]):
            matrix = cb.cast(cb.F32, matrix)  # here

    with refused(cb.KernelError, "matrix.assign(other)"):
        rebind[one_plane(check)](np.zeros((16, 16), "f4"))


def test_asynchronous_copies_into_swizzled_tiles(device):
    @cb.kernel
    def transpose(x: cb.Tensor[cb.F32], out: cb.Tensor[cb.F32]):
        tile = cb.SharedTiles(2, cb.F32, 16, 8)[cb.cube_pos()].rows(8, 8)
        i, j = divmod(cb.unit_pos(), 8)
        cb.copy_async(tile, (i, j), x, (i, j))
        cb.commit_copies()
        cb.wait_copies()
        if i == j:
            tile[i, j] += 100
        cb.sync_cube()
        out[i, j] = tile[j, i // 4 * 4, 4][i % 4]

    x, out = integers("f4", 8, 8), np.zeros((8, 8), "f4")
    transpose[cb.Grid(1, 64)](x, out)
    np.testing.assert_array_equal(out, x.T + 100 * np.eye(8))


def test_a_product_in_registers_from_tile_streams(check):
    @cb.kernel
    def multiply(a: cb.Slice[cb.F32], b: cb.Slice[cb.F32], out: cb.Tensor[cb.F32], depth: cb.Index):
        rows = kernels.Lines(a, 0, 0, 16, depth, locate=lambda line: (15 - line) * depth)
        left = kernels.TileStream(rows, lines=16, length=4, along_lines=True, padding_period=4)
        columns = kernels.Lines(b, 0, 32, depth, 32)
        right = kernels.TileStream(columns, lines=4, length=32, padding_period=4)
        sums, steps = kernels.RegisterTile(cb.F32, 16, 32), 0
        for _, stage in kernels.TilePipeline(left, right).run(depth // 4):
            first = kernels.StagedFactor(left.tile(stage), lines_are_summed=True)
            sums.accumulate(first, kernels.StagedFactor(right.tile(stage)), 0)
            steps += 1
        for k in range(len(sums)):
            sums[k][0] += steps
            for lane, value in enumerate(sums[k]):
                out[sums.row(k), sums.column(k) + lane] = value

    a, b, out = integers("f4", 16, 12), integers("f4", 12, 32), np.zeros((16, 32), "f4")
    multiply[cb.Grid(1, 32)](a, b, out, 12)
    np.testing.assert_array_equal(out, a[::-1] @ b + np.tile([3, 0, 0, 0], 8))


def test_a_stage_is_read_only(check):
    def overwrite(x: cb.Slice[cb.F32]):
        stream = kernels.TileStream(kernels.Lines(x, 0, 4, 1, 4), lines=1, length=4)
        stream.tile(0).from_(0, 0)[0] = 1  # here

    with refused(cb.KernelError, "read-only"):
        run_once(overwrite, np.zeros(4, "f4"))
