"""Talks with a small Llama model, on any device and without PyTorch.

python chat.py                                   # a conversation, one line for each turn
python chat.py --int4 "Why is the sky blue?"     # one answer
"""

import argparse
import json
import re
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
import tokenizers

import cubist as cb
from cubist import kernels

PREFILL_CHUNK = 256
IMPLEMENTED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_type": "default",
}
CHATML = "'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>'"


def folder_of(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    files = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors*"]
    return Path(huggingface_hub.snapshot_download(model, allow_patterns=files))


def read_config(folder: Path) -> Any:
    config = json.loads((folder / "config.json").read_bytes())
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    config |= {"rope_type": rope.get("type", "default")} | rope
    for key, known in IMPLEMENTED.items():
        if (given := config.get(key, known)) != known:
            raise ValueError(f"the model has the {key} {given!r}; only {known!r} is implemented")
    return config


def read_system_turn(folder: Path) -> str:
    """What the chat template puts before the first message."""
    if (folder / "chat_template.jinja").exists():
        template = (folder / "chat_template.jinja").read_text("utf-8")
    else:
        template = json.loads((folder / "tokenizer_config.json").read_bytes()).get("chat_template")
    template = str(template).replace("\\n", "\n")
    if CHATML not in template or "bos_token" in template:
        raise ValueError("the model has no plain ChatML template; no other is implemented")
    return "".join(re.findall(r"<\|im_start\|>system\n[^{'].*?<\|im_end\|>\n", template)[:1])


def swiglu(gate: cb.F32, up: cb.F32) -> Any:
    return gate / (1 + cb.exp(-gate)) * up


def add_linear(residual: cb.Buffer, x: cb.Buffer, weights: Any) -> Any:
    return kernels.matmul(x, weights, dtype=cb.F32, epilogue=lambda y, _, i, j: y + residual[i, j])


class Llama:
    """A model and one conversation's cache. Operands are F16, and the residual stream is F32."""

    def __init__(self, folder: Path, int4: bool, context: int, seed: int, **sampling: Any) -> None:
        config = read_config(folder)
        tensors = cb.load_safetensors(folder)

        def take(name: str) -> cb.Buffer:
            if f"{name}.weight" not in tensors:
                raise ValueError(f"the model lacks the tensor {name}.weight")
            return kernels.cast(tensors.pop(f"{name}.weight"), cb.F16)

        def operand(matrix: cb.Buffer, storage: str) -> Any:
            if not int4:
                return kernels.contiguous(matrix.T)
            packed = kernels.QuantizedTensor.of(matrix, storage, block=[32], scale_type=cb.F16)
            return packed.transposed()

        def projection(block: str, *names: str) -> Any:
            return operand(kernels.concatenate(take(f"{block}.{x}_proj") for x in names), "u4")

        self.layers = [
            {
                "attention_norm": take(f"{layer}.input_layernorm"),
                "qkv": projection(f"{layer}.self_attn", "q", "k", "v"),
                "output": projection(f"{layer}.self_attn", "o"),
                "mlp_norm": take(f"{layer}.post_attention_layernorm"),
                "gate_and_up": projection(f"{layer}.mlp", "gate", "up"),
                "down": projection(f"{layer}.mlp", "down"),
            }
            for layer in (f"model.layers.{n}" for n in range(config["num_hidden_layers"]))
        ]
        self.embedding, final_norm = take("model.embed_tokens"), take("model.norm")
        is_tied = config.get("tie_word_embeddings")
        # The logits suffer most from rounding, so their weights keep 8 bits.
        head = operand(self.embedding if is_tied else take("lm_head"), "i8")

        self.epsilon = config.get("rms_norm_eps", 1e-6)
        self.room = self.context = min(context, config.get("max_position_embeddings", context))
        self.cache = kernels.PagedCache(
            layers=len(self.layers),
            kv_heads=config.get("num_key_value_heads") or config["num_attention_heads"],
            head_size=config.get("head_dim") or len(final_norm) // config["num_attention_heads"],
            capacity=self.context,
            rope_theta=config.get("rope_theta", 10000),
        )
        self.token, self.logits = cb.zeros(1, cb.I32), cb.empty((1, head.shape[1]), cb.F32)
        random = kernels.DeviceRandomSource(kernels.RandomSource(seed))

        def decode() -> None:
            kernels.matmul(self.norm(self.forward(self.token), final_norm), head, self.logits)
            kernels.sample(random, self.logits, self.token, **sampling)

        # The length and the token are read on the device, so one graph serves every position.
        self.step = cb.Graph.capture(self.token.device, decode)

    def norm(self, x: cb.Buffer, weight: cb.Buffer) -> Any:
        return kernels.rms_norm(x, dtype=cb.F16, weight=weight, epsilon=self.epsilon)

    def forward(self, tokens: cb.Buffer) -> cb.Buffer:
        """Appends the tokens to the cache, and gives their last hidden states."""
        self.cache.advance(len(tokens))
        x = kernels.cast(kernels.gather(self.embedding, tokens[:, None]), cb.F32)
        for n, layer in enumerate(self.layers):
            qkv = kernels.matmul(self.norm(x, layer["attention_norm"]), layer["qkv"])
            x = add_linear(x, self.cache.attend(n, qkv), layer["output"])
            normed = self.norm(x, layer["mlp_norm"])
            both = kernels.matmul(normed, layer["gate_and_up"], dtype=cb.F32).reshape(len(x), 2, -1)
            hidden = kernels.map(swiglu, both[:, 0], both[:, 1], dtype=cb.F16)
            x = add_linear(x, hidden, layer["down"])
        return x

    def reserve(self, tokens: int) -> None:
        if tokens > self.room:
            raise ValueError(f"the context of {self.context} tokens is full (see --context)")
        self.room -= tokens

    def prefill(self, tokens: list[int]) -> None:
        """The last token is left as the input of the next step, which alone computes logits."""
        self.reserve(len(tokens) - 1)
        for start in range(0, len(tokens) - 1, PREFILL_CHUNK):
            self.forward(cb.upload(tokens[:-1][start : start + PREFILL_CHUNK], dtype=cb.I32))
        self.token.write(tokens[-1:])
        self.token.device.sync()

    def next_token(self) -> Any:
        self.reserve(1)
        self.step.replay()
        return self.token.item()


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
        yield input("> " if sys.stdin.isatty() else "").strip()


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

    folder = folder_of(options.pop("model"))
    system_turn = read_system_turn(folder)
    tokenizer = tokenizers.Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
    prompts = [prompt] if prompt else filter(None, read_prompts())
    with cb.Device(options.pop("device")) as device:
        print(f"Loading the model on {device.properties().description}", file=sys.stderr)
        converse(Llama(folder, **options), tokenizer.compile(), system_turn, prompts, most)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, cb.Error) as error:
        sys.exit(f"\nchat: {error}")
    except (EOFError, KeyboardInterrupt) as end:
        print(file=sys.stderr)
        sys.exit(0 if isinstance(end, EOFError) else 130)
