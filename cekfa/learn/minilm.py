"""The default text model, run from its published files.

sentence-transformers gives the same vectors, but takes longer to import than a prediction takes in all.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_MAX_TOKENS = 256


class MiniLM:
    """A BERT whose sentence vector is the mean of its last layer."""

    def __init__(self, name: str, *, device: str, local_files_only: bool = False) -> None:
        # hf_hub_download opens a connection even when it is told to use local files only.
        find = try_to_load_from_cache if local_files_only else hf_hub_download
        config, tokenizer, weights = (find(name, file) for file in _FILES)
        if not (isinstance(config, str) and isinstance(tokenizer, str) and isinstance(weights, str)):
            raise FileNotFoundError(name)
        self._device = device
        self._config = json.loads(Path(config).read_bytes())
        self._weights = safetensors.torch.load_file(weights, device=device)
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def lengths(self, texts: Sequence[str]) -> list[int]:
        return [len(self._tokenizer.encode(text)) for text in texts]

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors [texts, width], for texts of one length in tokens."""
        tokens = torch.tensor([self._tokenizer.encode(text).ids for text in texts], device=self._device)
        words, positions, segments = (
            self._weights[f"embeddings.{part}_embeddings.weight"]
            for part in ("word", "position", "token_type")
        )
        states = functional.embedding(tokens, words) + segments[0] + positions[: tokens.shape[1]]
        states = self._norm("embeddings", states)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            states = self._added(f"{layer}.attention.output", self._attend(layer, states), states)
            widened = functional.gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._added(f"{layer}.output", widened, states)
        return functional.normalize(states.mean(dim=1), dim=1)

    def _attend(self, layer: str, states: Tensor) -> Tensor:
        heads = self._config["num_attention_heads"]
        queries, keys, values = (
            self._linear(f"{layer}.attention.self.{part}", states).unflatten(2, (heads, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        return functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)

    def _added(self, part: str, inputs: Tensor, states: Tensor) -> Tensor:
        return self._norm(part, self._linear(f"{part}.dense", inputs).add_(states))

    def _linear(self, part: str, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self._weights[f"{part}.weight"], self._weights[f"{part}.bias"])

    def _norm(self, part: str, states: Tensor) -> Tensor:
        weight, bias = self._weights[f"{part}.LayerNorm.weight"], self._weights[f"{part}.LayerNorm.bias"]
        return functional.layer_norm(states, weight.shape, weight, bias, self._config["layer_norm_eps"])
