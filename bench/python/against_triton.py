"""Times the Python package against Triton, on PyTorch's tensors. Each result is checked first.

Without a GPU it checks both on small sizes, Triton in its interpreter, and times only Cubist.
Each line also has the time of each side's first call, which compiles and tunes.
"""

import argparse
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
SIZE, BATCH = (4096, (4, 16)) if HAS_GPU else (256, (1, 2))
EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"

Work = Callable[[], object]


@cb.kernel
def saxpy(a: cb.F32, x: cb.Slice[cb.F32], y: cb.Slice[cb.F32], shift: cb.Comptime[int]) -> None:
    i = cb.absolute_pos()
    if i < y.size():
        y[i] += a * x[i] + shift


def seconds(work: Work, repeats: int = 1) -> float:
    """For each of so many calls, with one wait at the end."""
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    if HAS_GPU:
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


def report(
    name: str, ours: Work, theirs: Work, repeats: int, out: torch.Tensor, expected: torch.Tensor
) -> None:
    """Checks and warms both sides, and then takes their samples in turn, so that a drift in the
    machine's speed touches both alike.
    """
    print(f"{name}:", end=" ", flush=True)
    for side, work in (("Cubist", ours), ("Triton", theirs)):
        out.zero_()
        print(f"[{side}'s first call", end=" ", flush=True)
        print(f"{seconds(work):.2f} s]", end=" ", flush=True)
        tolerance = 4e-3 * expected.abs().max().item()
        torch.testing.assert_close(out.float(), expected, rtol=0, atol=tolerance)
    sides = (ours, theirs) if HAS_GPU else (ours,)
    _warming, *rounds = ([seconds(work, repeats) for work in sides] for _ in range(8))
    own, *others = map(statistics.median, zip(*rounds, strict=True))
    peer = "".join(f"; Triton {1e6 * other:.1f} us, ratio {other / own:.2f}" for other in others)
    print(f"{1e6 * own:.1f} us{peer}", flush=True)


def example(name: str) -> Any:
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]


def importing(twins: Any) -> None:
    script = (
        "from time import perf_counter as now; start = now(); import cubist; middle = now(); "
        "cubist.kernel; print(middle - start, now() - start)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", script]).split() for _ in range(5)]
    alone, used = (1e3 * statistics.median(map(float, each)) for each in zip(*runs, strict=True))
    print(f"import cubist: {alone:.0f} ms; with the first use of a name, {used:.0f} ms", flush=True)


def cached_launch(twins: Any) -> None:
    x, y = torch.rand(256, device=WHERE), torch.zeros(256, device=WHERE)
    report(
        "a cached launch",
        lambda: saxpy[cb.cover(256)](0.5, x, y, 0),
        lambda: twins.saxpy[(1,)](0.5, x, y, 256, 0),
        10_000,
        y,
        0.5 * x,
    )


def new_kernel(twins: Any) -> None:
    x, y = torch.rand(256, device=WHERE), torch.zeros(256, device=WHERE)
    our_shifts, their_shifts = itertools.count(1), itertools.count(1)
    report(
        "a new kernel to its result",
        lambda: saxpy[cb.cover(256)](0.5, x, y, next(our_shifts)),
        lambda: twins.saxpy[(1,)](0.5, x, y, 256, next(their_shifts)),
        1,
        y,
        0.5 * x + 1,
    )


def softmax(twins: Any) -> None:
    x, out = torch.randn(2, SIZE, SIZE, device=WHERE).half()
    report(
        f"softmax {SIZE} x {SIZE}",
        functools.partial(example("softmax"), x, out),
        functools.partial(twins.softmax, x, out),
        200 if HAS_GPU else 20,
        out,
        x.float().softmax(1),
    )


def matmul(twins: Any) -> None:
    a, b, out = torch.randn(3, SIZE, SIZE, device=WHERE).half()
    report(
        f"matmul {SIZE}^3",
        functools.partial(example("matmul"), a, b, out),
        functools.partial(twins.matmul, a, b, out),
        20,
        out,
        a.float() @ b.float(),
    )


def attention(twins: Any, causal: bool = False) -> None:
    q, k, v, out = torch.randn(4, *BATCH, SIZE, 128, device=WHERE).half()
    report(
        f"{'causal ' * causal}attention {tuple(q.shape)}",
        functools.partial(example("attention"), q, k, v, out, causal),
        functools.partial(twins.attention, q, k, v, out, causal),
        20,
        out,
        torch.nn.functional.scaled_dot_product_attention(
            q.float(), k.float(), v.float(), is_causal=causal
        ),
    )


ROWS: dict[str, Callable[[Any], None]] = {
    "import": importing,
    "launch": cached_launch,
    "new-kernel": new_kernel,
    "softmax": softmax,
    "matmul": matmul,
    "attention": attention,
    "causal-attention": functools.partial(attention, causal=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; by default all")
    rows = parser.parse_args().rows or list(ROWS)
    if unknown := [row for row in rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]}, but only {', '.join(ROWS)}")
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {
            "TRITON_INTERPRET": str(int(not HAS_GPU)),
            "TRITON_CACHE_DIR": cache,
            "CUBIST_CACHE": "off",
        }
        import triton_twins

        print(cb.Device(WHERE).properties().description, flush=True)
        for row in rows:
            ROWS[row](triton_twins)


if __name__ == "__main__":
    main()
