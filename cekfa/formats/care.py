"""CaRe's layout of a benchmark: phrases numbered in ent2id.txt and rel2id.txt, and other files of ids."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from cekfa.core.phrases import Kind, phrase_key
from cekfa.core.rows import Rejection, Row
from cekfa.formats.checks import make_row, reject, unstorable_fault
from cekfa.formats.text import Text, open_text

NOUNS = "ent2id.txt"
RELATIONS = "rel2id.txt"
SUPPLIED_CLUSTERS = "cesi_npclust.txt"
GOLD_CLUSTERS = "gold_npclust.txt"

Spellings = Mapping[str, str]  # by id


def read_spellings(path: Path, encoding: str) -> Spellings:
    spellings: dict[str, str] = {}
    with open_text(path, encoding) as text:
        for number, line in _entries(text):
            phrase, _, phrase_id = (part.strip() for part in line.rpartition("\t"))
            if fault := unstorable_fault(line):
                raise text.error(f"{fault}. Mend this line.", number)
            if not phrase_id.isdecimal() or "\t" not in line:
                raise text.error("expected a phrase, a tab and its id. Mend this line.", number)
            if spellings.setdefault(phrase_id, phrase) != phrase:
                raise text.error(f"id {phrase_id} is given to a second phrase. Mend this line.", number)
    return spellings


def distinct_keys(kind: Kind, spellings: Spellings) -> dict[tuple[Kind, str], str]:
    """Of spellings that share a key, the plainest keeps it. No phrase's own key holds a tab."""
    sharing = defaultdict(set)
    for spelling in spellings.values():
        sharing[phrase_key(spelling)].add(spelling)
    return {
        (kind, spelling): f"{key}\t{spelling}"
        for key, group in sharing.items()
        for spelling in sorted(group, key=lambda spelling: (spelling != key, spelling))[1:]
    }


def read_triples(text: Text, nouns: Spellings, relations: Spellings) -> Iterator[Row | Rejection]:
    for number, line in _entries(text):
        ids = line.split()
        if len(ids) != 3:
            yield reject(number, "is not three ids", line)
        elif ids[0] not in nouns or ids[2] not in nouns:
            yield reject(number, f"has an id that {NOUNS} lacks", line)
        elif ids[1] not in relations:
            yield reject(number, f"has an id that {RELATIONS} lacks", line)
        else:
            yield make_row(number, line, nouns[ids[0]], relations[ids[1]], nouns[ids[2]])


def read_groups(path: Path, nouns: Spellings, encoding: str) -> list[list[str]]:
    """Each line is a phrase's id, the size of its cluster and the members' ids."""
    groups: dict[frozenset[str], list[str]] = {}
    with open_text(path, encoding) as text:
        for number, line in _entries(text):
            own, *rest = line.split()
            members = rest[1:]
            if rest[:1] != [str(len(members))]:
                raise text.error("expected an id, a count and that many ids. Mend this line.", number)
            ids = dict.fromkeys([*members, own])
            if unknown := [member for member in ids if member not in nouns]:
                raise text.error(f"{NOUNS} has no id {unknown[0][:20]!r}. Mend this line.", number)
            groups.setdefault(frozenset(ids), [nouns[member] for member in ids])
    return list(groups.values())


def _entries(text: Text) -> Iterator[tuple[int, str]]:
    """Without empty lines, or the count that may come first."""
    for number, line in text.lines():
        if line.strip() and not (number == 1 and "\t" not in line.rstrip() and line.strip().isdecimal()):
            yield number, line.rstrip()
