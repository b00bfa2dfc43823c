"""PyTorch's side of a benchmark: torch_peer.py DEVICE CASE [SIZE...]

Standard input is a socket. The script prepares the case, checks its result and answers `ready`,
or the reason for skipping it. Then, for each count that it reads, it answers the seconds that one
of that many calls takes. A line with a case and its sizes starts again with that.
"""

import importlib
import itertools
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


def replayed(work: Work) -> Work:
    """On a GPU, as a graph, so that Python's overhead is not timed."""
    if not work().is_cuda:
        return work
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = work()

    def replay() -> Tensor:
        graph.replay()
        return out

    return replay


def attention(*sizes: int) -> Work:
    batches, heads, key_heads, queries, keys, size, causal, dtype_number, backend = sizes
    backends = importlib.import_module("torch.nn.attention")
    dtype = (torch.float32, torch.float16, torch.bfloat16)[dtype_number]
    names = (("FLASH", "EFFICIENT"), ("CUDNN",), ("FLASH",))[backend]
    allowed = [getattr(backends.SDPBackend, name + "_ATTENTION") for name in names]
    q = torch.randn(batches, heads, queries, size, dtype=dtype)
    k, v = (torch.randn(batches, key_heads, keys, size, dtype=dtype) for _ in range(2))
    if q.is_cuda and dtype == torch.float32:  # its one kernel for these has no GQA
        k, v = (x.repeat_interleave(heads // key_heads, 1) for x in (k, v))
    function = torch.nn.functional.scaled_dot_product_attention

    def work() -> Tensor:
        with backends.sdpa_kernel(allowed):
            return function(q, k, v, is_causal=bool(causal), enable_gqa=k.shape[1] != heads)

    with backends.sdpa_kernel(backends.SDPBackend.MATH):
        expected = function(*(x[:1, :1].float() for x in (q, k, v)), is_causal=bool(causal))
    try:
        fast = replayed(work)
    except RuntimeError as error:
        raise SkippedError("PyTorch has no such kernel") from error
    torch.testing.assert_close(fast()[:1, :1].float(), expected, rtol=2e-2, atol=1e-2)
    return lambda: (q, k, v, fast())  # a graph does not keep its inputs alive


def matmul(*sizes: int) -> Work:
    """In f32, with each operand transposed or not."""
    batches, m, n, k, a_transposed, b_transposed = sizes
    stack = (batches,) if batches > 1 else ()

    def matrix(rows: int, columns: int, transposed: int) -> Tensor:
        if transposed:
            return matrix(columns, rows, 0).mT
        return torch.rand(*stack, rows, columns).sub_(0.5)

    a, b = matrix(m, k, a_transposed), matrix(k, n, b_transposed)
    out = torch.zeros(*stack, m, n)
    torch.matmul(a, b, out=out)
    expected = a.double() @ b[..., ::61].double()
    torch.testing.assert_close(out[..., ::61].double(), expected, rtol=2**-15, atol=2**-18 * k**0.5)
    return lambda: torch.matmul(a, b, out=out)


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
        torch.set_default_device(device)
    else:
        raise SkippedError("PyTorch has no CUDA")


def prepare(device: str, words: list[str]) -> tuple[Work | None, str]:
    """A case, and the answer to give."""
    try:
        if torch is None or (device != "cpu" and not torch.cuda.is_available()):
            start_torch(device)
        work = CASES[words[0]](*map(int, words[1:]))
    except SkippedError as reason:
        return None, str(reason)
    seconds_each(device, work, 3)
    return work, "ready"


def main() -> None:
    device, *first = sys.argv[1:]
    channel = socket.socket(fileno=sys.stdin.fileno())
    work = None
    for words in itertools.chain([first], map(str.split, channel.makefile())):
        if work is not None and words[0].isdigit():
            answer = str(seconds_each(device, work, int(words[0])))
        else:
            work, answer = prepare(device, words)
        channel.sendall(f"{answer}\n".encode())


if __name__ == "__main__":
    main()
