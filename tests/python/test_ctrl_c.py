"""Ctrl-C while a kernel on `cpu` holds the calling thread."""

import contextlib
import os
import signal
import threading
import time

import numpy as np
import pytest

import cubist as cb


@cb.kernel
def wait_for_release(flags: cb.Slice[cb.Atomic[cb.I32]]):
    """The flags say that it has started, that it may end, and how many units have ended."""
    flags[0].store(1)
    while flags[1].load() == 0:
        pass
    flags[2].fetch_add(1)


@contextlib.contextmanager
def pressing_ctrl_c(flags, handler=signal.default_int_handler, patience=30):
    """Once the kernel runs. After `patience` seconds it is released, so that no test hangs."""
    is_over = threading.Event()

    def press():
        while not flags[0] and not is_over.is_set():
            time.sleep(0.001)
        if flags[0]:
            os.kill(os.getpid(), signal.SIGINT)
        if not is_over.wait(patience):
            flags[1] = 1

    earlier = signal.signal(signal.SIGINT, handler)
    time.sleep(0.001)  # for a moment after a launch, a new handler goes unnoticed
    presser = threading.Thread(target=press)
    presser.start()
    try:
        yield
    finally:
        is_over.set()
        presser.join()
        signal.signal(signal.SIGINT, earlier)


def launch(flags, cubes):
    wait_for_release[cb.Grid(cubes, 4)](flags)


def replay(flags, cubes):
    buffer = cb.from_dlpack(flags)
    cb.Graph.capture(buffer.device, lambda: [launch(buffer, cubes) for _ in range(3)]).replay()


@pytest.mark.parametrize(("run", "cubes"), [(launch, 1), (launch, 1000), (replay, 8)])
def test_it_stops_an_endless_kernel_and_the_device_goes_on(run, cubes):
    with cb.Device("cpu"):
        for _ in range(2):
            flags = np.zeros(3, np.int32)
            with pressing_ctrl_c(flags), pytest.raises(KeyboardInterrupt):
                run(flags, cubes)
            assert flags.tolist() == [1, 0, 0]
            flags[1] = 1
            launch(flags, cubes)
            assert flags[2] == 4 * cubes


def test_it_stops_a_call_of_the_library(untuned_cpu):
    flags = np.zeros(3, np.int32)

    def endless(x):
        while x != 0:
            x = x * x + flags[1]
        return x

    def compute(x):
        return cb.kernels.map(endless, np.full(4, x, np.int32)).numpy().tolist()

    assert compute(0) == [0] * 4
    starter = threading.Timer(0.2, lambda: flags.put(0, 1))
    with pressing_ctrl_c(flags), pytest.raises(KeyboardInterrupt):
        starter.start()
        compute(1)
    assert compute(2) == [0] * 4


def test_a_handler_of_the_users_lets_the_kernel_finish():
    flags, presses = np.zeros(3, np.int32), []
    with cb.Device("cpu"), pressing_ctrl_c(flags, lambda *given: presses.append(1), patience=0.1):
        launch(flags, 8)
    assert (presses, flags[2]) == ([1], 32)


def test_another_threads_kernel_goes_on():
    own, others = np.zeros((2, 3), np.int32)
    thread = threading.Thread(target=wait_for_release[cb.Grid(), "cpu"], args=[others])
    thread.start()
    while not others[0]:
        time.sleep(0.001)
    with cb.Device("cpu"), pressing_ctrl_c(own), pytest.raises(KeyboardInterrupt):
        launch(own, 1)
    others[1] = 1
    thread.join()
    assert others[2] == 1
