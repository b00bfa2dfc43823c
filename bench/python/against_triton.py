"""Times the Python package against Triton, on PyTorch's tensors. Each result is checked first.

Without a GPU it checks both on small sizes, Triton in its interpreter, and times only Cubist.
"""

import functools
import itertools
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import cubist as cb

HAS_GPU = torch.cuda.is_available()
WHERE = "cuda" if HAS_GPU else "cpu"
EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"

Work = Callable[[], object]


@cb.kernel
def saxpy(a: cb.F32, x: cb.Slice[cb.F32], y: cb.Slice[cb.F32], shift: cb.Comptime[int]) -> None:
    i = cb.absolute_pos()
    if i < y.size():
        y[i] += a * x[i] + shift


def seconds(work: Work, repeats: int) -> float:
    """The median of five samples, each of so many calls and one wait."""
    samples = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        if HAS_GPU:
            torch.cuda.synchronize()
        samples.append((time.perf_counter() - start) / repeats)
    return statistics.median(samples)


def report(name: str, ours: Work, theirs: Work, repeats: int) -> None:
    own = seconds(ours, repeats)
    peer = (
        f"; Triton {1e6 * (other := seconds(theirs, repeats)):.1f} us, ratio {other / own:.2f}"
        if HAS_GPU
        else ""
    )
    print(f"{name}: {1e6 * own:.1f} us{peer}")


def compare(name: str, ours: Work, theirs: Work, out: torch.Tensor, expected: torch.Tensor) -> None:
    for work in (ours, theirs):
        out.zero_()
        work()
        tolerance = 4e-3 * expected.abs().max().item()
        torch.testing.assert_close(out.float(), expected, rtol=0, atol=tolerance)
    report(name, ours, theirs, 20)


def launches(twins: Any) -> None:
    x, y = torch.rand(256, device=WHERE), torch.zeros(256, device=WHERE)
    saxpy[cb.cover(256)](0.5, x, y, 0)
    twins.saxpy[(1,)](0.5, x, y, 256, 0)
    torch.testing.assert_close(y, x)
    report(
        "a cached launch",
        lambda: saxpy[cb.cover(256)](0.5, x, y, 0),
        lambda: twins.saxpy[(1,)](0.5, x, y, 256, 0),
        10_000,
    )
    shifts = itertools.count(1)
    report(
        "a new kernel to its result",
        lambda: saxpy[cb.cover(256)](0.5, x, y, next(shifts)),
        lambda: twins.saxpy[(1,)](0.5, x, y, 256, next(shifts)),
        1,
    )


def kernels(twins: Any) -> None:
    softmax, matmul, attention = (
        runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]
        for name in ("softmax", "matmul", "attention")
    )
    size, batch = (4096, (4, 16)) if HAS_GPU else (256, (1, 2))
    a, b, out = torch.randn(3, size, size, device=WHERE).half()
    compare(
        f"softmax {size} x {size}",
        lambda: softmax(a, out),
        lambda: twins.softmax(a, out),
        out,
        a.float().softmax(1),
    )
    compare(
        f"matmul {size}^3",
        lambda: matmul(a, b, out),
        lambda: twins.matmul(a, b, out),
        out,
        a.float() @ b.float(),
    )
    q, k, v, o = torch.randn(4, *batch, size, 128, device=WHERE).half()
    for causal in (False, True):
        compare(
            f"{'causal ' * causal}attention {tuple(q.shape)}",
            functools.partial(attention, q, k, v, o, causal),
            functools.partial(twins.attention, q, k, v, o, causal),
            o,
            torch.nn.functional.scaled_dot_product_attention(
                q.float(), k.float(), v.float(), is_causal=causal
            ),
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {
            "TRITON_INTERPRET": str(int(not HAS_GPU)),
            "TRITON_CACHE_DIR": cache,
            "CUBIST_CACHE": "off",
        }
        import triton_twins

        print(cb.Device(WHERE).properties().description)
        timed = (
            "import time; t = time.perf_counter(); import cubist; print(time.perf_counter() - t)"
        )
        imports = [float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(5)]
        print(f"import cubist: {1e3 * statistics.median(imports):.0f} ms")
        launches(triton_twins)
        kernels(triton_twins)


if __name__ == "__main__":
    main()
