"""Training settings. A preset is nothing but values for these."""

import dataclasses
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cekfa.core.errors import UsageError
from cekfa.core.phrases import Kind

DEFAULT_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PRESETS: dict[str, dict[str, Any]] = {"default": {}, "accurate": {}, "paper": {}}
SCORERS = ("gated", "transe", "complex", "conve", "rotate", "pairre", "resnet")
RERANKERS = ("evidence", "cross-encoder", "none")


@dataclass(frozen=True)
class Space:
    """One way to turn a phrase into a vector. Each phrase is embedded once in each space."""

    model: str
    template: str = "{}"
    token_mean: bool = False  # the mean of the words' last layer, in place of the model's sentence vector

    @property
    def name(self) -> str:
        if self == Space(self.model):
            return self.model
        return f"{self.model}|{'tokens' if self.token_mean else 'sentence'}|{self.template}"


@dataclass(frozen=True)
class Settings:
    preset: str = "default"
    seed: int = 0
    text_model: str = DEFAULT_TEXT_MODEL
    scorer: str = "gated"
    reranker: str = "evidence"

    @property
    def text_space(self) -> Space:
        return Space(self.text_model)

    @property
    def key_space(self) -> Space | None:
        """Where the keys of known facts are embedded, if the re-ranker retrieves by them."""
        return None

    def spaces(self, kind: Kind) -> tuple[Space, ...]:
        """Every space in which a snapshot must hold the phrases of this kind."""
        return (self.text_space,)


def load_settings(
    *, preset: str | None = None, config: Path | Mapping[str, Any] | None = None, **options: object
) -> Settings:
    """The preset, then the TOML file or mapping, then the options (scorer, reranker, seed) that are not None."""
    return Settings()
