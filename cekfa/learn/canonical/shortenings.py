"""Judges whether a name is short for one that holds all its words. Each rule returns the reason, or None."""

from typing import NamedTuple

from cekfa.learn.canonical import english
from cekfa.learn.canonical.names import LINKING_WORDS
from cekfa.learn.canonical.pairs import Pair

_RARE = 4  # a word that more names hold is an ordinary word, or a common name


class _Dropped(NamedTuple):
    """The stems that the full name has around those of the short one, titles aside."""

    before: list[str]
    among: list[str]
    after: list[str]

    @property
    def words(self) -> set[str]:
        return {*self.before, *self.among, *self.after}


def judge_shortening(pair: Pair) -> str | None:
    dropped = _find_dropped(pair)
    if _make_another_thing(dropped) or (pair.short.titles and not pair.is_person):
        return None
    if not dropped.words:
        is_titled = pair.is_person and pair.short_sort not in ("place", "common")
        return "the same name with a title" if is_titled and pair.is_close(0.65, 0.5) else None
    if pair.short.is_lower_case and pair.full.is_capitalized and pair.short_sort == "common":
        return None
    if not dropped.before and not dropped.among and dropped.words <= english.LEGAL_FORMS:
        is_firm = pair.short_sort != "common" or dropped.after != ["company"]
        return "the same name with its legal form" if is_firm and pair.is_close(0.6, 0.5) else None
    if pair.is_person:
        return _judge_person(pair, dropped)
    if dropped.among:
        return None
    return _judge_place(pair, dropped) if pair.short_sort == "place" else _judge_thing(pair, dropped)


def is_rival(pair: Pair) -> bool:
    """Whether the short name might mean the full one, even if the two cannot be merged.

    "Clinton" might mean "Mrs Clinton". A word that reads as a common noun might mean anything that holds it.
    """
    return pair.short_sort == "common" or pair.is_person


def _find_dropped(pair: Pair) -> _Dropped:
    dropped = _Dropped([], [], [])
    kept, matched = pair.short.untitled, 0
    for stem in pair.full.untitled:
        if matched == len(kept):
            dropped.after.append(stem)
        elif stem == kept[matched]:
            matched += 1
        else:
            (dropped.among if matched else dropped.before).append(stem)
    return dropped


def _make_another_thing(dropped: _Dropped) -> bool:
    """As in "West Virginia", "Vitamin C" and "John Smith Jr"."""
    before, among, after = dropped
    if not english.DISTINCTIONS.isdisjoint(dropped.words) or (after and len(after[-1]) == 1):
        return True
    return any(word in english.ALTERNATIVES for word in (*before[-1:], *among, *after[:1]))


def _judge_person(pair: Pair, dropped: _Dropped) -> str | None:
    before, among, after = dropped
    kept = pair.short.untitled
    if among:
        # "George W. Bush" is not "George H. W. Bush", nor "John Adams" always "John Quincy Adams".
        alone = 0.8 if all(len(word) == 1 for word in among) else 0.9
        is_middle = len(kept) == 2 and not before and not after and pair.is_close(alone, 0.6)
        return "the same name with a middle name" if is_middle else None
    if (before and after) or (pair.short_sort in ("place", "organization") and pair.overlap.facts < 2):
        return None
    if len(kept) > 1:
        is_end = before and pair.short_sort == "person" and pair.is_close(0.8, 0.7)
        return "the end of the full name" if is_end else None
    if pair.short_sort == "common" and len(dropped.words) > 1 and pair.overlap.facts < 2:
        return None
    if before:
        return "the surname of the full name" if pair.is_close(0.55, 0.35) else None
    is_given = pair.is_close(0.6, 0.45) if pair.short_sort == "person" else pair.is_close(0.65, 0.6)
    return "the given name of the full name" if is_given and len(after) <= 2 else None


def _judge_place(pair: Pair, dropped: _Dropped) -> str | None:
    """Many things are named after places, so a shared word proves little."""
    before, _, after = dropped
    if pair.short.stems[-1] == "state" and after == ["university"] and not before:
        return "the same name with the kind of thing"
    if pair.full_sort != "place" or pair.similarity < 0.7:
        return None
    is_formal = before[1:] == ["of"] and before[0] in english.PLACE_DESIGNATORS and not after
    if is_formal or (after == ["of", "america"] and not before and len(pair.short.words) > 1):
        return "the formal name of the place"
    is_designated = dropped.words <= english.PLACE_DESIGNATORS - {"state"}
    if is_designated and pair.overlap.facts and pair.similarity >= 0.85:
        return "the same name with the kind of place"
    return None


def _judge_thing(pair: Pair, dropped: _Dropped) -> str | None:
    before, _, after = dropped
    if not dropped.words.isdisjoint(LINKING_WORDS):
        return None
    if "common" not in (pair.short_sort, pair.full_sort):
        is_designated = not before and dropped.words <= english.DESIGNATORS | english.LEGAL_FORMS
        if is_designated and pair.is_close(0.7, 0.6):
            return "the same name with the kind of thing"
        # "Photoshop" is "Adobe Photoshop", but "Adobe" is not, and "World Cup" may not be "Rugby World Cup".
        is_telling = (len(pair.short.words) == 1 and pair.holders <= _RARE) or pair.overlap.facts >= 2
        if not after and is_telling and pair.is_close(0.65, 0.6):
            return "the end of the full name"
    return "a shorter form" if pair.overlap.facts >= 3 and pair.similarity >= 0.85 else None
