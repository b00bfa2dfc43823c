"""Buffers, streams, graphs, the tuner and the profiler."""

import signal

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


def test_a_list_takes_the_buffers_type(check):
    buffer = cb.upload([[1, 2]], dtype=cb.U8)
    buffer[:, 1].write([200])
    assert (buffer.dtype, buffer[0, 1].item()) == (cb.U8, 200)
    for wrong in (256, -1, 1.5):
        with refused(ValueError, f"U8 cannot hold {wrong}"):
            buffer.write([[0, wrong]])
    with refused(TypeError, "holds F64", "kernels.cast"):
        cb.upload(np.zeros(1), dtype=cb.F32)


def test_a_read_only_array_is_not_written_through_its_buffer():
    host = np.zeros(2, np.int32)
    host.flags.writeable = False
    with refused(ValueError, "read-only"):
        cb.from_dlpack(host).write(np.ones(2, np.int32))
    assert not host.any()


def test_safetensors_keep_their_types_and_shapes(check, tmp_path):
    save_file = pytest.importorskip("safetensors.numpy").save_file
    arrays = {"a": np.float16([[1, 2, 3]]), "b": np.array(-5), "c": np.array([True, False])}
    arrays["d"] = np.zeros((0, 2), np.float32)
    save_file(arrays, tmp_path / "model.safetensors")
    for name, buffer in cb.load_safetensors(tmp_path).items():
        np.testing.assert_array_equal(buffer.numpy(), arrays.pop(name), strict=True)
    assert not arrays
    (tmp_path / "damaged").write_bytes(b"123")
    with refused(ValueError, "damaged"):
        cb.load_safetensors(tmp_path / "damaged")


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


def test_shapes_that_are_alike_keep_their_own_candidates():
    @cb.autotune(lambda x: [len(x)], outputs=["x"])
    def tuned(x, units):
        increment[cb.Grid(1, units)](x)

    for size in (5, 8):
        x = np.zeros(size, np.int32)
        tuned(x)
        assert x.all()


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


def test_ctrl_c_ends_a_wait():
    @cb.kernel
    def churn(x: cb.Slice[cb.U32], count: cb.U32):
        for _ in range(count):
            x[0] = x[0] * x[0] + 1

    def interrupt(*arguments):
        raise KeyboardInterrupt

    if not any(each.available and each.name == "vulkan:0" for each in cb.devices()):
        pytest.skip("it needs a device that works while the host waits")
    with cb.Stream.create(cb.Device("vulkan")) as stream:
        x, count = cb.zeros(1, cb.U32), 1000

        def seconds():
            return stream.time(lambda: churn[cb.Grid()](x, count))

        # A busy machine can make one sample slow, but not several.
        while not all(seconds() > 0.1 for _ in range(4)):
            count *= 4
        for _ in range(10):
            churn[cb.Grid()](x, count)
        end = stream.record()
        earlier = signal.signal(signal.SIGALRM, interrupt)
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            stream.sync()
        signal.signal(signal.SIGALRM, earlier)
        assert not end.is_done()
        stream.sync()


def test_a_profile_names_kernels_and_scopes(tmp_path_factory):
    device = cb.Device("cpu", profile_file=tmp_path_factory.mktemp("profile") / "trace.json")
    with device, cb.profile_scope(device, "twice", bytes=8):
        for _ in range(2):
            increment[cb.cover(1)](np.zeros(1, np.int32))
    calls = {(row.activity.name, row.name): row.calls for row in cb.profile_of(device)}
    assert (calls["kernel", "increment"], calls["scope", "twice"]) == (2, 1)


def test_options_are_checked():
    with refused(TypeError, "no option 'thread'", "threads"):
        cb.Device("cpu", thread=1)
    with refused(ValueError, "silent, report"):
        cb.Device("cpu", checks="on")
    with refused(cb.Error, "abacus"):
        cb.Device("abacus")


@pytest.mark.parametrize(
    ("use", "kind", "message"),
    [
        (lambda x: x == 0, TypeError, "no operators"),
        (lambda x: x != 0, TypeError, "no operators"),
        (lambda x: x[2], IndexError, "outside an axis of 2"),
        (lambda x: x[True], TypeError, "not bool"),
        (lambda x: x[[0, 1]], TypeError, "kernels.gather"),
        (lambda x: x[..., 0, ...], IndexError, "one ellipsis"),
        (lambda x: x.__setitem__(0, 1), TypeError, "kernels.fill"),
        (lambda x: cb.full(3, 1, cb.F32), cb.KernelError, "kernels.fill"),
        (lambda x: cb.zeros(2, cb.Vec[cb.F32, 4]), TypeError, "as an axis"),
    ],
)
def test_what_a_buffer_does_not_share_with_numpy_is_refused(check, use, kind, message):
    with refused(kind, message):
        use(cb.zeros((2, 3), cb.F32))


def test_candidates_are_stored_without_their_addresses():
    @cb.autotune([lambda: 2, lambda: 4], outputs=["x"])
    def tuned(x, units):
        increment[cb.Grid(1, units())](x)

    with cb.Device("cpu", tune=True, cache_folder="off"):
        tuned(np.zeros(2, np.int32))
    names = {result.name for result in tuned.report.results}
    assert len(names) == 2 and not any("0x" in name for name in names)
