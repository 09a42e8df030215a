"""Noun phrases that share words with a query, with rare words counting most."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cekfa.core.phrases import words
from cekfa.learn.groups import Groups, sum_by

_PHRASES_PER_WORD = 512


class WordIndex:
    def __init__(self, texts: Sequence[str], known: int, device: torch.device) -> None:
        """Only the first `known` texts set the words' weights, and can be found."""
        self._device = device
        self._numbers: dict[str, int] = {}
        self._phrases, numbers = self._pairs(texts[:known], learn=True)
        self._postings = Groups(numbers, len(self._numbers))
        self._weights = torch.log((known + 2) / (self._postings.sizes + 1.0))
        self.totals = sum_by(self._phrases, self._weights[numbers], len(texts)).clamp(min=1e-3)

    def shared(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The weight of the words that each text shares with each phrase [texts, phrases], and its own."""
        queries, numbers = self._pairs(texts, learn=False)
        weights = self._weights[numbers]
        owners, postings = self._postings.members(numbers, _PHRASES_PER_WORD)
        count = len(self.totals)
        shared = sum_by(
            queries[owners] * count + self._phrases[postings], weights[owners], len(texts) * count
        )
        return shared.view(-1, count), sum_by(queries, weights, len(texts)).clamp(min=1e-3)

    def _pairs(self, texts: Sequence[str], *, learn: bool) -> tuple[Tensor, Tensor]:
        """(text, word number) for each distinct word of each text. An unknown word is -1."""
        numbers = self._numbers
        owners, found = [], []
        for position, text in enumerate(texts):
            for word in dict.fromkeys(words(text)):
                owners.append(position)
                found.append(numbers.setdefault(word, len(numbers)) if learn else numbers.get(word, -1))
        pairs = torch.tensor([owners, found], dtype=torch.long, device=self._device)
        return pairs[0], pairs[1]
