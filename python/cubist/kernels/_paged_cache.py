"""The keys and values of one sequence, for a decoder's attention."""

from typing import TYPE_CHECKING, Any

from cubist._lang import cooperation, math
from cubist._lang.division import cdiv
from cubist._lang.memory import Slice
from cubist._lang.values import F16, F32, I32, Float
from cubist._lang.views import Tensor
from cubist._native import cover
from cubist._runtime.buffer import Buffer, empty, upload, zeros
from cubist._runtime.forms import Comptime
from cubist._runtime.grid import Grid
from cubist._runtime.kernel import kernel
from cubist.errors import ArgumentError
from cubist.kernels._attention import AttentionOptions, attention

if TYPE_CHECKING:
    from typing_extensions import Unpack


@kernel
def advance_length(length: Slice[I32], tokens: I32) -> None:
    length[0] += tokens


@kernel
def rotate_and_append(
    qkv: Tensor[Float],
    pages: Tensor[Float],
    page_size: Comptime[int],
    page_table: Slice[I32],
    length: Slice[I32],
    frequencies: Slice[F32] | None,
) -> None:
    i, head = cooperation.absolute_pos_x(), cooperation.absolute_pos_y()
    token = cooperation.absolute_pos_z()
    tokens, heads, head_size = qkv.shape
    j = i + head_size // 2
    if j >= head_size or head >= heads or token >= tokens:
        return
    position = length[0] - tokens + token
    assert position >= 0, "a PagedCache must `advance` by the tokens that it attends to"
    low, high = F32(qkv[token, head, i]), F32(qkv[token, head, j])
    if frequencies is not None and head < heads - pages.shape[1] // 2:
        sin, cos = math.sincos(position * frequencies[i])
        low, high = low * cos - high * sin, high * cos + low * sin
    cached_head = head - (heads - pages.shape[1])
    if cached_head < 0:
        qkv[token, head, i], qkv[token, head, j] = low, high
    elif position // page_size < page_table.size():  # past that, `attention` fails
        page, slot = page_table[position // page_size], position % page_size
        pages[page, cached_head, slot, i], pages[page, cached_head, slot, j] = low, high


class PagedCache:
    """A KV cache on the current device. Its `length` and its `page_table` are buffers, so one graph
    serves every position, and writing a shorter length forgets the later tokens."""

    def __init__(
        self,
        layers: int,
        kv_heads: int,
        head_size: int,
        capacity: int,
        *,
        rope_theta: float | None = None,
        dtype: Any = F16,
        page_size: int = 64,
    ) -> None:
        """With `rope_theta`, feature `i` is rotated with `i + head_size / 2`, as in Llama."""
        if min(layers, kv_heads, head_size, capacity, page_size) < 1 or head_size % 2 != 0:
            raise ArgumentError("a PagedCache needs positive sizes, and an even head size")
        count = cdiv(capacity, page_size)
        self.pages = [
            zeros((count, 2 * kv_heads, page_size, head_size), dtype) for _ in range(layers)
        ]
        """For each layer: `{page, key heads and then value heads, slot, feature}`."""
        self.page_table = upload([range(count)], dtype=I32)
        self.length = zeros(1, I32)
        self._frequencies = None
        if rope_theta is not None:
            powers = [rope_theta ** (-k / head_size) for k in range(0, head_size, 2)]
            self._frequencies = upload(powers, dtype=F32)

    def advance(self, tokens: int) -> None:
        """Makes room for so many tokens, before any layer attends to them."""
        advance_length[Grid()](self.length, tokens)

    def attend(self, layer: int, qkv: Buffer, **options: "Unpack[AttentionOptions]") -> Buffer:
        """Caches the latest tokens, and gives their causal attention as `{tokens, features}`.

        Each row of `qkv` has a token's query heads, key heads and value heads. RoPE changes it.
        """
        pages = self.pages[layer]
        _, cached_heads, page_size, head_size = pages.shape
        if not isinstance(qkv, Buffer):
            raise TypeError(f"`qkv` needs a Buffer, but was given {type(qkv).__name__}")
        if qkv.ndim != 2 or qkv.shape[1] % head_size or qkv.shape[1] <= cached_heads * head_size:
            raise ArgumentError(
                f"`qkv` needs rows of queries and {cached_heads} more heads of {head_size}, "
                f"but has the shape {qkv.shape}"
            )
        tokens, heads = len(qkv), qkv.shape[1] // head_size - cached_heads
        qkv = qkv.reshape(tokens, heads + cached_heads, head_size)
        rotate_and_append[cover(head_size // 2, heads + cached_heads, tokens)](
            qkv, pages, page_size, self.page_table, self.length, self._frequencies
        )
        out = empty((tokens, heads, head_size), qkv.dtype, qkv._stream())
        options.setdefault("causal", True)
        options["key_lengths"], options["page_table"] = self.length, self.page_table
        attention(
            qkv[:, :heads].permute([1, 0, 2])[None],
            pages[:, : cached_heads // 2],
            pages[:, cached_heads // 2 :],
            out.permute([1, 0, 2])[None],
            **options,
        )
        return out.reshape(tokens, heads * head_size)
