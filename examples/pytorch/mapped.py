"""Runs a Cubist kernel on a file that NumPy has mapped read-only, with no copy.

usage: mapped.py LIBRARY
"""

import sys
import tempfile

from binding import call_swiglu

try:
    import numpy as np
except ImportError:
    print("skipped: NumPy is not installed")
    sys.exit(77)
if np.lib.NumpyVersion(np.__version__) < "2.1.0":
    print("skipped: NumPy has DLPack 1 from version 2.1")
    sys.exit(77)

with tempfile.NamedTemporaryFile(suffix=".npy") as file:
    np.save(file.name, np.random.default_rng(1).standard_normal((2, 300, 200), np.float32))
    gate, up = np.load(file.name, mmap_mode="r").transpose(0, 2, 1)
    out = np.from_dlpack(call_swiglu(sys.argv[1], "cpu", 0, gate, up))
    out += 1  # The result is writable.
    np.testing.assert_allclose(out, gate / (1 + np.exp(-gate)) * up + 1, atol=1e-5)
print("Cubist agrees with NumPy")
