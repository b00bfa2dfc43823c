"""ROCm arrays, on the stand-in for HIP. A process has one runtime, so this takes a new one."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest

import cubist as cb

STAND_IN = os.environ.get("CUBIST_TEST_HIP_STAND_IN", "")


@cb.kernel
def _increment(x: cb.Slice):
    x[cb.absolute_pos()] += 1


class _Foreign:
    """Another library's array, which notes the streams that it is asked for."""

    def __init__(self, buffer):
        self.buffer, self.streams = buffer, []

    def __dlpack_device__(self):
        return self.buffer.__dlpack_device__()

    def __dlpack__(self, **options):
        self.streams.append(options["stream"])
        return self.buffer.__dlpack__(**options)


def _exchange_arrays():
    ctypes.CDLL(STAND_IN)
    device = cb.Device("hip:1")
    array = _Foreign(cb.upload(np.array([4, 5], np.int32), device))
    assert array.__dlpack_device__() == (10, 1)
    assert cb.from_dlpack(array).numpy().tolist() == [4, 5]
    _increment[cb.cover(2)](array)
    assert device.statistics().kernels_compiled == 1
    assert set(array.streams) == {0}
    with pytest.raises(BufferError, match="hipStreamPerThread"):
        array.buffer.__dlpack__(stream=2)


@pytest.mark.skipif(not STAND_IN, reason="the stand-in for HIP is not built")
def test_arrays_pass_both_ways_and_choose_their_gpu():
    trusting = {**os.environ, "CUBIST_DRIVER_BEHAVIOUR": "all", "CUBIST_CACHE": "off"}
    subprocess.run([sys.executable, __file__], env=trusting, check=True)


if __name__ == "__main__":
    _exchange_arrays()
