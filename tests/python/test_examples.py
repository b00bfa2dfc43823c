import ast
import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"
RANDOM = np.random.default_rng(3)


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def test_softmax(device):
    x = RANDOM.normal(0, 30, (3, 700)).astype(np.float32)
    out = np.zeros_like(x)
    example("softmax")(x, out)
    np.testing.assert_allclose(out, softmax(x.astype(float)), rtol=1e-4, atol=1e-30)


def test_matmul(untuned_cpu):
    a, b = (RANDOM.normal(size=shape).astype(np.float32) for shape in ((1100, 37), (70, 37)))
    out = np.zeros((1100, 70), np.float32)
    example("matmul")(a, b.T, out)
    np.testing.assert_allclose(out, a.astype(float) @ b.T, atol=1e-4)


@pytest.mark.parametrize("causal", [False, True])
def test_attention(untuned_cpu, causal):
    q = RANDOM.normal(size=(2, 4, 45, 24)).astype(np.float32)
    k, v = RANDOM.normal(size=(2, 2, 2, 150, 24)).astype(np.float32)
    out = np.zeros_like(q)
    example("attention")(q, k, v, out, causal)
    scores = q @ k.repeat(2, 1).swapaxes(2, 3) / np.sqrt(24)
    if causal:
        scores[..., ~np.tri(45, 150, 105, bool)] = -np.inf
    np.testing.assert_allclose(out, softmax(scores) @ v.repeat(2, 1), atol=1e-4)


def code_lines(file, names):
    """Of those functions with their decorators, without blank lines, comments and docstrings."""
    source = file.read_text()
    lines = [line.strip() for line in source.splitlines()]
    functions = [x for x in ast.parse(source).body if getattr(x, "name", None) in names]
    assert len(functions) == len(names)
    spans = (
        lines[min(x.lineno for x in (f, *f.decorator_list)) - 1 : f.end_lineno] for f in functions
    )
    return sum(bool(x) and not x.startswith(("#", '"""')) for span in spans for x in span)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [("softmax", "softmax_rows"), ("matmul", "multiply"), ("attention", "attend")],
)
def test_each_is_no_longer_than_tritons(name, kernel):
    twins = EXAMPLES.parents[1] / "bench/python/triton_twins.py"
    assert code_lines(EXAMPLES / f"{name}.py", {name, kernel}) <= code_lines(twins, {name, kernel})
