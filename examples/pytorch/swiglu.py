"""Runs a Cubist kernel on PyTorch's tensors and stream, with no copy and no wait.

usage: swiglu.py LIBRARY
"""

import sys

from binding import call_swiglu

try:
    import torch
except ImportError:
    print("skipped: PyTorch is not installed")
    sys.exit(77)


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    """silu(gate) * up, in one kernel."""
    stream = torch.cuda.current_stream(gate.device).cuda_stream if gate.is_cuda else 0
    return torch.from_dlpack(call_swiglu(sys.argv[1], str(gate.device), stream, gate, up))


def compare(device: str) -> None:
    for dtype in (torch.float32, torch.bfloat16):
        for _ in range(3):  # After the first, nothing is compiled, and the host runs ahead.
            x = torch.randn(2048, 2048, device=device)
            x = x @ torch.randn_like(x) / 20
            gate, up = x.to(dtype).T[:, 1:].chunk(2)  # Strided views, still being computed.
            expected = (torch.nn.functional.silu(gate.float()) * up.float()).to(dtype)
            torch.testing.assert_close(swiglu(gate, up), expected)
        print(f"{device}, {dtype}: Cubist agrees with PyTorch")


def compare_in_a_graph() -> None:
    gate, up = torch.zeros(2, 512, 512, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = swiglu(swiglu(gate + 1, up), up)
    for _ in range(3):
        gate.normal_()
        up.normal_()
        graph.replay()
        silu = torch.nn.functional.silu
        torch.testing.assert_close(out, silu(silu(gate + 1) * up) * up)
    print("cuda, in a graph: Cubist agrees with PyTorch")


if torch.cuda.is_available():
    compare_in_a_graph()
    compare("cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        compare("cuda")
compare("cpu")
