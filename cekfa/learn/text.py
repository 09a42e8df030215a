"""Phrases to vectors, with pretrained text models."""

import threading
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from cekfa.core.progress import Advance
from cekfa.core.settings import DEFAULT_TEXT_MODEL, Space
from cekfa.learn.pretrained import load_pretrained, load_transformer

_TOKENS_PER_BATCH = 2048


class _TextModel(Protocol):
    def lengths(self, texts: Sequence[str]) -> list[int]:
        """In tokens."""

    def encode(self, texts: Sequence[str]) -> Tensor:
        """[texts, width], for texts of one length."""


class Embedder:
    """Loads each text model when it is first needed, since that can take seconds."""

    def __init__(self, device: torch.device | None = None) -> None:
        self._device = device or torch.device("cpu")
        self._models: dict[tuple[str, bool], _TextModel] = {}
        self._lock = threading.Lock()

    def embed(self, space: Space, texts: Sequence[str], advance: Advance = lambda steps: None) -> np.ndarray:
        """float16 [texts, width], for one text or more. Sentence vectors have unit length."""
        filled = np.array([space.template.replace("{}", text) for text in texts], dtype=object)
        with self._lock:
            model = self._model(space)
            # Batches of one length in tokens need no padding, which would be a quarter of the work.
            lengths = np.array(model.lengths(list(filled)))
            budget = _TOKENS_PER_BATCH * (16 if self._device.type == "cuda" else 1)
            batches, parts = [], []
            for length in np.unique(lengths):
                rows = np.flatnonzero(lengths == length)
                for batch in np.array_split(rows, min(-(-len(rows) * length // budget), len(rows))):
                    batches.append(batch)
                    parts.append(model.encode(list(filled[batch])).half().cpu().numpy())
                    advance(len(batch))
        return np.concatenate(parts)[np.concatenate(batches).argsort()]

    def _model(self, space: Space) -> _TextModel:
        key, device = (space.model, space.token_mean), str(self._device)
        if key not in self._models and key == (DEFAULT_TEXT_MODEL, False):
            from cekfa.learn.minilm import MiniLM

            self._models[key] = load_pretrained(MiniLM, space.model, device=device)
        elif key not in self._models:
            self._models[key] = _AnyModel(space, device)
        return self._models[key]


class _AnyModel:
    """Whatever sentence-transformers can load."""

    def __init__(self, space: Space, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = load_transformer(SentenceTransformer, space.model, device=device)
        self._token_mean = space.token_mean

    def lengths(self, texts: Sequence[str]) -> list[int]:
        return self._model.tokenizer(texts, truncation=True, return_length=True)["length"]

    def encode(self, texts: Sequence[str]) -> Tensor:
        if not self._token_mean:
            return self._model.encode(
                list(texts),
                batch_size=len(texts),
                convert_to_tensor=True,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        tokens = self._model.encode(
            list(texts), batch_size=len(texts), output_value="token_embeddings", show_progress_bar=False
        )
        stacked = torch.stack(list(tokens))
        return (stacked[:, 1:-1] if stacked.shape[1] > 2 else stacked).mean(dim=1)
