"""PyTorch's tensors, on the CPU and on a GPU if it has one."""

import pytest
from manual import run_block
from support import refused

import cubist as cb

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")
WHERE = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@cb.kernel
def scale(x: cb.Tensor[cb.Float], out: cb.Tensor[cb.Float], factor: cb.F32):
    out[cb.cube_pos(), cb.unit_pos()] = x[cb.cube_pos(), cb.unit_pos()] * factor


@pytest.fixture(scope="module")
def silu():
    return run_block("blocks/python/operator.python")["silu"]


@pytest.mark.parametrize("where", WHERE)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float64])
def test_strided_tensors_of_any_float_type(where, dtype):
    x = torch.arange(6.0, device=where).reshape(3, 2).to(dtype).T
    out = torch.zeros(2, 3, device=where)
    scale[cb.Grid(2, 3)](x, out, 2)
    assert out.tolist() == [[0, 4, 8], [2, 6, 10]]


def test_host_tensors_go_to_any_device(device):
    x = torch.nn.Parameter(torch.ones(2, 3))
    out = torch.zeros(2, 3)
    scale[cb.Grid(2, 3)](x, out, 3)
    assert (out == 3).all()


@pytest.mark.parametrize("where", WHERE)
def test_a_buffer_becomes_a_tensor_without_a_copy(where):
    buffer = cb.zeros((2, 3), torch.float32, where)
    tensor = torch.from_dlpack(buffer)
    scale[cb.Grid(2, 3)](torch.ones(2, 3, device=where), buffer, 5)
    assert (tensor == 5).all()


def test_a_tensor_whose_memory_is_not_its_values_is_refused():
    z = torch.ones(2, 3, dtype=torch.complex64)
    out = torch.zeros(2, 3)
    for x in (z.conj().imag, torch.ones(2, 3, device="meta"), torch.ones(2, 3).to_sparse()):
        with refused((TypeError, ValueError), "`x`"):
            scale[cb.Grid(2, 3)](x, out, 1)


@pytest.mark.parametrize("where", WHERE)
def test_an_operator_has_gradients_and_compiles_whole(silu, where):
    x = torch.randn(5, 7, device=where, requires_grad=True)
    torch.library.opcheck(silu, (x,))
    expected = torch.nn.functional.silu(x.T) * 2
    result = torch.compile(lambda x: silu(x.T) * 2, fullgraph=True, backend="aot_eager")(x)
    torch.testing.assert_close(result, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (result, expected)))


def test_autograd_notices_a_write_to_what_it_has_saved():
    weights, x = torch.ones(2, 3, requires_grad=True), torch.ones(2, 3)
    loss = (weights * x).sum()
    scale[cb.Grid(2, 3)](x, x, 2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_tuned_function_leaves_autograd_its_inputs():
    @cb.autotune([2], outputs=["out"])
    def double(x, out, factor):
        scale[cb.Grid(2, 3)](x, out, factor)

    x, out = torch.ones(2, 3), torch.zeros(2, 3)
    double(x, out)
    assert (x._version, out._version) == (0, 1)


def test_a_plain_launch_in_a_compiled_function():
    @torch.compile(backend="eager")
    def twice(x):
        out = torch.empty_like(x)
        scale[cb.Grid(2, 3)](x + 1, out, 2)
        return out + 1

    assert (twice(torch.ones(2, 3)) == 5).all()
    with torch.compiler.set_stance("fail_on_recompile"):
        assert (twice(torch.zeros(2, 3)) == 3).all()


@pytest.mark.parametrize("where", WHERE)
def test_repeated_launches_follow_their_scalars_and_strides(where):
    x, out = torch.arange(9.0, device=where).reshape(3, 3), torch.zeros(3, 3, device=where)
    for factor, source in enumerate(4 * [x] + 4 * [x.T] + [x]):
        version = out._version
        scale[cb.Grid(3, 3)](source, out, factor)
        assert torch.equal(out, factor * source)
        assert out._version == version + 1


@needs_gpu
def test_a_launch_follows_the_current_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        x = torch.ones(2, 3, device="cuda") * 7
        out = torch.zeros_like(x)
        scale[cb.Grid(2, 3)](x, out, 2)
        assert (out == 14).all()


@needs_gpu
def test_a_launch_on_a_buffers_tensor_is_ordered_with_the_buffers_own_work():
    buffer = cb.zeros((2, 3), cb.F32, "cuda")
    tensor, ones = torch.from_dlpack(buffer), torch.ones(2, 3, device="cuda")
    for factor in (1, 2):
        torch.cuda._sleep(10**8)
        scale[cb.Grid(2, 3)](ones, tensor, factor)
        assert (buffer.numpy() == factor).all()


@needs_gpu
def test_an_operator_in_a_cuda_graph(silu):
    x = torch.randn(1000, device="cuda")
    silu(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = silu(x)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(y, torch.nn.functional.silu(x))


@needs_gpu
def test_a_cuda_graph_keeps_no_intermediate_tensor(silu):
    def twice(x):
        return silu(silu(x + 1) * 2) + 1

    x = torch.randn(1 << 18, device="cuda")
    expected = twice(x)
    torch.cuda.synchronize()
    before = torch.cuda.memory_allocated()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = twice(x)
    assert torch.cuda.memory_allocated() - before < 2 * x.nbytes
    graph.replay()
    torch.testing.assert_close(y, expected)

    compiled = torch.compile(twice, mode="reduce-overhead", fullgraph=True)
    for _ in range(3):  # to warm up, to capture and to replay
        torch.testing.assert_close(compiled(x), expected)
