"""Judges whether one name may stand for another. Each rule returns the reason, or None."""

from typing import NamedTuple

from cekfa.learn.canonical import english
from cekfa.learn.canonical.context import Overlap, allows_alias, states_alias
from cekfa.learn.canonical.names import LINKING_WORDS, Name, are_given_names, are_spellings, split_words
from cekfa.learn.canonical.sorts import Sort


class Pair(NamedTuple):
    """Two names, and all that is known of them."""

    short: Name
    full: Name
    short_sort: Sort
    full_sort: Sort
    similarity: float
    overlap: Overlap
    relations: list[str]  # of the facts between the two

    @property
    def is_ruled_out(self) -> bool:
        """By numbers, by a negation, or by a fact such as ("Henry Ford", "founded", "Ford")."""
        return self.short.marks != self.full.marks or not all(map(allows_alias, self.relations))

    @property
    def support(self) -> float:
        return self.overlap.support + bool(self.relations)


def judge_spelling(name: Name, other: Name, similarity: float, *, is_common: bool) -> str | None:
    """The two have the same letters, but for spaces and plural endings."""
    cases_differ = (name.is_capitalized and other.is_lower_case) or (
        other.is_capitalized and name.is_lower_case
    )
    if cases_differ and is_common and len(name.words) == 1:
        return None  # "The Police" and "police"
    if name.words == other.words:
        return "the same words"
    if "".join(name.words) == "".join(other.words):
        return "the same letters" if similarity >= 0.5 else None
    plural = max(name, other, key=lambda name: len("".join(name.words)))
    if similarity < (0.75 if is_common and plural.is_lower_case else 0.85 if is_common else 0.92):
        return None  # "Williams" and "William", "Windows" and "window"
    return "singular and plural"


def judge_stated(pair: Pair) -> str | None:
    stated = next(filter(states_alias, pair.relations), None)
    return f'a fact says "{stated}"' if stated and pair.similarity >= 0.3 else None


def judge_acronym(pair: Pair) -> str | None:
    if pair.short.words[0] in pair.full.words:
        return None
    is_word = pair.short.is_lower_case and pair.full.is_capitalized
    bar = 0.6 if is_word or len(pair.short.words[0]) == 2 else 0.45
    if pair.support >= 1 and not is_word:
        bar = 0.3 if len(pair.short.words[0]) == 2 and not pair.relations else 0.0
    return "its initials" if pair.similarity >= bar else None


def find_difference(name: Name, other: Name) -> int | None:
    """The place of the one word in which two names differ, if they differ in just one."""
    if len(name.untitled) != len(other.untitled):
        return None
    pairs = enumerate(zip(name.untitled, other.untitled, strict=True))
    differences = [place for place, (one, two) in pairs if one != two]
    return differences[0] if len(differences) == 1 else None


def judge_variant(pair: Pair) -> str | None:
    """Most names that differ in one word are siblings, such as "Windows XP" and "Windows Vista"."""
    place = find_difference(pair.short, pair.full)
    if place is None:
        return None
    word, other = pair.short.words[pair.short.titles + place], pair.full.words[pair.full.titles + place]
    if pair.short_sort == pair.full_sort == "person" and place < len(pair.full.untitled) - 1:
        if are_given_names(word, other) and (pair.support or pair.similarity >= 0.85):
            return "one surname, and forms of one given name"
    elif are_spellings(word, other) and pair.similarity >= (0.8 if pair.overlap.facts else 0.9):
        return "another spelling"
    return None


def judge_shortening(pair: Pair) -> str | None:
    """`pair.full` holds all the words of `pair.short`."""
    before, among, after = split_words(pair.short, pair.full)
    dropped = {*before, *among, *after}
    if _distinguishes(before, among, after) or (pair.short.titles and not is_person(pair)):
        return None
    if not dropped:
        is_titled = is_person(pair) and pair.short_sort not in ("place", "common")
        return "the same name with a title" if is_titled and _is_close(pair, 0.65, 0.5) else None
    if pair.short.is_lower_case and pair.full.is_capitalized and pair.short_sort == "common":
        return None
    if not before and not among and dropped <= english.LEGAL_FORMS | {"and"}:
        is_firm = pair.short_sort != "common" or after != ["company"]
        return "the same name with its legal form" if is_firm and _is_close(pair, 0.6, 0.5) else None
    if is_person(pair):
        return _judge_person(pair, before, among, after)
    if pair.short_sort == "place":
        return _judge_place(pair, before, among, after)
    if among or not dropped.isdisjoint(LINKING_WORDS):
        return None
    return _judge_thing(pair, before, after)


