# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf", "huggingface_hub", "ml_dtypes", "numpy", "safetensors"]
# ///
"""Download SmolLM2-135M-Instruct and convert it for llama.cpp: make_model.py OUT.gguf"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import huggingface_hub
import ml_dtypes
import numpy
import safetensors

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
WEIGHTS = "model.safetensors"
# The config's name for each figure, and the writer's.
FIGURES = {
    "num_hidden_layers": "block_count",
    "hidden_size": "embedding_length",
    "intermediate_size": "feed_forward_length",
    "num_attention_heads": "head_count",
    "num_key_value_heads": "head_count_kv",
    "max_position_embeddings": "context_length",
    "rms_norm_eps": "layer_norm_rms_eps",
    "rope_theta": "rope_freq_base",
    "bos_token_id": "bos_token_id",
    "eos_token_id": "eos_token_id",
}


def describe_tokenizer(out: gguf.GGUFWriter, tokenizer: dict[str, Any], template: str) -> None:
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    pairs = (it.split(" ") if isinstance(it, str) else it for it in tokenizer["model"]["merges"])
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_add_bos_token(False)
    out.add_chat_template(template)
    out.add_token_list([by_id[number] for number in range(len(by_id))])
    out.add_token_types(kinds)
    out.add_token_merges([f"{left} {right}" for left, right in pairs])


def copy_weights(out: gguf.GGUFWriter, weights: Path, config: dict[str, Any]) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    width = config["hidden_size"] // config["num_attention_heads"]
    for name, stored in sorted(safetensors.deserialize(weights.read_bytes())):
        values = numpy.frombuffer(stored["data"], ml_dtypes.bfloat16).reshape(stored["shape"])
        layer = name.removesuffix(".weight")
        if layer.endswith(("q_proj", "k_proj")):
            # In each head, llama.cpp rotates neighbouring rows; the original, rows half apart.
            head, row = numpy.divmod(numpy.arange(len(values)), width)
            values = values[head * width + row // 2 + row % 2 * (width // 2)]
        precision = numpy.float16 if values.ndim > 1 else numpy.float32
        out.add_tensor(f"{names[layer]}.weight", values.astype(precision))


def make(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch)
        try:
            for name in (*SETTINGS, WEIGHTS):
                huggingface_hub.hf_hub_download(REPOSITORY, name, local_dir=folder)
        except Exception as error:  # The hub's client raises those of its HTTP library too.
            sys.exit(f"{REPOSITORY} could not be downloaded: {error}")
        config, tokenizer, chat = (json.loads((folder / it).read_bytes()) for it in SETTINGS)
        out = gguf.GGUFWriter(folder / target.name, "llama")
        for theirs, ours in FIGURES.items():
            getattr(out, f"add_{ours}")(config[theirs])
        describe_tokenizer(out, tokenizer, chat["chat_template"])
        copy_weights(out, folder / WEIGHTS, config)
        out.write_header_to_file()
        out.write_kv_data_to_file()
        out.write_tensors_to_file()
        out.close()
        (folder / target.name).replace(target)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
