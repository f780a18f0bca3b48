"""A checkpoint of SmolLM2's layout with a few random weights, so that set-up and the engine run without a hub."""

import json
from pathlib import Path

import numpy as np
import pytest

from reflexion_agent.small.catalog import CHECKPOINTS
from reflexion_agent.small.convert import convert

WIDTH = 64
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message['role'] }}\n{{ message['content'] }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def byte_alphabet() -> list[str]:
    """GPT-2's printable stand-in for each byte."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    return [chr(code) for code in [*printable, *range(256, 512 - len(printable))]]


def write_weights(path: Path, vocabulary: int, part: slice = slice(None)) -> None:
    shapes = {"model.embed_tokens": (vocabulary, WIDTH), "model.norm": (WIDTH,)}
    shapes |= {f"model.layers.0.{name}_layernorm": (WIDTH,) for name in ("input", "post_attention")}
    shapes |= {f"model.layers.0.self_attn.{name}_proj": (WIDTH, WIDTH) for name in "qkvo"}
    shapes |= {f"model.layers.0.mlp.{name}_proj": (WIDTH, WIDTH) for name in ("gate", "up", "down")}
    random, header, body = np.random.default_rng(0), {}, b""
    for name, shape in list(shapes.items())[part]:
        data = (random.normal(0, 0.1, shape).astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": [len(body), len(body + data)]}
        body += data
    encoded = json.dumps(header).encode()
    path.write_bytes(len(encoded).to_bytes(8, "little") + encoded + body)


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory) -> dict[str, Path]:
    folder = tmp_path_factory.mktemp("checkpoint")
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*special, *byte_alphabet(), "th"]
    documents = {
        "config.json": {
            "num_hidden_layers": 1,
            "max_position_embeddings": 8192,
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "rms_norm_eps": 1e-5,
            "rope_theta": 10000,
            "bos_token_id": 1,
            "eos_token_id": 2,
        },
        "tokenizer.json": {
            "model": {"vocab": {token: index for index, token in enumerate(tokens)}, "merges": ["t h"]},
            "added_tokens": [{"id": tokens.index(token), "content": token, "special": True} for token in special],
        },
        "tokenizer_config.json": {"chat_template": TEMPLATE},
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    write_weights(folder / "model.safetensors", len(tokens))
    for number in (1, 2):
        write_weights(folder / f"model-0000{number}-of-00002.safetensors", len(tokens), slice(number - 1, None, 2))
    return {path.name: path for path in folder.iterdir()}


@pytest.fixture(scope="session")
def tiny_gguf(checkpoint, tmp_path_factory) -> Path:
    target = tmp_path_factory.mktemp("gguf") / "tiny.gguf"
    convert(CHECKPOINTS["HuggingFaceTB/SmolLM2-135M-Instruct"], checkpoint, target, lambda done, total: None)
    return target
