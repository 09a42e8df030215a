"""Two names that may be one, with all that is known of them."""

from typing import NamedTuple

from cekfa.learn.canonical import english
from cekfa.learn.canonical.context import Overlap, allows_alias
from cekfa.learn.canonical.names import LINKING_WORDS, Name
from cekfa.learn.canonical.sorts import Sort

_NO_SURNAMES = english.LEGAL_FORMS | english.DESIGNATORS | {"city", "river", "island"}
_OVERRULING_FACTS = 5


class Pair(NamedTuple):
    short: Name
    full: Name
    short_sort: Sort
    full_sort: Sort
    similarity: float
    overlap: Overlap
    relations: list[str]  # of the facts between the two
    holders: int  # how many of the graph's names hold the short name's rarest word

    @property
    def is_ruled_out(self) -> bool:
        """By numbers, by a negation, or by a fact such as "Henry Ford founded Ford"."""
        if self.short.marks != self.full.marks:
            return True
        return self.overlap.facts < _OVERRULING_FACTS and not all(map(allows_alias, self.relations))

    @property
    def support(self) -> float:
        return self.overlap.support + any(map(allows_alias, self.relations))

    @property
    def is_person(self) -> bool:
        """Whether the full name reads as a person's."""
        words = self.full.words[self.full.titles :]
        if not LINKING_WORDS.isdisjoint(words) or words[-1] in _NO_SURNAMES:
            return False
        if len(words) == 2 and self.full_sort != "common" and words[0] in english.NICKNAMES:
            return True
        return self.full_sort == "person"

    def is_close(self, alone: float, supported: float) -> bool:
        """Given the similarity that is needed without, and with, support from the facts."""
        return self.similarity >= (supported if self.support else alone)
