"""Buffers, streams, graphs, the tuner and the profiler."""

import numpy as np
import pytest
from support import refused

import cubist as cb


@cb.kernel
def increment(x: cb.Slice[cb.I32]):
    if cb.absolute_pos() < x.size():
        x[cb.absolute_pos()] += 1


def test_views_of_a_buffer_follow_numpy(device):
    host = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    buffer = cb.upload(host)
    for key in [
        1,
        (-1, slice(1, None)),
        (..., slice(None, None, 2)),
        (0, None, ..., 3),
        slice(5, 9),
    ]:
        np.testing.assert_array_equal(buffer[key].numpy(), host[key])
    np.testing.assert_array_equal(buffer.reshape(-1, 4).T, host.reshape(-1, 4).T)
    buffer[:, 1].write(host[:, 2])
    np.testing.assert_array_equal(buffer.numpy(), host[:, [0, 2, 2]])
    np.testing.assert_array_equal(cb.upload(host[::-1]), host[::-1])
    with refused(ValueError, "cannot be copied"):
        buffer.write(host.astype(np.float32))


def test_dlpack_shares_memory_both_ways():
    host = np.zeros(3, np.int32)
    increment[cb.cover(3)](cb.from_dlpack(host))
    assert host.tolist() == [1, 1, 1]
    buffer = cb.zeros(3, np.int32, "cpu")
    np.from_dlpack(buffer)[1] = 5
    assert buffer.numpy().tolist() == [0, 5, 0]


def test_a_graph_replays_on_a_stream(device):
    x = cb.zeros(5, cb.I32)
    stream = cb.Stream.create(device)
    graph = cb.Graph.capture(stream, lambda: [increment[cb.cover(5)](x) for _ in range(2)])
    assert x.numpy().tolist() == [0] * 5
    assert stream.time(lambda: [graph.replay() for _ in range(3)]) > 0
    assert x.numpy().tolist() == [6] * 5


def test_a_grid_from_a_buffer(device):
    x = cb.zeros(5, cb.I32)
    increment[cb.IndirectGrid(cb.upload(np.array([2], np.uint32)), 2)](x)
    assert x.numpy().tolist() == [1, 1, 1, 1, 0]


def test_warm_up_compiles_and_writes_nothing(device):
    x = np.zeros(3, np.int32)
    cb.warm_up(lambda: increment[cb.Grid(1, 3)](x))
    compiled = device.statistics().kernels_compiled
    increment[cb.Grid(1, 3)](x)
    assert x.tolist() == [1, 1, 1]
    assert device.statistics().kernels_compiled == compiled


def test_tuning_runs_the_winner_once_and_rejects_a_wrong_candidate():
    @cb.autotune([64, 256, 1, 10**6], outputs=["x"])
    def tuned(x, other, units):
        cubes = 1 if units == 1 else -(-len(x) // units)
        increment[cb.Grid(cubes, units)](x)
        increment[cb.cover(len(other))](other)

    x, other = np.zeros(1000, np.int32), np.zeros(2, np.int32)
    with cb.Device("cpu", tune=True, cache_folder="off"):
        tuned(x, other)
    assert (x == 1).all() and (other == 1).all()
    outcomes = {result.name: result.outcome.name for result in tuned.report.results}
    assert (outcomes["1"], outcomes["1000000"]) == ("wrong", "failed")
    assert tuned.report.winner in ("64", "256")


def test_ctrl_c_ends_tuning():
    @cb.autotune([1, 2], outputs=["x"])
    def tuned(x, choice):
        if choice == 2:
            raise KeyboardInterrupt
        increment[cb.cover(len(x))](x)

    x = np.zeros(4, np.int32)
    with cb.Device("cpu", tune=True, cache_folder="off"), pytest.raises(KeyboardInterrupt):
        tuned(x)
    assert not x.any()


def test_options_are_checked():
    with refused(TypeError, "no option 'thread'", "threads"):
        cb.Device("cpu", thread=1)
    with refused(ValueError, "silent, report"):
        cb.Device("cpu", checks="on")
    with refused(cb.Error, "abacus"):
        cb.Device("abacus")
