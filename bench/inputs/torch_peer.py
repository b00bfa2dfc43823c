"""PyTorch's side of a benchmark: torch_peer.py DEVICE CASE [SIZE...]

Standard input is a socket. The script prepares the case, checks its result and answers `ready`,
or the reason for skipping it. Then, for each count that it reads, it answers the seconds that one
of that many calls takes.
"""

import importlib
import socket
import sys
import time
from collections.abc import Callable
from typing import Any, TypeAlias

torch: Any = None

Tensor: TypeAlias = Any
Work = Callable[[], Tensor]


def compiled(function: Callable[..., Tensor], *inputs: Tensor) -> Work:
    """`function` under torch.compile, checked against its plain result in f32."""
    fast = torch.compile(function, dynamic=False)
    expected = function(*(tensor.float() for tensor in inputs))
    torch.testing.assert_close(fast(*inputs).float(), expected, rtol=2e-2, atol=1e-5)
    return lambda: fast(*inputs)


def random_bf16(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def softmax(rows: int, columns: int) -> Work:
    return compiled(lambda x: torch.softmax(x, -1), random_bf16(rows, columns))


def layer_norm(rows: int, columns: int) -> Work:
    return compiled(
        lambda x, weight, bias: torch.nn.functional.layer_norm(x, (columns,), weight, bias),
        random_bf16(rows, columns),
        random_bf16(columns),
        random_bf16(columns),
    )


def rms_norm(rows: int, columns: int) -> Work:
    return compiled(
        lambda x, weight: torch.nn.functional.rms_norm(x, (columns,), weight, 1e-5),
        random_bf16(rows, columns),
        random_bf16(columns),
    )


def transpose(rows: int, columns: int) -> Work:
    return compiled(lambda x: x.t().contiguous(), torch.randn(rows, columns, device="cuda"))


def attention(batches: int, heads: int, length: int, size: int, causal: int) -> Work:
    backends = importlib.import_module("torch.nn.attention")
    q, k, v = (random_bf16(batches, heads, length, size) for _ in range(3))
    function = torch.nn.functional.scaled_dot_product_attention

    def work() -> Tensor:
        with backends.sdpa_kernel(backends.SDPBackend.CUDNN_ATTENTION):
            return function(q, k, v, is_causal=bool(causal))

    expected = function(*(x[:1, :1].float() for x in (q, k, v)), is_causal=bool(causal))
    torch.testing.assert_close(work()[:1, :1].float(), expected, rtol=2e-2, atol=1e-2)
    return work


CASES: dict[str, Callable[..., Work]] = {
    "attention": attention,
    "softmax": softmax,
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "transpose": transpose,
}


def seconds_each(work: Work, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def main() -> None:
    global torch
    device, case, *sizes = sys.argv[1:]
    channel = socket.socket(fileno=sys.stdin.fileno())
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        torch = None
    if torch is None or not torch.cuda.is_available():
        channel.sendall(b"PyTorch with CUDA is not installed\n")
        return
    torch.cuda.set_device(device)
    torch.set_grad_enabled(False)
    work = CASES[case](*map(int, sizes))
    seconds_each(work, 3)
    channel.sendall(b"ready\n")
    for request in channel.makefile():
        channel.sendall(f"{seconds_each(work, int(request))}\n".encode())


if __name__ == "__main__":
    main()
