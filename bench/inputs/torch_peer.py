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


def dtype_of(number: int) -> object:
    return (torch.float32, torch.float16, torch.bfloat16, torch.float64)[number]


def assert_near(found: Tensor, expected: Tensor) -> None:
    """Within a few roundings of bf16, relative to the largest element."""
    tolerance = expected.abs().max().item() / 32
    torch.testing.assert_close(found.to(expected.dtype), expected, rtol=0, atol=tolerance)


def attention(*sizes: int) -> Work:
    batches, heads, key_heads, queries, keys, size, causal, dtype_number, backend = sizes
    backends = importlib.import_module("torch.nn.attention")
    dtype = dtype_of(dtype_number)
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


def flex_attention(batches: int, variant: int, dtype_number: int) -> Work:
    """A causal window, causal ALiBi, or a soft cap."""
    flex = importlib.import_module("torch.nn.attention.flex_attention")
    length = 4096
    q, k, v = (
        torch.randn(batches, 16, length, 128, dtype=dtype_of(dtype_number)) for _ in range(3)
    )
    masks = (
        lambda _b, _h, i, j: (j <= i) & (i - j < length // 4),
        lambda _b, _h, i, j: j <= i,
        None,
    )
    changes = (
        None,
        lambda score, _b, head, i, j: score + torch.exp2(-0.5 * (head + 1)) * (j - i),
        lambda score, _b, _h, _i, _j: 50 * torch.tanh(score * (1 / 50)),
    )
    mask, change = masks[variant], changes[variant]
    blocks = flex.create_block_mask(mask, None, None, length, length) if mask else None
    fast = torch.compile(flex.flex_attention, dynamic=False)
    first = (x[:1, :1].float() for x in (q, k, v))
    expected = flex.flex_attention(*first, score_mod=change, block_mask=blocks)
    work = replayed(lambda: fast(q, k, v, score_mod=change, block_mask=blocks))
    assert_near(work()[:1, :1], expected)
    return lambda: (q, k, v, blocks, work())


def attention_backward(batches: int, causal: int, dtype_number: int) -> Work:
    backends = importlib.import_module("torch.nn.attention")
    *inputs, given = (
        torch.randn(batches, 16, 4096, 128, dtype=dtype_of(dtype_number)) for _ in range(4)
    )

    def gradients(backend: str, tensors: list[Tensor], of_output: Tensor) -> Work:
        leaves = [x.detach().requires_grad_() for x in tensors]
        with torch.enable_grad(), backends.sdpa_kernel(getattr(backends.SDPBackend, backend)):
            out = torch.nn.functional.scaled_dot_product_attention(*leaves, is_causal=bool(causal))
        return lambda: torch.autograd.grad(out, leaves, of_output, retain_graph=True)

    work = gradients("CUDNN_ATTENTION" if dtype_number else "EFFICIENT_ATTENTION", inputs, given)
    expected = gradients("MATH", [x[:1, :1].float() for x in inputs], given[:1, :1].float())
    for found, wanted in zip(work(), expected(), strict=True):
        assert_near(found[:1, :1], wanted)
    return work


def linear(m: int, n: int, k: int, dtype_number: int) -> Work:
    a, b = (torch.randn(rows, k, dtype=dtype_of(dtype_number)) for rows in (m, n))
    out = a @ b.T
    assert_near(out[:, ::61], a.double() @ b[::61].double().T)
    return lambda: torch.matmul(a, b.T, out=out)


def convolution(*sizes: int) -> Work:
    """Forwards, or the gradient of the input or of the weights, with channels last."""
    batch, side, channels, outputs, taps, stride, role, dtype_number = sizes
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False

    def images(count: int, depth: int, extent: int) -> Tensor:
        stored = torch.randn(count, extent, extent, depth, dtype=dtype_of(dtype_number))
        return stored.permute(0, 3, 1, 2)

    def run(x: Tensor, w: Tensor, y: Tensor) -> Tensor:
        geometry = ([stride] * 2, [taps // 2] * 2, [1, 1], False, [0, 0], 1)
        if role == 0:
            return torch.ops.aten.convolution(x, w, None, *geometry)
        wanted = [role == 1, role != 1, False]
        return torch.ops.aten.convolution_backward(y, x, w, None, *geometry, wanted)[role - 1]

    x, w = images(batch, channels, side), images(outputs, channels, taps)
    y = images(batch, outputs, side // stride)
    work = replayed(lambda: run(x, w, y))
    torch.backends.cudnn.benchmark = False
    assert_near(work(), run(*(each.float().contiguous() for each in (x, w, y))))
    return lambda: (x, w, y, work())


def fft(batch: int, height: int, width: int) -> Work:
    x = torch.randn(batch, height, width, dtype=torch.complex64)
    axes = (1, 2) if height > 1 else (2,)
    work = replayed(lambda: torch.fft.fftn(x, dim=axes))
    assert_near(work()[:1], torch.fft.fftn(x[:1].to(torch.complex128), dim=axes))
    return lambda: (x, work())


def sparse_pattern(rows: int, kind: int) -> tuple[Tensor, Tensor, Tensor]:
    """The offsets, and each element's row and column, as in families/irregular.cpp."""
    numbers = torch.arange(rows)
    lengths = 4 + 131072 // (1 + numbers * 7919 % 65536) if kind else torch.full((rows,), 7)
    offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    row = numbers.repeat_interleave(lengths)
    k = torch.arange(len(row)) - offsets[row]
    if kind:
        return offsets, row, (row * 40503 + k * 104729) % rows
    return offsets, row, (row + torch.tensor([-16384, -128, -1, 0, 1, 128, 16384])[k]) % rows


def spmv(rows: int, kind: int) -> Work:
    offsets, row, columns = sparse_pattern(rows, kind)
    values, x, y = torch.randn(len(columns)), torch.randn(rows), torch.zeros(rows)
    matrix = torch.sparse_csr_tensor(offsets.int(), columns.int(), values, (rows, rows))
    expected = y.index_add(0, row, values * x[columns])
    assert_near(torch.addmv(y, matrix, x, beta=0, out=y), expected)
    return lambda: torch.addmv(y, matrix, x, beta=0, out=y)


def top_k(rows: int, columns: int, k: int) -> Work:
    x = torch.randn(rows, columns)
    work = replayed(lambda: x.topk(k).values)
    torch.testing.assert_close(work(), x.sort(descending=True).values[:, :k])
    return lambda: (x, work())


def sort(rows: int, columns: int) -> Work:
    x = torch.randn(rows, columns)
    values, positions = x.sort(stable=True)
    torch.testing.assert_close(x.gather(1, positions).cummax(1).values, values)
    return lambda: x.sort(stable=True)


def permute(*sizes: int) -> Work:
    x = torch.randn(sizes[:4]).permute(sizes[4:])
    out = torch.zeros(x.shape)
    torch.testing.assert_close(out.copy_(x), x)
    return lambda: out.copy_(x)


def gather_rows(rows: int, columns: int, count: int) -> Work:
    table, picks = torch.randn(rows, columns), torch.randint(rows, (count,))
    out = torch.index_select(table, 0, picks)
    torch.testing.assert_close(out, table[picks])
    return lambda: torch.index_select(table, 0, picks, out=out)


def decoder_step(batch: int) -> Work:
    """As families/decoder.cpp, in the manner of gpt-fast: a static cache, and a mask."""
    functional = torch.nn.functional
    heads, width, capacity = 12, 768, 1024

    def dense(inputs: int, outputs: int) -> list[Tensor]:
        return [random_bf16(outputs, inputs) * 0.02, random_bf16(outputs) * 0.02]

    def norm() -> list[Tensor]:
        return [random_bf16(width), random_bf16(width) * 0.1]

    def block(x: Tensor, layer: list[list[Tensor]], position: Tensor) -> Tensor:
        first, qkv, (keys, values), out, second, up, down = layer
        projected = functional.linear(functional.layer_norm(x, (width,), *first), *qkv)
        q, k, v = projected.view(batch, 3, heads, 1, -1).unbind(1)
        keys[:, :, position] = k
        values[:, :, position] = v
        mask = (torch.arange(capacity, device=x.device) <= position).view(1, 1, 1, -1)
        attended = functional.scaled_dot_product_attention(q, keys, values, mask)
        x = x + functional.linear(attended.reshape(batch, width), *out)
        hidden = functional.linear(functional.layer_norm(x, (width,), *second), *up)
        return x + functional.linear(functional.gelu(hidden), *down)

    def cache() -> list[Tensor]:
        return [random_bf16(batch, heads, capacity, width // heads) for _ in range(2)]

    layers = [
        [
            norm(),
            dense(width, 3 * width),
            cache(),
            dense(width, width),
            norm(),
            dense(width, 4 * width),
            dense(4 * width, width),
        ]
        for _ in range(12)
    ]
    last, head = norm(), dense(width, 50304)
    embedded, position = random_bf16(batch, width), torch.tensor([511])

    def step() -> Tensor:
        x = embedded
        for layer in layers:
            x = block(x, layer, position)
        return functional.linear(functional.layer_norm(x, (width,), *last), *head)

    work = replayed(torch.compile(step, dynamic=False, fullgraph=True))
    assert_near(work(), step())
    return lambda: (step, work())


CASES: dict[str, Callable[..., Work]] = {
    "attention_backward": attention_backward,
    "convolution": convolution,
    "decoder_step": decoder_step,
    "fft": fft,
    "flex_attention": flex_attention,
    "gather_rows": gather_rows,
    "linear": linear,
    "permute": permute,
    "sort": sort,
    "spmv": spmv,
    "top_k": top_k,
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
