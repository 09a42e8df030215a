"""Noun phrases as names, and the ways in which one can be a shorter form of another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, takewhile
from typing import NamedTuple

from cekfa.core.phrases import is_pronoun
from cekfa.learn.canonical import english
from cekfa.learn.canonical.tokens import hard_marks, singular, tokenize

_MAX_NAME_WORDS = 7
_MAX_DROPPED_WORDS = 3
LINKING_WORDS = frozenset(english.PREPOSITIONS) | {"and", "'s"}


class Name(NamedTuple):
    words: tuple[str, ...]  # without "the", a leading article or a final possessive
    stems: tuple[str, ...]  # the same in the singular
    marks: tuple[str, ...]
    titles: int  # how many of the first words are such as "President" or "Dr"
    is_vague: bool  # a pronoun, or no word at all
    is_capitalized: bool  # in its last word, where a sentence's start cannot be the cause
    is_lower_case: bool

    @property
    def untitled(self) -> tuple[str, ...]:
        return self.stems[self.titles :]

    @property
    def fullness(self) -> tuple[int, int, int]:
        return len(self.untitled), self.titles, sum(map(len, self.words))


def read_name(text: str) -> Name:
    tokens = tokenize(text)
    written = text.replace("_", " ").split()
    # "A. Smith" and "A-list" start with no article.
    has_article = len(tokens) > 1 and written[0].casefold() in english.ARTICLES
    words = tuple(word for word in tokens[has_article:] if word != "the")
    if len(words) > 1 and words[-1] == "'s":
        words = words[:-1]
    titles = sum(1 for _ in takewhile(english.TITLES.__contains__, words[:-1]))
    # "The Who" is not WHO, nor "us" the US.
    is_vague = not words or (
        is_pronoun(" ".join(words))
        and not text.removeprefix("the ").removeprefix("The ").isupper()
        and "." not in text
    )
    return Name(
        words,
        tuple(map(singular, words)),
        hard_marks(words),
        titles,
        is_vague,
        is_capitalized=len(written) > 1 and written[-1][0].isupper(),
        is_lower_case=text.islower(),
    )


def fuller_names(names: Sequence[Name]) -> dict[int, list[int]]:
    """For each name, those that hold all its words in order, titles aside, and up to three more."""
    index: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for place, name in enumerate(names):
        if not name.is_vague:
            index[name.untitled].append(place)
    fuller: dict[int, list[int]] = defaultdict(list)
    for place, name in enumerate(names):
        stems = name.untitled
        if len(stems) <= _MAX_NAME_WORDS:
            sizes = range(max(len(stems) - _MAX_DROPPED_WORDS, 1), len(stems))
            for part in dict.fromkeys(part for size in sizes for part in combinations(stems, size)):
                for short in index.get(part, ()):
                    fuller[short].append(place)
            if name.titles:
                for short in index[stems]:
                    if not names[short].titles:
                        fuller[short].append(place)
    return fuller


def spelled_out(names: Sequence[Name]) -> dict[int, list[int]]:
    """For each name of one word, the names whose initials it is."""
    index: dict[str, list[int]] = defaultdict(list)
    for place, name in enumerate(names):
        if not name.marks:
            for acronym in set(_acronyms(name.words)):
                index[acronym].append(place)
    return {
        place: index[name.words[0]]
        for place, name in enumerate(names)
        if len(name.words) == 1 and not name.is_vague and name.words[0] in index
    }


def _acronyms(words: Sequence[str]) -> Iterator[str]:
    main = [word for word in words if word not in LINKING_WORDS]
    if 2 <= len(main) <= _MAX_NAME_WORDS:
        yield "".join(word[0] for word in main)
        yield "".join(word[0] for word in words if word != "'s")
        if len(main) > 3 and main[-1] in english.LEGAL_FORMS:
            yield "".join(word[0] for word in main[:-1])
