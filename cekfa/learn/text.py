"""Phrases to vectors, with pretrained text models."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from cekfa.core.errors import ModelError
from cekfa.core.progress import Advance
from cekfa.core.settings import Space

_TOKENS_PER_BATCH = 1024
_TEXTS_PER_CHUNK = 8192
_MAX_TOKENS = 128


class Embedder:
    """Loads each text model when it is first needed."""

    def __init__(self, device: torch.device | None = None) -> None:
        self._device = device or torch.device("cpu")
        self._models: dict[str, Any] = {}
        self._lock = threading.Lock()

    def embed(self, space: Space, texts: Sequence[str], advance: Advance = lambda steps: None) -> np.ndarray:
        """float16 [texts, width]. Sentence vectors have unit length."""
        with self._lock:
            if space.model not in self._models:
                from sentence_transformers import SentenceTransformer
                try:
                    self._models[space.model] = SentenceTransformer(space.model, device=str(self._device))
                except OSError as error:
                    raise ModelError(f"Cannot load the text model {space.model}.") from error
            vectors = self._models[space.model].encode([space.template.format(text) for text in texts], batch_size=256, normalize_embeddings=True)
        advance(len(texts))
        return vectors.astype(np.float16)
