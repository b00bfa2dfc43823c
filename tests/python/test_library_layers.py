"""Products, attention, norms and convolutions, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import cubist as cb
from cubist import kernels


def numbers(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def is_close(result, expected):
    assert result.shape == np.shape(expected)
    np.testing.assert_allclose(result, expected, atol=1e-4, rtol=1e-4)


def gradient_of(function, x, output_gradient):
    """By central differences."""
    steps = np.eye(x.size).reshape(-1, *x.shape) * 1e-6
    slopes = [((function(x + h) - function(x - h)) * output_gradient).sum() / 2e-6 for h in steps]
    return np.reshape(slopes, x.shape)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def test_matmul():
    a, b, scales = numbers(2, 3, 5), numbers(5, 7), numbers(3, 1)
    assert "direct" in kernels.matmul_algorithms(a, b)
    with cb.Device("cpu"):
        packed = kernels.pack_weights(b)
    is_close(
        kernels.matmul(a, packed, scale=2, a_scale=scales, algorithm="direct"), 2 * scales * a @ b
    )
    small = np.full((3, 3), 100, np.int8)
    is_close(kernels.matmul(small, small), np.full((3, 3), 30000))


def test_an_epilogue_gets_each_lanes_own_column():
    a, b = numbers(17, 16), numbers(16, 32)

    def epilogue(value, batch, row, column):
        return value + column if row > column else value

    expected = a @ b + np.tril(np.ones((17, 1)) * np.arange(32), -1)
    is_close(kernels.matmul(a, b, epilogue=epilogue, algorithm="loops"), expected)


def test_grouped_and_complex_products():
    a, b = numbers(5, 3), numbers(2, 3, 7)
    expected = np.concatenate([a[:1] @ b[0], a[1:4] @ b[1], np.zeros((1, 7))])
    is_close(kernels.grouped_matmul(a, b, np.int32([0, 1, 4])), expected)
    left, right = a + 1j * a[::-1], b[0] + 1j * b[1]
    product = kernels.complex_matmul(left, right, conjugates_b=True)
    is_close(product.numpy() @ [1, 1j], left @ right.conj())


def test_quantized_tensors():
    weights, x = numbers(5, 64), numbers(3, 64)
    packed = kernels.QuantizedTensor.empty((5, 64), "u4", block=32, device="cpu")
    values = kernels.dequantize(kernels.quantize(weights, packed)).numpy()
    assert 0 < abs(values - weights).max() < 0.25 and kernels.bits_of(packed.storage) == 4
    is_close(kernels.matmul(x, packed.transposed()), x @ values.T)
    is_close(kernels.matmul(packed, packed.transposed()), values @ values.T)


def test_quantizing_into_host_arrays(device):
    codes, scales = np.zeros((1, 3), np.int8), np.zeros((1, 1), np.float32)
    kernels.quantize(
        np.float32([[254, -2, 8]]), kernels.QuantizedTensor("i8", (1, 3), codes, scales)
    )
    assert codes.tolist() == [[127, -1, 4]] and scales[0, 0] == 2


def attend(q, k, v, change=lambda scores: scores):
    return softmax(change(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]))) @ v


Q, K, V = numbers(2, 2, 3, 4), numbers(2, 1, 5, 4), numbers(2, 1, 5, 4, seed=1)
QUERY, KEY = np.arange(3)[:, None], np.arange(5)


def test_a_mask_function(device):
    documents = np.int32([0, 0, 1, 1, 0])

    def sees(query, key):
        return documents[query] == documents[key] and key - query < 3

    seen = (documents[QUERY] == documents[KEY]) & (KEY - QUERY < 3)
    out = kernels.attention(Q, K, V, mask_function=sees, algorithm="direct")
    is_close(out, attend(Q, K, V, lambda scores: np.where(seen, scores, -np.inf)))


@pytest.mark.parametrize(
    ("sees", "first_keys"),
    [
        (lambda batch, query, key: key >= batch, [[0, 0], [1, 1]]),
        (lambda batch, head, query, key: key >= 2 * batch + head, [[0, 1], [2, 3]]),
    ],
)
def test_a_mask_function_of_batches_and_heads(sees, first_keys):
    seen = np.reshape(first_keys, (2, 2, 1, 1)) <= KEY
    out = kernels.attention(Q, K, V, mask_function=sees, algorithm="direct")
    is_close(out, attend(Q, K, V, lambda scores: np.where(seen, scores, -np.inf)))


def test_a_paged_cache():
    table, lengths = np.int32([[1], [0]]), np.int32([5, 4])
    assert "direct" in kernels.attention_algorithms(Q, K, V, page_table=table)
    seen = (lengths.reshape(2, 1, 1, 1) - 3 + QUERY >= KEY) & (KEY != 1)
    out = kernels.attention(
        Q, K, V, causal=True, mask=KEY != 1, page_table=table, key_lengths=lengths, value_scale=2
    )
    is_close(out, 2 * attend(Q, K[::-1], V[::-1], lambda scores: np.where(seen, scores, -np.inf)))


def test_attention_gradients_with_a_score_function():
    bias, slopes, given = numbers(2, 2, 3, 5), np.float32([0.5, 2]), numbers(2, 2, 3, 4, seed=2)
    options = {
        "score_function": lambda score, batch, head, query, key: cb.tanh(score) * slopes[head],
        "bias": bias,
        "log_sum_exp": np.zeros((2, 2, 3), np.float32),
        "algorithm": "direct",
    }

    def reference(q=Q, k=K, v=V, bias=bias):
        wide = (each.astype(float) for each in (q, k, v))
        return attend(*wide, lambda scores: np.tanh(scores) * slopes[:, None, None] + bias)

    def derivative(score, batch, head, query, key):
        return (1 - cb.tanh(score) ** 2) * slopes[head]

    out, by_bias = kernels.attention(Q, K, V, **options), np.zeros_like(bias)
    is_close(out, reference())
    assert "direct" in kernels.attention_backward_algorithms(Q, K, V, out, **options)
    gradients = kernels.attention_backward(
        Q, K, V, out, given, bias_gradient=by_bias, score_derivative=derivative, **options
    )
    inputs = {"q": Q, "k": K, "v": V, "bias": bias}
    for found, (name, x) in zip((*gradients, by_bias), inputs.items(), strict=True):
        is_close(found, gradient_of(lambda x, name=name: reference(**{name: x}), x, given))


X, GIVEN = numbers(3, 7), numbers(3, 7, seed=1)


def test_softmax():
    out = kernels.softmax(X, axis=0)
    is_close(out, softmax(X, 0))
    is_close(kernels.softmax(X, logarithm=True), np.log(softmax(X)))
    expected = gradient_of(lambda x: softmax(x, 0), X, GIVEN)
    is_close(kernels.softmax_backward(out, GIVEN, axis=0), expected)


@pytest.mark.parametrize(
    ("forward", "backward", "centres"),
    [
        (kernels.layer_norm, kernels.layer_norm_backward, True),
        (kernels.rms_norm, kernels.rms_norm_backward, False),
    ],
)
def test_norms(forward, backward, centres):
    def normalized(x):
        x = x - centres * x.mean(-1, keepdims=True)
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.1)

    (weight, bias), (by_weight, by_bias) = numbers(2, 7), np.zeros((2, 7), np.float32)
    options = {"weight": weight, "bias": bias, "epsilon": 0.1}
    is_close(forward(X, **options), normalized(X) * weight + bias)
    by_input = backward(X, GIVEN, weight_gradient=by_weight, bias_gradient=by_bias, **options)
    is_close(by_input, gradient_of(normalized, X, GIVEN * weight))
    is_close(by_weight, (GIVEN * normalized(X)).sum(0))
    is_close(by_bias, GIVEN.sum(0))


def test_cross_entropy():
    gradient, counts = np.zeros_like(X), np.array([[1], [0], [1]])
    targets = np.int32([6, 1, 2])
    losses = kernels.cross_entropy(X, targets, ignored=1, gradient=gradient, gradient_scale=2)
    is_close(losses, -(np.log(softmax(X)) * np.eye(7)[targets] * counts).sum(-1))
    is_close(gradient, 2 * (softmax(X) - np.eye(7)[targets]) * counts)


def test_convolution():
    x, weights, bias = numbers(1, 2, 7), numbers(3, 2, 3), numbers(3)
    options = {"stride": 2, "padding": [1], "algorithm": "direct"}

    def reference(x, weights):
        windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1)]), 3, 2)[:, :, ::2]
        return np.einsum("bcxt,oct->box", windows, weights)

    assert kernels.convolution_shape(x.shape, weights.shape, **options) == (1, 3, 4)
    assert "direct" in kernels.convolution_algorithms(np.float32)
    image = kernels.channels_first(x.swapaxes(1, 2).copy())
    out = kernels.convolve(image, weights, bias=bias, epilogue=lambda v, at: v * at[2], **options)
    is_close(out, (reference(x, weights) + bias[:, None]) * np.arange(4))
    given = numbers(1, 3, 4)
    by_input = kernels.convolve_input_gradient(given, weights, np.zeros_like(x), **options)
    is_close(by_input, gradient_of(lambda x: reference(x, weights), x, given))
    by_weights = kernels.convolve_weight_gradient(x, given, np.zeros_like(weights), **options)
    is_close(by_weights, gradient_of(lambda weights: reference(x, weights), weights, given))


def test_pooling():
    def reference(x):
        return sliding_window_view(x, (3, 3), (2, 3))[:, :, ::2, ::2].max((-1, -2))

    x, given = numbers(1, 2, 5, 7), numbers(1, 2, 2, 3)
    is_close(kernels.pool(x, "max", window=3, stride=2), reference(x))
    is_close(
        kernels.pool_backward(x, given, "max", window=3, stride=2), gradient_of(reference, x, given)
    )
    means = kernels.pool(x, kernels.Pooling.mean, np.zeros((1, 2, 1, 1), np.float32))
    is_close(means, x.mean((2, 3), keepdims=True))


def test_interpolation():
    x, given = np.float32([[[0, 2, 8]]]), np.float32([[[1, 2, 3, 4, 5, 6]]])
    out = kernels.interpolate(x, np.zeros((1, 1, 5), np.float32), align_corners=True)
    is_close(out, [[[0, 1, 2, 5, 8]]])
    is_close(kernels.interpolate_backward(given, x, method="nearest"), [[[3, 7, 11]]])


def test_a_paged_cache_without_rope_agrees_with_attention(untuned_cpu):
    qkv = np.random.default_rng(2).normal(size=(3, 3 * 8)).astype(np.float32)
    cache = cb.kernels.PagedCache(1, 1, 8, 4, dtype=cb.F32, page_size=2)
    cache.advance(3)
    out = cache.attend(0, cb.upload(qkv))
    q, k, v = np.split(qkv, 3, 1)
    powers = np.tril(np.exp(q @ k.T / np.sqrt(8)))
    np.testing.assert_allclose(out, powers / powers.sum(1, keepdims=True) @ v, atol=1e-5)
    for length, message in ((0, "must `advance`"), (6, "length")):
        cache.length.write([length])
        with pytest.raises(cb.CheckError, match=message):
            cache.attend(0, cb.upload(qkv)).numpy()
