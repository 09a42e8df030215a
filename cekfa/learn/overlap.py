"""Noun phrases that share words with a query, with rare words counting most."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cekfa.core.phrases import words
from cekfa.learn.groups import Groups, look_up, sum_by, sum_by_key

_PHRASES_PER_WORD = 512


@dataclass(frozen=True)
class SharedWords:
    """The weight of the words that each query shares with each phrase, where it shares any."""

    cells: Tensor  # query * phrases + phrase, in order
    weights: Tensor
    query_totals: Tensor
    phrase_totals: Tensor

    def shares(self, queries: Tensor, phrases: Tensor) -> tuple[Tensor, Tensor]:
        """How much of the query is in each phrase, and how much of each phrase is in the query."""
        shared = look_up(self.cells, self.weights, queries * len(self.phrase_totals) + phrases, 0)
        return shared / self.query_totals.take(queries), shared / self.phrase_totals.take(phrases)

    def shares_of_queries(self) -> Tensor:
        """For each cell, how much of the query is in the phrase."""
        return self.weights / self.query_totals.take(self.cells // len(self.phrase_totals))

    def best(self, count: int) -> Tensor:
        """[queries, count], padded with -1. Of phrases that share the same words, shorter ones come first."""
        queries, phrases = self.cells // len(self.phrase_totals), self.cells % len(self.phrase_totals)
        order = (self.weights * self.phrase_totals.take(phrases) ** -0.3).argsort(
            descending=True, stable=True
        )
        everyone = torch.arange(len(self.query_totals), device=order.device)
        places = Groups(queries[order], len(everyone)).padded(everyone, count)
        return functional.pad(phrases[order], (0, 1), value=-1)[places]


class WordIndex:
    def __init__(self, texts: Sequence[str], known: int, device: torch.device) -> None:
        """Only the first `known` texts set the words' weights, and can be found."""
        self._device = device
        split = _distinct_words(texts[:known])
        self._numbers = {
            word: number for number, word in enumerate(dict.fromkeys(chain.from_iterable(split)))
        }
        self._phrases, numbers = self._pairs(split)
        self._postings = Groups(numbers, len(self._numbers))
        self._weights = torch.log((known + 2) / (self._postings.sizes + 1.0))
        self.totals = sum_by(self._phrases, self._weights[numbers], len(texts)).clamp(min=1e-3)

    def shared(self, texts: Sequence[str]) -> SharedWords:
        queries, numbers = self._pairs(_distinct_words(texts))
        weights = self._weights[numbers]
        owners, postings = self._postings.members(numbers, _PHRASES_PER_WORD)
        cells = queries[owners] * len(self.totals) + self._phrases[postings]
        own = sum_by(queries, weights, len(texts)).clamp(min=1e-3)
        return SharedWords(*sum_by_key(cells, weights[owners]), own, self.totals)

    def _pairs(self, split: Sequence[Collection[str]]) -> tuple[Tensor, Tensor]:
        """(text, word number) for each distinct word of each text. An unknown word is -1."""
        numbers = np.fromiter(map(self._numbers.get, chain.from_iterable(split), repeat(-1)), np.int64)
        owners = np.arange(len(split)).repeat(np.fromiter(map(len, split), np.int64))
        return torch.from_numpy(owners).to(self._device), torch.from_numpy(numbers).to(self._device)


def _distinct_words(texts: Sequence[str]) -> list[dict[str, None]]:
    return [dict.fromkeys(words(text)) for text in texts]
