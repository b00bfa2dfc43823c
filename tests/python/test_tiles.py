import numpy as np
import pytest
from support import refused

import cubist as cb

RANDOM = np.random.default_rng(2)


@cb.kernel
def multiply(a: cb.TiledTensor, b: cb.TiledTensor, out: cb.TiledTensor, tiling: cb.Comptime):
    i, j = cb.cube_pos_x(), cb.cube_pos_y()
    with cb.TileScope(tiling):
        sums = cb.zeros((tiling.rows, tiling.columns), cb.F32)
        left = cb.tiles_across(a, (tiling.rows, tiling.depth), (i, 0))
        right = cb.tiles_down(b, (tiling.depth, tiling.columns), (0, j))
        steps = 0
        for step, x, y in cb.for_tiles(left, right):
            if step == 1:
                continue
            sums = cb.dot(x, y, sums)
            steps += 1
        cb.store(out, (i, j), cb.map(lambda x, row, column: x if x > 0 else row, sums) + steps)


def check_product(tiling):
    m, n, k = tiling.rows + 3, 20, 2 * tiling.depth + 5
    a, b = (RANDOM.integers(-2, 3, shape).astype(np.float16) for shape in ((m, k), (k, n)))
    out = np.zeros((m, n), np.float32)
    multiply[tiling.grid(2, -(-n // tiling.columns))](a, b, out, tiling)
    a[:, tiling.depth : 2 * tiling.depth] = 0
    product = a.astype(np.float32) @ b
    rows = np.arange(m)[:, None] % tiling.rows
    np.testing.assert_array_equal(out, np.where(product > 0, product, rows) + 2)


def test_a_product_with_state_and_a_map(device):
    check_product(cb.tilings(device, cb.F16)[-1])


@pytest.mark.parametrize("method", list(cb.TileMethod))
def test_each_lowering(check, method):
    check_product(cb.tilings(check, cb.F16, method=method)[-1])


def test_tiles_that_swap_in_a_loop_and_come_from_functions(device):
    @cb.kernel
    def recur(out: cb.Tensor[cb.F32], count: cb.I32, tiling: cb.Comptime[cb.Tiling]):
        with cb.TileScope(tiling):
            source = cb.TileSource(cb.F32, (8, 8), lambda row, column: row - column)
            a, b = cb.load(source, (8, 8), (0, 0)), cb.full((8, 8), 1, cb.F32)
            for _ in range(count):
                a, b = b + cb.row_max(a), a
            cb.store(out, (0, 0), a - b.T)

    tiling, out = cb.tilings(device, cb.F32)[-1], np.zeros((8, 8), np.float32)
    recur[tiling.grid(1)](out, 3, tiling)
    a, b = np.arange(8)[:, None] - np.arange(8), np.ones((8, 8))
    for _ in range(3):
        a, b = b + a.max(1, keepdims=True), a
    np.testing.assert_array_equal(out, a - b.T)


def test_a_part_of_a_tile(device):
    @cb.kernel
    def pick(out: cb.Tensor[cb.U32], j: cb.Index, tiling: cb.Comptime[cb.Tiling]):
        with cb.TileScope(tiling):
            whole = cb.row_indices(8) * 64 + cb.column_indices(64)
            cb.store(out, (0, 0), cb.load(whole, (8, 32), (0, j)))

    tiling, out = cb.tilings(device, cb.F32)[-1], np.zeros((8, 32), np.uint32)
    pick[tiling.grid(1)](out, 1, tiling)
    np.testing.assert_array_equal(out, np.arange(512).reshape(8, 64)[:, 32:])


def test_tiles_that_change_in_place_on_some_paths(check):
    def steps(start, count):
        tile, k = start + 0, 0
        while True:
            if k == count:
                break
            tile += 1
            if k == 2:
                tile = start * 100
                break
            k += 1
        if count == 1:
            tile = tile * 2
        elif count == 2:
            tile += 10
        return tile

    @cb.kernel
    def run(out: cb.Tensor[cb.F32], count: cb.I32, tiling: cb.Comptime):
        with cb.TileScope(tiling):
            cb.store(out, (0, 0), steps(cb.full((8, 8), 3, cb.F32), count))

    tiling, out = cb.tilings(check, cb.F32)[-1], np.zeros((8, 8), np.float32)
    for count in range(5):
        run[tiling.grid(1)](out, count, tiling)
        assert (out == steps(3, count)).all()


def test_mistakes_name_their_line(check):
    tiling, x = cb.tilings(check, cb.F32)[-1], np.zeros((8, 8), np.float32)

    @cb.kernel
    def mismatched(x: cb.TiledTensor):
        with cb.TileScope(tiling):
            cb.zeros((8, 16), cb.F32) + cb.zeros((16, 8), cb.F32)  # here

    with refused(cb.KernelError, "8 x 16", "16 x 8"):
        mismatched[tiling.grid(1)](x)

    @cb.kernel
    def leaves(x: cb.TiledTensor):
        with cb.TileScope(tiling):
            for step, _ in cb.for_tiles(cb.tiles_down(x, (8, 16), (0, 0))):
                if step == 1:  # here
                    break

    with refused(cb.KernelError, "cannot be left early"):
        leaves[tiling.grid(1)](x)
