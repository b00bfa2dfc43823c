"""The library's conventions are PyTorch's, whose results here are in float64."""

import pytest

import cubist as cb

torch = pytest.importorskip("torch")
F = torch.nn.functional
K = cb.kernels
pytestmark = pytest.mark.parametrize(
    "where", ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
)


def random(where, *shapes):
    generator = torch.Generator().manual_seed(1)
    return [torch.randn(shape, generator=generator).to(where) for shape in shapes]


def reference(function, *inputs):
    """Its result, a gradient for that, and those that follow for the inputs."""
    wide = [x.double().requires_grad_() for x in inputs]
    result = function(*wide)
    (upstream,) = random(result.device, result.shape)
    return result, upstream, torch.autograd.grad(result, wide, upstream.double())


def expect(found, wanted):
    torch.testing.assert_close(torch.from_dlpack(found).to(wanted), wanted, rtol=1e-4, atol=1e-4)


def test_attention_with_a_bias_and_grouped_heads(where):
    q, k, v, bias = random(where, (2, 4, 7, 24), (2, 2, 19, 24), (2, 2, 19, 24), (1, 4, 7, 19))
    wanted, upstream, gradients = reference(
        lambda *qkv: F.scaled_dot_product_attention(*qkv, bias.double(), enable_gqa=True), q, k, v
    )
    options = {"bias": bias, "log_sum_exp": q.new_empty(2, 4, 7)}
    expect(out := K.attention(q, k, v, **options), wanted)
    for pair in zip(
        K.attention_backward(q, k, v, out, upstream, **options), gradients, strict=True
    ):
        expect(*pair)


def test_a_convolution(where):
    x, w = random(where, (2, 6, 11, 9), (4, 3, 3, 2))
    options = {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2), "groups": 2}
    wanted, upstream, (to_x, to_w) = reference(lambda x, w: F.conv2d(x, w, **options), x, w)
    expect(K.convolve(x, w, **options), wanted)
    expect(K.convolve_input_gradient(upstream, w, torch.empty_like(x), **options), to_x)
    expect(K.convolve_weight_gradient(x, upstream, torch.empty_like(w), **options), to_w)


@pytest.mark.parametrize("pooling", ["max", "mean"])
def test_pooling(where, pooling):
    (x,) = random(where, (2, 3, 11, 9))
    theirs = F.max_pool2d if pooling == "max" else F.avg_pool2d
    options = {"window": 3, "stride": 2, "padding": 1, "counts_padding": pooling == "mean"}
    wanted, upstream, (gradient,) = reference(lambda x: theirs(x, 3, 2, 1), x)
    expect(K.pool(x, pooling, **options), wanted)
    expect(K.pool_backward(x, upstream, pooling, **options), gradient)


@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
def test_interpolation(where, method):
    (x,) = random(where, (1, 2, 5, 9))
    mode = method if method == "nearest" else "bi" + method
    wanted, upstream, (gradient,) = reference(lambda x: F.interpolate(x, (8, 4), mode=mode), x)
    expect(K.interpolate(x, torch.empty_like(upstream), method=method), wanted)
    expect(K.interpolate_backward(upstream, torch.empty_like(x), method=method), gradient)


def test_layer_norm(where):
    x, weight = random(where, (5, 37), (37,))
    wanted, upstream, (to_x, to_weight) = reference(
        lambda x, w: F.layer_norm(x, [37], w), x, weight
    )
    expect(K.layer_norm(x, weight=weight), wanted)
    found = torch.empty_like(weight)
    expect(K.layer_norm_backward(x, upstream, weight=weight, weight_gradient=found), to_x)
    expect(found, to_weight)


def test_cross_entropy(where):
    (logits,) = random(where, (4, 37))
    targets, found = torch.tensor([3, -100, 36, 0], device=where), torch.empty_like(logits)
    wide = logits.double().requires_grad_()
    wanted = F.cross_entropy(wide, targets, reduction="none", label_smoothing=0.1)
    expect(K.cross_entropy(logits, targets, label_smoothing=0.1, gradient=found), wanted)
    expect(found, *torch.autograd.grad(wanted.sum(), wide))


def test_a_real_fft(where):
    (x,) = random(where, (3, 6, 11))
    expect(K.rfft(x, dimensions=2), torch.view_as_real(torch.fft.rfft2(x.double())))
