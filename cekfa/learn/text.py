"""Phrases to vectors, with pretrained text models."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import torch

from cekfa.core.errors import ModelError
from cekfa.core.progress import Advance
from cekfa.core.settings import Space

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

T = TypeVar("T")

_TOKENS_PER_BATCH = 2048


class Embedder:
    """Loads each text model when it is first needed, since that takes seconds."""

    def __init__(self, device: torch.device | None = None) -> None:
        self._device = device or torch.device("cpu")
        self._models: dict[str, SentenceTransformer] = {}
        self._lock = threading.Lock()

    def embed(self, space: Space, texts: Sequence[str], advance: Advance = lambda steps: None) -> np.ndarray:
        """float16 [texts, width], for one text or more. Sentence vectors have unit length."""
        filled = np.array([space.template.replace("{}", text) for text in texts], dtype=object)
        with self._lock:
            model = self._model(space.model)
            # Batches of one length in tokens need no padding, which would be a quarter of the work.
            lengths = np.array(model.tokenizer(list(filled), truncation=True, return_length=True)["length"])
            budget = _TOKENS_PER_BATCH * (16 if self._device.type == "cuda" else 1)
            batches, parts = [], []
            for length in np.unique(lengths):
                rows = np.flatnonzero(lengths == length)
                for batch in np.array_split(rows, min(-(-len(rows) * length // budget), len(rows))):
                    batches.append(batch)
                    parts.append(_encode(model, space, list(filled[batch])).half().cpu().numpy())
                    advance(len(batch))
        return np.concatenate(parts)[np.concatenate(batches).argsort()]

    def _model(self, name: str) -> "SentenceTransformer":
        if name not in self._models:
            from sentence_transformers import SentenceTransformer

            self._models[name] = load_pretrained(SentenceTransformer, name, device=str(self._device))
        return self._models[name]


def load_pretrained(load: Callable[..., T], name: str, **options: object) -> T:
    """A Hugging Face model or tokenizer. The hub is asked only if the local cache lacks it."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    advice = f"Check the files in {name}."
    try:
        if not Path(name).is_dir():
            with suppress(Exception):  # what a missing or partial download raises differs from file to file
                return load(name, local_files_only=True, **options)
            advice = "Its first use needs a connection to huggingface.co. Check that, and its full name."
            get_hf_file_metadata(hf_hub_url(name, "config.json"))  # fails at once, where `load` retries
            folder = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
            advice = f"Its download may be damaged: delete {folder}, then try again."
        return load(name, **options)
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(f"Cannot load the text model {name}: {cause[:200]}\n{advice}") from error


def _encode(model: "SentenceTransformer", space: Space, texts: list[str]) -> torch.Tensor:
    if not space.token_mean:
        return model.encode(
            texts,
            batch_size=len(texts),
            convert_to_tensor=True,
            normalize_embeddings=True,
            show_progress_bar=False,
        )
    tokens = model.encode(
        texts, batch_size=len(texts), output_value="token_embeddings", show_progress_bar=False
    )
    stacked = torch.stack(list(tokens))
    return (stacked[:, 1:-1] if stacked.shape[1] > 2 else stacked).mean(dim=1)