def is_rival(pair: Pair) -> bool:
    """Whether the short name might mean the full one, though the two cannot be merged.

    "Clinton" might mean "Mrs Clinton". A word that reads as a common noun might mean anything that holds it.
    """
    return pair.short_sort == "common" or is_person(pair)


def is_person(pair: Pair) -> bool:
    """Whether the full name reads as a person's."""
    words = pair.full.words[pair.full.titles :]
    if len(words) > 4 or not LINKING_WORDS.isdisjoint(words) or words[-1] in _NO_SURNAMES:
        return False
    return pair.full_sort == "person" or (
        len(words) == 2 and words[0] in english.NICKNAMES and pair.full_sort != "common"
    )


_NO_SURNAMES = english.LEGAL_FORMS | english.DESIGNATORS | {"city", "river", "island"}


def _distinguishes(before: list[str], among: list[str], after: list[str]) -> bool:
    """Whether the dropped words make another thing, as in "West Virginia" and "Vitamin C"."""
    if not english.DISTINCTIONS.isdisjoint((*before, *among, *after)) or (after and len(after[-1]) == 1):
        return True
    return any(word in english.ALTERNATIVES for word in (*before[-1:], *among, *after[:1]))


def _judge_person(pair: Pair, before: list[str], among: list[str], after: list[str]) -> str | None:
    short = pair.short.untitled
    if len(short) > 1 and among and not before and not after:
        # "George W. Bush" is not short for "George H. W. Bush", nor always "John Adams" for "John Quincy Adams".
        initials_only = all(len(word) == 1 for word in among)
        if len(short) == 2 and _is_close(pair, 0.8 if initials_only else 0.9, 0.6):
            return "the same name with a middle name"
    elif not among and not (before and after):
        if pair.short_sort in ("place", "organization") and not pair.overlap.facts:
            return None
        if before and len(short) > 1 and len(short[0]) > 1 and not pair.overlap.facts:
            return None
        if (
            before
            and pair.short_sort == "common"
            and pair.overlap.facts < 2
            and not (len(before) == len(short) == 1 and pair.similarity >= 0.7)
        ):
            return None
        if before and _is_close(pair, 0.6, 0.35):
            return "the surname of the full name"
        if after and len(short) == 1 and pair.short_sort == "person" and _is_close(pair, 0.72, 0.45):
            return "the given name of the full name"
    return None


def _judge_place(pair: Pair, before: list[str], among: list[str], after: list[str]) -> str | None:
    """Many things are named after places, so a shared word proves little."""
    if pair.full_sort != "place" or among or pair.similarity < 0.7:
        return None
    dropped = [*before, *after]
    is_formal = (
        len(before) == 2 and before[0] in english.PLACE_DESIGNATORS and before[1] == "of" and not after
    )
    if is_formal or (after == ["of", "america"] and len(pair.short.words) > 1):
        return "the formal name of the place"
    if pair.overlap.facts and pair.similarity >= 0.85 and LINKING_WORDS.isdisjoint(dropped):
        if set(dropped) <= english.PLACE_DESIGNATORS - {"state"}:
            return "the same name with the kind of place"
    return None


def _judge_thing(pair: Pair, before: list[str], after: list[str]) -> str | None:
    if pair.short_sort != "common" and pair.full_sort == "organization":
        if (
            not before
            and set(after) <= english.DESIGNATORS | english.LEGAL_FORMS
            and _is_close(pair, 0.72, 0.6)
        ):
            return "the same name with the kind of thing"
        # "Photoshop" is "Adobe Photoshop", but "Adobe" is not, and "World Cup" may not be "Rugby World Cup".
        if not after and pair.similarity >= 0.7 and (len(pair.short.words) == 1 or pair.overlap.facts >= 2):
            return "the end of the full name"
    if pair.overlap.facts >= 3 and pair.similarity >= 0.85:
        return "a shorter form"
    return None


def _is_close(pair: Pair, alone: float, supported: float) -> bool:
    """The similarity needed without, and with, a neighbour in common."""
    return pair.similarity >= (supported if pair.support else alone)
