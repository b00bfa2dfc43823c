import json
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cubist as cb

pytest.importorskip("huggingface_hub")
safetensors_numpy = pytest.importorskip("safetensors.numpy")
pytest.importorskip("tokenizers", minversion="1.0")

SCRIPT = Path(__file__).resolve().parents[2] / "examples/chat/chat.py"
chat = runpy.run_path(str(SCRIPT))

WIDTH, HEADS, KV_HEADS, HEAD_SIZE, HIDDEN, LAYERS = 64, 4, 2, 16, 96, 2
# The byte-level alphabet, in which a byte that is not printable stands as a later character.
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
OTHERS = [byte for byte in range(256) if byte not in PRINTABLE]
BYTES = [chr(byte if byte in PRINTABLE else 256 + OTHERS.index(byte)) for byte in range(256)]
START, END, VOCABULARY = 256, 257, 258
TEMPLATE = (
    "{% for message in messages %}"
    "{% if loop.first %}{{ '<|im_start|>system\nBe brief.<|im_end|>\n' }}{% endif %}"
    "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


def random_weights():
    random = np.random.default_rng(5)
    shapes = {"model.embed_tokens": (VOCABULARY, WIDTH), "lm_head": (VOCABULARY, WIDTH)}
    shapes["model.norm"] = (WIDTH,)
    for layer in (f"model.layers.{n}" for n in range(LAYERS)):
        shapes |= {
            f"{layer}.input_layernorm": (WIDTH,),
            f"{layer}.self_attn.q_proj": (HEADS * HEAD_SIZE, WIDTH),
            f"{layer}.self_attn.k_proj": (KV_HEADS * HEAD_SIZE, WIDTH),
            f"{layer}.self_attn.v_proj": (KV_HEADS * HEAD_SIZE, WIDTH),
            f"{layer}.self_attn.o_proj": (WIDTH, HEADS * HEAD_SIZE),
            f"{layer}.post_attention_layernorm": (WIDTH,),
            f"{layer}.mlp.gate_proj": (HIDDEN, WIDTH),
            f"{layer}.mlp.up_proj": (HIDDEN, WIDTH),
            f"{layer}.mlp.down_proj": (WIDTH, HIDDEN),
        }
    return {
        name: np.float16(random.normal(len(shape) == 1, shape[-1] ** -0.5, shape))
        for name, shape in shapes.items()
    }


def weights_that_answer(text):
    """The layers add nothing, and the head maps each byte to its successor."""
    weights = {name: np.full_like(x, x.ndim == 1) for name, x in random_weights().items()}
    chain = [*b"\n", *text.encode(), END]
    for k in range(len(chain) - 1):
        weights["model.embed_tokens"][chain[k], k] = 1
        weights["lm_head"][chain[k + 1], k] = 4
    return weights


def write_model(folder, weights, template=TEMPLATE, **changes):
    names = list(weights)
    shards = {"first.safetensors": names[::2], "second.safetensors": names[1::2]}
    for file, part in shards.items():
        safetensors_numpy.save_file({f"{x}.weight": weights[x] for x in part}, folder / file)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    files = {
        "model.safetensors.index.json": {
            "weight_map": {f"{x}.weight": file for file, part in shards.items() for x in part}
        },
        "config.json": {
            "model_type": "llama",
            "hidden_size": WIDTH,
            "num_attention_heads": HEADS,
            "num_key_value_heads": KV_HEADS,
            "num_hidden_layers": LAYERS,
            "rms_norm_eps": 1e-5,
            "rope_parameters": {"rope_type": "default", "rope_theta": 500},
            **changes,
        },
        "tokenizer_config.json": {"chat_template": template},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [
                {"id": START, "content": "<|im_start|>", "special": True, **flags},
                {"id": END, "content": "<|im_end|>", "special": True, **flags},
            ],
            "pre_tokenizer": byte_level,
            "decoder": byte_level,
            "model": {"type": "BPE", "vocab": {x: n for n, x in enumerate(BYTES)}, "merges": []},
        },
    }
    for file, content in files.items():
        (folder / file).write_text(json.dumps(content))
    return str(folder)


