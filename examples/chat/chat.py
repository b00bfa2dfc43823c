"""Talks with a small Llama model, on any device and without PyTorch.

python chat.py                                   # a conversation, one line for each turn
python chat.py --int4 "Why is the sky blue?"     # one answer
"""

import argparse
import itertools
import json
import re
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import safetensors
import tokenizers

import cubist as cb
from cubist import kernels

PAGE_SIZE = 64
PREFILL_CHUNK = 256
FLOAT_TYPES = {"F32": cb.F32, "F16": cb.F16, "BF16": cb.BF16}
IMPLEMENTED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_type": "default",
}
CHATML = "'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>'"


class ChatError(Exception):
    """A problem that the user can fix."""


class Checkpoint:
    """A model's files, from a folder or from the Hugging Face hub."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.config = self.read_json("config.json")
        rope = self.config.get("rope_scaling") or self.config.get("rope_parameters") or {}
        self.config |= {"rope_type": rope.get("type", "default")} | rope
        for key, known in IMPLEMENTED.items():
            if (given := self.config.get(key, known)) != known:
                raise ChatError(f"{name} has the {key} {given!r}; only {known!r} is implemented")

    def find(self, file: str) -> Path | None:
        if Path(self.name).is_dir():
            return path if (path := Path(self.name, file)).is_file() else None
        try:
            return Path(huggingface_hub.hf_hub_download(self.name, file))
        except huggingface_hub.errors.EntryNotFoundError:
            return None
        except (OSError, ValueError) as error:
            raise ChatError(f"{self.name} is no folder, and the hub says: {error}") from None

    def read(self, file: str) -> bytes:
        if path := self.find(file):
            return path.read_bytes()
        raise ChatError(f"cannot find {file} in {self.name}")

    def read_json(self, file: str) -> Any:
        return json.loads(self.read(file))

    def system_turn(self) -> str:
        """What the chat template puts before the first message."""
        if path := self.find("chat_template.jinja"):
            template = path.read_text("utf-8")
        else:
            template = str(self.read_json("tokenizer_config.json").get("chat_template"))
        template = template.replace("\\n", "\n")
        if CHATML not in template or "bos_token" in template:
            raise ChatError(f"{self.name} has no plain ChatML template; no other is implemented")
        return "".join(re.findall(r"<\|im_start\|>system\n[^{'].*?<\|im_end\|>\n", template)[:1])

    def upload_tensors(self) -> dict[str, cb.Buffer]:
        files = {"model.safetensors"}
        if index := self.find("model.safetensors.index.json"):
            files = set(json.loads(index.read_bytes())["weight_map"].values())
        tensors = {}
        for file in files:
            for name, tensor in safetensors.deserialize(self.read(file)):
                if tensor["dtype"] not in FLOAT_TYPES:
                    raise ChatError(f"{name} is {tensor['dtype']}; only floats are implemented")
                raw = cb.upload(np.frombuffer(tensor["data"], np.uint8))
                values = raw.reinterpreted(FLOAT_TYPES[tensor["dtype"]]).reshape(tensor["shape"])
                tensors[name] = kernels.cast(values, cb.F16)
        return tensors


@cb.kernel
def rotate_and_append(
    qkv: cb.Tensor[cb.F16],  # token, head, feature
    cache: cb.Tensor[cb.F16],  # page, key heads and then value heads, slot, feature
    page_table: cb.Slice[cb.I32],
    length: cb.Slice[cb.I32],
    frequencies: cb.Slice[cb.F32],
) -> None:
    """Applies RoPE to the queries in place and to the keys, and caches the keys and the values."""
    i, head, token = cb.absolute_pos_x(), cb.absolute_pos_y(), cb.absolute_pos_z()
    tokens, heads, head_size = qkv.shape
    j = i + head_size // 2
    if j >= head_size or head >= heads or token >= tokens:
        return
    position = length[0] - tokens + token
    low, high = cb.F32(qkv[token, head, i]), cb.F32(qkv[token, head, j])
    if head < heads - cache.shape[1] // 2:
        sin, cos = cb.sincos(position * frequencies[i])
        low, high = low * cos - high * sin, high * cos + low * sin
    cached_head = head - (heads - cache.shape[1])
    if cached_head < 0:
        qkv[token, head, i], qkv[token, head, j] = low, high
    else:
        page, slot = page_table[position // PAGE_SIZE], position % PAGE_SIZE
        cache[page, cached_head, slot, i], cache[page, cached_head, slot, j] = low, high


def swiglu(gate: cb.F32, up: cb.F32) -> Any:
    return gate / (1 + cb.exp(-gate)) * up


@cb.kernel
def advance(length: cb.Slice[cb.I32], tokens: cb.I32) -> None:
    length[0] += tokens


def linear_weights(parts: list[cb.Buffer], storage: str | None) -> Any:
    """The right operand of one product that applies all these `{outputs, inputs}` matrices."""
    stacked = cb.empty((sum(map(len, parts)), parts[0].shape[1]), cb.F16)
    for part, end in zip(parts, itertools.accumulate(map(len, parts)), strict=True):
        kernels.copy(part, stacked[end - len(part) : end])
    if storage is None:
        return kernels.contiguous(stacked.T)
    packed = kernels.QuantizedTensor.empty(stacked.shape, storage, block=[32], scale_type=cb.F16)
    return kernels.quantize(stacked, packed).transposed()


def linear(x: cb.Buffer, weights: Any, dtype: Any, **options: Any) -> Any:
    return kernels.matmul(x, weights, cb.empty((len(x), weights.shape[1]), dtype), **options)


def add_linear(residual: cb.Buffer, x: cb.Buffer, weights: Any) -> Any:
    return linear(x, weights, cb.F32, epilogue=lambda y, _, row, column: y + residual[row, column])


class Llama:
    """A model and one conversation's cache. Operands are F16, and the residual stream is F32."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: cb.Device,
        *,
        int4: bool = False,
        context: int = 2048,
        seed: int = 0,
        temperature: float = 0,
        top_p: float = 1,
    ) -> None:
        config = checkpoint.config
        self.epsilon = config.get("rms_norm_eps", 1e-6)
        self.heads = config["num_attention_heads"]
        self.kv_heads = config.get("num_key_value_heads") or self.heads
        self.head_size = config.get("head_dim") or config["hidden_size"] // self.heads
        self.room = self.context = min(context, config.get("max_position_embeddings", context))
        exponents = np.arange(0, self.head_size, 2) / self.head_size
        self.frequencies = cb.upload(np.float32(config.get("rope_theta", 10000) ** -exponents))

        tensors = checkpoint.upload_tensors()

        def take(name: str) -> cb.Buffer:
            if f"{name}.weight" not in tensors:
                raise ChatError(f"{checkpoint.name} lacks the tensor {name}.weight")
            return tensors.pop(f"{name}.weight")

        def projection(block: str, *names: str) -> Any:
            return linear_weights(
                [take(f"{block}.{x}_proj") for x in names], "u4" if int4 else None
            )

        # A server would hand out pages as its conversations grow. Any order serves.
        pages = -(-self.context // PAGE_SIZE)
        self.page_table = cb.upload(np.arange(pages, dtype=np.int32)[None, ::-1])
        self.layers = [
            {
                "attention_norm": take(f"{layer}.input_layernorm"),
                "qkv": projection(f"{layer}.self_attn", "q", "k", "v"),
                "output": projection(f"{layer}.self_attn", "o"),
                "mlp_norm": take(f"{layer}.post_attention_layernorm"),
                "gate_and_up": projection(f"{layer}.mlp", "gate", "up"),
                "down": projection(f"{layer}.mlp", "down"),
                "cache": cb.zeros((pages, 2 * self.kv_heads, PAGE_SIZE, self.head_size), cb.F16),
            }
            for layer in (f"model.layers.{n}" for n in range(config["num_hidden_layers"]))
        ]
        self.embedding, self.final_norm = take("model.embed_tokens"), take("model.norm")
        head = self.embedding if config.get("tie_word_embeddings") else take("lm_head")
        # The logits suffer most from rounding, so their weights keep 8 bits.
        self.head = linear_weights([head], "i8" if int4 else None)

        self.length, self.token = cb.zeros(1, cb.I32), cb.zeros(1, cb.I32)
        self.logits = cb.empty((1, len(head)), cb.F32)
        random = kernels.DeviceRandomSource(kernels.RandomSource(seed))

        def decode() -> None:
            kernels.matmul(
                self.norm(self.forward(self.token), self.final_norm), self.head, self.logits
            )
            kernels.sample(random, self.logits, self.token, temperature=temperature, top_p=top_p)

        # The length and the token are read on the device, so one graph serves every position.
        self.step = cb.Graph.capture(device, decode)

    def norm(self, x: cb.Buffer, weight: cb.Buffer) -> Any:
        return kernels.rms_norm(x, cb.empty(x.shape, cb.F16), weight=weight, epsilon=self.epsilon)

    def attend(self, qkv: cb.Buffer, cache: cb.Buffer) -> cb.Buffer:
        qkv = qkv.reshape(len(qkv), -1, self.head_size)
        pairs = cb.cover(self.head_size // 2, qkv.shape[1], len(qkv))
        rotate_and_append[pairs](qkv, cache, self.page_table, self.length, self.frequencies)
        out = cb.empty((len(qkv), self.heads, self.head_size), cb.F16)
        kernels.attention(
            qkv[:, : self.heads].permute([1, 0, 2])[None],
            cache[:, : self.kv_heads],
            cache[:, self.kv_heads :],
            out.permute([1, 0, 2])[None],
            causal=True,
            key_lengths=self.length,
            page_table=self.page_table,
        )
        return out.reshape(len(qkv), -1)

    def forward(self, tokens: cb.Buffer) -> cb.Buffer:
        """Appends the tokens to the cache, and gives their last hidden states."""
        advance[cb.Grid()](self.length, len(tokens))
        x = kernels.cast(kernels.gather(self.embedding, tokens[:, None]), cb.F32)
        for layer in self.layers:
            qkv = linear(self.norm(x, layer["attention_norm"]), layer["qkv"], cb.F16)
            x = add_linear(x, self.attend(qkv, layer["cache"]), layer["output"])
            gate_and_up = linear(self.norm(x, layer["mlp_norm"]), layer["gate_and_up"], cb.F32)
            halves = gate_and_up.reshape(len(x), 2, -1)
            hidden = kernels.map(swiglu, halves[:, 0], halves[:, 1], dtype=cb.F16)
            x = add_linear(x, hidden, layer["down"])
        return x

    def reserve(self, tokens: int) -> None:
        if tokens > self.room:
            raise ChatError(f"the context of {self.context} tokens is full (see --context)")
        self.room -= tokens

    def prefill(self, tokens: list[int]) -> None:
        """The last token is left as the input of the next step, which alone computes logits."""
        earlier = np.array(tokens[:-1], np.int32)
        self.reserve(len(earlier))
        for start in range(0, len(earlier), PREFILL_CHUNK):
            self.forward(cb.upload(earlier[start : start + PREFILL_CHUNK]))
        self.token.write(np.array(tokens[-1:], np.int32))
        self.token.device.sync()

    def next_token(self) -> int:
        self.reserve(1)
        self.step.replay()
        return int(self.token.numpy()[0])


def converse(model: Llama, tokenizer: Any, opening: str, prompts: Iterable[str], most: int) -> None:
    end_of_turn = tokenizer.token_to_id("<|im_end|>")
    unread: list[int] = []
    for prompt in prompts:
        turn = f"{opening}<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n"
        model.prefill([*unread, *tokenizer.encode(turn, add_special_tokens=False).ids])
        # A character may span several tokens, so the stream holds its first bytes back.
        text = tokenizer.decode_stream(skip_special_tokens=True)
        reply: list[int] = []
        start = time.perf_counter()
        while len(reply) < most and reply[-1:] != [end_of_turn]:
            reply.append(model.next_token())
            print(text.step(reply[-1]) or "", end="", flush=True)
        rate = len(reply) / (time.perf_counter() - start)
        print(flush=True)
        print(f"[{len(reply)} tokens, {rate:.1f} tokens/s]", file=sys.stderr)
        unread, opening = [x for x in reply[-1:] if x != end_of_turn], "<|im_end|>\n"


def read_prompts() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description="Talks with a small Llama model.")
    add = parser.add_argument
    add("prompt", nargs="?", help="one question; by default, each line of the standard input")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder, or a hub name")
    add("--device", default="", help="cuda, vulkan, webgpu or cpu; by default the best")
    add("--int4", action="store_true", help="quantise the weights to 4 bits")
    add("--temperature", type=float, default=0.3, help="0 takes the likeliest token (%(default)s)")
    add("--top-p", type=float, default=0.9, help="the probability to sample from (%(default)s)")
    add("--seed", type=int, default=time.time_ns(), help="makes the answers repeatable")
    add("--context", type=int, default=2048, help="tokens in the conversation (%(default)s)")
    add("--max-tokens", type=int, default=512, help="tokens in one answer (%(default)s)")
    options = vars(parser.parse_args())
    if min(options["context"], options["max_tokens"]) < 1 or options["seed"] < 0:
        parser.error("--context and --max-tokens must be positive, and --seed not negative")
    prompt, most = options.pop("prompt"), options.pop("max_tokens")

    checkpoint = Checkpoint(options.pop("model"))
    system_turn = checkpoint.system_turn()
    tokenizer = tokenizers.Tokenizer.from_str(checkpoint.read("tokenizer.json").decode()).compile()
    with cb.Device(options.pop("device")) as device:
        print(f"Loading {checkpoint.name} on {device.properties().description}", file=sys.stderr)
        model = Llama(checkpoint, device, **options)
        converse(model, tokenizer, system_turn, [prompt] if prompt else read_prompts(), most)


if __name__ == "__main__":
    try:
        main()
    except (ChatError, cb.Error, json.JSONDecodeError, safetensors.SafetensorError) as error:
        sys.exit(f"\nchat: {error}")
    except KeyboardInterrupt:
        print(file=sys.stderr)
        sys.exit(130)
