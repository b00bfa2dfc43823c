"""PyTorch's side of a benchmark: torch_peer.py DEVICE CASE [SIZE...]

Standard input is a socket. The script prepares the case, checks its result and answers `ready`,
or the reason for skipping it. Then, for each count that it reads, it answers the seconds that one
of that many calls takes.
"""

import importlib
import os
import socket
import sys
import time
from collections.abc import Callable
from typing import Any, TypeAlias

torch: Any = None

Tensor: TypeAlias = Any
Work = Callable[[], Tensor]


class SkippedError(Exception):
    """Says why a case cannot run on this machine."""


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


def attention(batches: int, heads: int, length: int, size: int, causal: int, bf16: int) -> Work:
    backends = importlib.import_module("torch.nn.attention")
    dtype = torch.bfloat16 if bf16 else torch.float16
    q, k, v = (random_bf16(batches, heads, length, size).to(dtype) for _ in range(3))
    function = torch.nn.functional.scaled_dot_product_attention

    def work() -> Tensor:
        with backends.sdpa_kernel(backends.SDPBackend.CUDNN_ATTENTION):
            return function(q, k, v, is_causal=bool(causal))

    expected = function(*(x[:1, :1].float() for x in (q, k, v)), is_causal=bool(causal))
    torch.testing.assert_close(work()[:1, :1].float(), expected, rtol=2e-2, atol=1e-2)
    return work


def matmul(m: int, n: int, k: int, transposed: int, bf16: int) -> Work:
    """On the CPU, with the right operand `transposed` or not."""
    if bf16 and m > 1 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        raise SkippedError("it has only a scalar bf16 matmul on this processor")
    dtype = torch.bfloat16 if bf16 else torch.float32
    a = torch.randn(m, k).to(dtype)
    b = torch.randn(n, k).to(dtype).t() if transposed else torch.randn(k, n).to(dtype)
    out = torch.zeros(m, n, dtype=dtype)
    torch.mm(a, b, out=out)
    expected = a.double() @ b[:, ::61].double()
    error = 2**-7 if bf16 else 2**-15
    torch.testing.assert_close(out[:, ::61].double(), expected, rtol=error, atol=error * k**0.5)
    return lambda: torch.mm(a, b, out=out)


CASES: dict[str, Callable[..., Work]] = {
    "attention": attention,
    "matmul": matmul,
    "softmax": softmax,
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "transpose": transpose,
}


def seconds_each(device: str, work: Work, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        work()
    if device != "cpu":
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def start_torch(device: str) -> None:
    global torch
    # Idle OpenMP threads of LLVM and Intel otherwise spin for 200 ms, into the other side's turn.
    os.environ.setdefault("KMP_BLOCKTIME", "10")
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        raise SkippedError("PyTorch is not installed") from error
    torch.set_grad_enabled(False)
    if device == "cpu":
        torch.set_num_threads(len(os.sched_getaffinity(0)))
    elif torch.cuda.is_available():
        torch.cuda.set_device(device)
    else:
        raise SkippedError("PyTorch has no CUDA")


def main() -> None:
    device, case, *sizes = sys.argv[1:]
    channel = socket.socket(fileno=sys.stdin.fileno())
    try:
        start_torch(device)
        work = CASES[case](*map(int, sizes))
    except SkippedError as reason:
        channel.sendall(f"{reason}\n".encode())
        return
    seconds_each(device, work, 3)
    channel.sendall(b"ready\n")
    for request in channel.makefile():
        channel.sendall(f"{seconds_each(device, work, int(request))}\n".encode())


if __name__ == "__main__":
    main()
