"""Judges whether one name is another spelled differently. Each rule returns the reason, or None."""

from cekfa.learn.canonical import english
from cekfa.learn.canonical.context import states_alias
from cekfa.learn.canonical.names import Name
from cekfa.learn.canonical.pairs import Pair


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
    # A name may also be "known as" a description, such as "a physicist".
    are_alike = (pair.short_sort == "common") == (pair.full_sort == "common") and pair.similarity >= 0.3
    return f'a fact says "{stated}"' if stated and are_alike else None


def judge_acronym(pair: Pair) -> str | None:
    if pair.short.words[0] in pair.full.words:
        return None
    is_word = pair.short.is_lower_case and pair.full.is_capitalized
    # The fewer the letters, the likelier that they match by chance.
    bar = 0.6 if is_word else {2: 0.6, 3: 0.45}.get(len(pair.short.words[0]), 0.3)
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
        if _are_given_names(word, other) and (pair.support or pair.similarity >= 0.85):
            return "one surname, and forms of one given name"
    elif _are_spellings(word, other) and pair.similarity >= (0.8 if pair.overlap.facts else 0.9):
        return "another spelling"
    return None


def _are_given_names(word: str, other: str) -> bool:
    """Whether one could be the other's initial or familiar form."""
    if min(len(word), len(other)) == 1:
        return word[0] == other[0]
    return english.NICKNAMES.get(word, word) == english.NICKNAMES.get(other, other)


def _are_spellings(word: str, other: str) -> bool:
    """Whether they differ in one letter inside a long word, as "colour" and "color" do."""
    short, long = sorted((word, other), key=len)
    return len(long) >= 6 and any(
        long[:place] + long[place + 1 :] in (short, short[:place] + short[place + 1 :])
        for place in range(3, len(long) - 1)
    )
