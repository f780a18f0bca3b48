"""Converting a SmolLM's safetensors weights to GGUF, a few rows at a time so that memory stays small."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from numpy.typing import NDArray

from reflexion_agent.small.catalog import Checkpoint

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class _Tensor:
    """Where a bfloat16 tensor lies in a safetensors file."""

    file: Path
    name: str
    shape: tuple[int, ...]
    offset: int


def convert(
    checkpoint: Checkpoint, files: Mapping[str, Path], target: Path, on_progress: Callable[[int, int], None]
) -> None:
    """Write the checkpoint, given as its files by name, to `target`, reporting the tensors done and their total."""
    config = _read_json(files["config.json"])
    tensors = [tensor for shard in checkpoint.shards for tensor in _tensors_in(files[shard])]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(target, checkpoint.architecture)
    try:
        _describe_network(writer, config)
        _describe_tokenizer(writer, checkpoint, files, config)
        for tensor in tensors:
            precision = _precision(tensor, checkpoint)
            block, block_bytes = gguf.GGML_QUANT_SIZES[precision]
            name = f"{names[tensor.name.removesuffix('.weight')]}.weight"
            size = math.prod(tensor.shape) // block * block_bytes
            writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, raw_dtype=precision)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, tensor in enumerate(tensors, start=1):
            values = _in_engine_order(tensor, _read(tensor), config)
            writer.write_tensor_data(_quantized(values, _precision(tensor, checkpoint)))
            on_progress(done, len(tensors))
    finally:
        writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _tensors_in(weights: Path) -> list[_Tensor]:
    with weights.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(min(header_size, weights.stat().st_size)))
    header.pop("__metadata__", None)
    if any(entry["dtype"] != "BF16" for entry in header.values()):
        raise ValueError("the weights are not bfloat16")
    start = 8 + header_size
    return [
        _Tensor(weights, name, tuple(entry["shape"]), start + entry["data_offsets"][0])
        for name, entry in header.items()
    ]


def _read(tensor: _Tensor) -> NDArray[np.uint16]:
    # Not a memory map, whose pages would all count towards the process's size.
    values = np.fromfile(tensor.file, dtype="<u2", count=math.prod(tensor.shape), offset=tensor.offset)
    return values.reshape(tensor.shape)


def _precision(tensor: _Tensor, checkpoint: Checkpoint) -> Precision:
    if len(tensor.shape) == 1:
        return Precision.F32
    # The embeddings also score each next token, where rounding does the most harm.
    return Precision.Q8_0 if "embed_tokens" in tensor.name else Precision[checkpoint.precision]


def _in_engine_order(tensor: _Tensor, values: NDArray[np.uint16], config: dict[str, Any]) -> NDArray[np.uint16]:
    """Transformers rotates the two halves of each attention head together; llama.cpp rotates adjacent rows."""
    if not tensor.name.endswith(("q_proj.weight", "k_proj.weight")):
        return values
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    return values.reshape(-1, 2, half_head, values.shape[1]).swapaxes(1, 2).reshape(values.shape)


def _quantized(bfloat16: NDArray[np.uint16], precision: Precision) -> NDArray[Any]:
    parts = []
    for start in range(0, len(bfloat16), _ROWS_AT_ONCE):
        # A bfloat16 is the top half of a float32.
        rows = (bfloat16[start : start + _ROWS_AT_ONCE].astype(np.uint32) << 16).view(np.float32)
        parts.append(gguf.quantize(rows, precision))
    return np.concatenate(parts)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, checkpoint: Checkpoint, files: Mapping[str, Path], config: dict[str, Any]
) -> None:
    tokenizer = _read_json(files["tokenizer.json"])
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    kinds = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(checkpoint.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(each, gguf.TokenType.NORMAL) for each in tokens])
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(checkpoint.chat_template or _read_json(files["tokenizer_config.json"])["chat_template"])