def reference_logits(weights, tokens):
    count = len(tokens)
    angles = np.arange(count)[:, None] * 500.0 ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[name]

    def heads(x, name):
        x = (x @ weights[name].T).reshape(count, -1, HEAD_SIZE).swapaxes(0, 1)
        return x.repeat(HEADS // len(x), 0)

    def rotate(x):
        low, high = np.split(x, 2, -1)
        turned = (low + 1j * high) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], -1)

    x = weights["model.embed_tokens"][tokens].astype(float)
    for layer in (f"model.layers.{n}" for n in range(LAYERS)):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(h, f"{layer}.self_attn.{name}_proj") for name in "qkv")
        powers = np.tril(np.exp(rotate(q) @ rotate(k).swapaxes(1, 2) / np.sqrt(HEAD_SIZE)))
        attended = (powers / powers.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, -1)
        x = x + attended @ weights[f"{layer}.self_attn.o_proj"].T
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (h @ weights[f"{layer}.mlp.{name}_proj"].T for name in ("gate", "up"))
        x = x + gate / (1 + np.exp(-gate)) * up @ weights[f"{layer}.mlp.down_proj"].T
    return norm(x, "model.norm") @ weights.get("lm_head", weights["model.embed_tokens"]).T


def dequantized(x, storage):
    packed = cb.kernels.QuantizedTensor.empty(x.shape, storage, block=[32], scale_type=cb.F16)
    return cb.kernels.dequantize(cb.kernels.quantize(x, packed)).numpy()


@pytest.mark.parametrize(("tied", "int4"), [(True, False), (False, True)])
def test_logits_across_a_page_boundary(untuned_cpu, tmp_path, tied, int4):
    weights = {name: x for name, x in random_weights().items() if not tied or name != "lm_head"}
    write_model(tmp_path, weights, tie_word_embeddings=tied)
    model = chat["Llama"](tmp_path, int4, context=256, seed=0, temperature=0)
    model.cache.page_table.write([[2, 0, 3, 1]])
    if int4:
        weights |= {name: dequantized(x, "u4") for name, x in weights.items() if "proj" in name}
        weights["lm_head"] = dequantized(weights["lm_head"], "i8")

    # The first turn's steps cross a boundary, and so does the second turn's prefill.
    tokens = []
    for turn in np.random.default_rng(1).integers(VOCABULARY, size=(2, 63)):
        model.prefill([*tokens[-1:], *turn])
        tokens += list(turn)
        for _ in range(4):
            token, logits = model.next_token(), model.logits.numpy()[0]
            np.testing.assert_allclose(logits, reference_logits(weights, tokens)[-1], atol=0.01)
            assert token == logits.argmax()
            tokens.append(token)


@pytest.fixture
def run_main(monkeypatch):
    def run(folder, *arguments):
        monkeypatch.setenv("CUBIST_TUNE", "off")
        monkeypatch.setattr(sys, "argv", ["chat", "--device=cpu", "--model", folder, *arguments])
        runpy.run_path(str(SCRIPT), run_name="__main__")

    return run


def test_a_conversation_streams_whole_characters_until_ctrl_c(tmp_path, monkeypatch):
    monkeypatch.setenv("CUBIST_TUNE", "off")
    monkeypatch.setenv("PYTHONUTF8", "1")
    folder = write_model(tmp_path, weights_that_answer("Hé€😀"))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, SCRIPT, "--device=cpu", "--model", folder]
    # A test run in the background ignores SIGINT, and so would its children.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        signal.signal(signal.SIGINT, previous)
        assert process.stderr.readline().startswith("Loading")
        for prompt in ("Hello", "Again"):
            print(prompt, file=process.stdin, flush=True)
            assert process.stdout.readline() == "Hé€😀\n"
            while not (line := process.stderr.readline()).startswith("["):
                assert line
            assert line.startswith("[11 tokens, ")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert not process.stderr.read().strip()


def test_a_full_context_ends_the_answer(run_main, tmp_path, capsys):
    # With a token for each byte or marker, the system's turn has 19, the user's 10, and the cue 11.
    with pytest.raises(SystemExit, match="the context of 42 tokens is full"):
        run_main(write_model(tmp_path, weights_that_answer("abcdef")), "Hi", "--context=42")
    assert capsys.readouterr().out == "abc"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gpt2"}, "model_type 'gpt2'"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "rope_type 'llama3'"),
        ({"rope_scaling": {"type": "linear"}}, "rope_type 'linear'"),
        ({"template": "[INST] {{ messages[0].content }} [/INST]"}, "no plain ChatML template"),
    ],
)
def test_what_is_not_implemented_is_refused(run_main, tmp_path, changes, message):
    with pytest.raises(SystemExit, match=message):
        run_main(write_model(tmp_path, random_weights(), **changes))


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "second.safetensors"])
def test_a_missing_file_is_named(run_main, tmp_path, file):
    folder = write_model(tmp_path, random_weights())
    (tmp_path / file).unlink()
    with pytest.raises(SystemExit, match=f"No such file.*{file}"):
        run_main(folder)
