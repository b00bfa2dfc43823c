"""Runs a Cubist kernel on PyTorch's tensors and stream, with no copy and no wait.

usage: swiglu.py LIBRARY
"""

import ctypes
import sys

try:
    import torch
except ImportError:
    print("skipped: PyTorch is not installed")
    sys.exit(77)

python = ctypes.pythonapi
python.PyCapsule_GetPointer.restype = ctypes.c_void_p
python.PyCapsule_New.restype = ctypes.py_object
# A capsule keeps a pointer to its name. One that is renamed no longer frees its tensor.
FRESH, USED = b"dltensor", b"used_dltensor"

library = ctypes.CDLL(sys.argv[1])
library.cubist_swiglu.restype = ctypes.c_char_p


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    """silu(gate) * up, in one kernel."""
    stream = torch.cuda.current_stream(gate.device).cuda_stream if gate.is_cuda else 0
    capsules = [ctypes.py_object(torch.utils.dlpack.to_dlpack(tensor)) for tensor in (gate, up)]
    inputs = [ctypes.c_void_p(python.PyCapsule_GetPointer(one, FRESH)) for one in capsules]
    out = ctypes.c_void_p()
    error = library.cubist_swiglu(
        str(gate.device).encode(), ctypes.c_void_p(stream), *map(ctypes.byref, [*inputs, out])
    )
    for capsule, left in zip(capsules, inputs, strict=True):
        if not left:
            python.PyCapsule_SetName(capsule, USED)
    if error:
        raise ValueError(error.decode())
    return torch.from_dlpack(python.PyCapsule_New(out, FRESH, None))


def compare(device: str) -> None:
    for dtype in (torch.float32, torch.bfloat16):
        for _ in range(3):  # After the first, nothing is compiled, and the host runs ahead.
            x = torch.randn(2048, 2048, device=device)
            x = x @ torch.randn_like(x) / 20
            gate, up = x.to(dtype).T[:, 1:].chunk(2)  # Strided views, still being computed.
            expected = (torch.nn.functional.silu(gate.float()) * up.float()).to(dtype)
            torch.testing.assert_close(swiglu(gate, up), expected)
        print(f"{device}, {dtype}: Cubist agrees with PyTorch")


if torch.cuda.is_available():
    compare("cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        compare("cuda")
compare("cpu")
