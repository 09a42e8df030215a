"""What a relation phrase says, and in which direction, read from its English grammar."""

import re
from functools import lru_cache
from typing import NamedTuple

from cekfa.learn.canonical import english
from cekfa.learn.canonical.english import BE, BECOME, HAVE, IRREGULAR_VERBS, PREPOSITIONS
from cekfa.learn.canonical.tokens import MAX_WORDS, hard_marks, is_mark, singular, tokenize

# After these, the tail plays much the same part: "grows in", "grows on", "is a crop of".
_LOOSE_FRAMES = frozenset({"in", "on", "of", "for"})
_FUNCTION_WORDS = BE | BECOME | HAVE | frozenset(PREPOSITIONS)
_INFLECTION = re.compile(r"(?<=\w{3})((?<!e)ed|ing)$")
_AGENT = re.compile(r"(?<=\w{3})(er|or)$")
_DOUBLED = re.compile(r"([bdgmnprt])\1$")


class Predicate(NamedTuple):
    """Phrases with equal predicates differ only in tense, articles, adverbs and plain synonyms."""

    frame: str  # how the tail stands to the phrase: "object", "by", "has", "is", or a preposition
    marks: tuple[str, ...]  # numbers, negations, modal verbs and qualifiers
    stems: tuple[str, ...]
    alternatives: tuple[str, ...]  # as they are spelled, for "larger" and "large" have one stem
    is_nominal: bool  # "is a play by", as against "is played by"
    voice: str = ""  # "teaches at" is active and "is taught at" passive, but "taught at" may be either

    @property
    def family(self) -> tuple[str, ...]:
        """Phrases of different families never mean the same."""
        return ("loose" if self.frame in _LOOSE_FRAMES else self.frame, *self.marks)

    def contrasts(self) -> dict[str, frozenset[str]]:
        """The sides that it takes in each contrast. Phrases that take different sides never mean the same."""
        sides = [(f"like {english.ALTERNATIVES[word]}", word) for word in self.alternatives]
        if self.voice:
            sides.append((f"voice of {self.stems[-1]}", self.voice))
        for stem in self.stems:
            sides += [(stem, ""), *_OPPOSITES.get(stem, ())]
            sides += [
                (stem.removeprefix(prefix), prefix)
                for prefix in english.OPPOSING_PREFIXES
                if stem.startswith(prefix) and len(stem) > len(prefix) + 1
            ]
        return {topic: frozenset(side for other, side in sides if other == topic) for topic, _ in sides}


def _root(word: str) -> str:
    root = IRREGULAR_VERBS.get(word) or _INFLECTION.sub("", singular(word))
    root = _DOUBLED.sub(r"\1", root)
    return root[:-1] + "i" if root.endswith("y") else root.removesuffix("e")


_SYNONYMS = {_root(word): _root(first) for word, first in english.SYNONYMS.items()}


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    return _SYNONYMS.get(_root(word), _root(word))


def _is_agent(word: str) -> bool:
    return bool(_AGENT.search(singular(word)))


def _doer_stem(word: str) -> str:
    """The stem of what a founder or an owner does."""
    if _root(word) in _SYNONYMS or not _is_agent(word):
        return _stem(word)
    return _stem(_AGENT.sub("ed", singular(word)))


def _read_opposites() -> dict[str, list[tuple[str, str]]]:
    sides: dict[str, list[tuple[str, str]]] = {}
    for line in english.OPPOSITES.strip().splitlines():
        for side in line.split():
            for word in side.split("/"):
                for stem in {_stem(word), _doer_stem(word)}:
                    sides.setdefault(stem, []).append((line, side))
    return sides


_OPPOSITES = _read_opposites()
_QUALIFIERS = {_stem(word): first for word, first in english.QUALIFIERS.items()}


def read_predicate(text: str) -> Predicate:
    tokens = tokenize(text, split_camel=True)
    marks = tuple("not" if mark in english.NEGATIONS else mark for mark in hard_marks(tokens))
    marks += tuple(sorted({english.MODALS[token] for token in tokens if token in english.MODALS}))
    words = [token for token in tokens if token not in english.FILLERS and not is_mark(token)]
    content = [word for word in words if word not in _FUNCTION_WORDS]
    if len(content) > 1 and words[-1] in english.NAMING:
        words, content = words[:-1], content[:-1]
    if not content or len(tokens) > MAX_WORDS:
        plain = ("be" if word in BE - {"'s"} else "have" if word in HAVE else word for word in words)
        return Predicate(f"just {' '.join(plain) or text}", marks, (), (), is_nominal=False)

    opening = tokens[: tokens.index(content[0])]
    has_article = not english.ARTICLES.isdisjoint(opening)
    stems = [_stem(word) for word in content]
    qualifiers = {_QUALIFIERS[stem] for stem in stems if stem in _QUALIFIERS}
    if "have" in opening and english.MODALS.keys() & opening and _is_participle(content[0]):
        qualifiers.add("would have")
    frame = _frame(words, content)
    is_doer = _is_agent(content[-1]) and (has_article or words[-1] == "of" or (frame == "by" != words[-1]))
    if is_doer:
        stems[-1] = _doer_stem(content[-1])
    is_nominal = has_article and frame not in ("object", "of", "has") and not is_doer
    return Predicate(
        frame,
        (*marks, *sorted(qualifiers)),
        tuple(stems),
        tuple(word for word in content if word in english.ALTERNATIVES),
        is_nominal,
        voice="noun" if is_nominal else "active" if is_doer and frame != "by" else _voice(opening, content),
    )


def _voice(opening: list[str], content: list[str]) -> str:
    if len(content) > 1:
        return ""
    if BE.isdisjoint(opening):
        return "active" if content[0].endswith("s") and HAVE.isdisjoint(opening) else ""
    return "active" if content[0].endswith("ing") else "passive" if _is_participle(content[0]) else ""


def _frame(words: list[str], content: list[str]) -> str:
    opening = words[: words.index(content[0])]
    is_copular = any(word in BE or word in BECOME for word in opening)
    owns = not is_copular and not HAVE.isdisjoint(opening) and not _is_participle(content[0])
    preposition = PREPOSITIONS.get(words[-1])
    if inner := [PREPOSITIONS[word] for word in opening if word in PREPOSITIONS]:
        return f"{inner[0]} {preposition or ''}"  # "is in the city of" is not "is a city of"
    if (owns and preposition in (None, "of")) or words[-1] in BE:
        return "by" if _is_agent(content[-1]) and preposition is None else "has"
    if preposition == "of" and _is_agent(content[-1]):
        return "object"  # "is the founder of" is "founded"
    if preposition:
        return preposition
    if is_copular and not content[0].endswith("ing"):
        return "is"
    # A bare "founder" or "director" is used in both directions.
    return "bare" if content[-1].endswith(("er", "or")) and words[-1] == content[-1] else "object"


def _is_participle(word: str) -> bool:
    return word.endswith("ed") or IRREGULAR_VERBS.get(word, word) != word
