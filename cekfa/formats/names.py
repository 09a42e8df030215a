"""The names that headers and JSON keys give to the parts of a fact."""

import re
from collections.abc import Sequence

PHRASES = ("head", "relation", "tail")
ROLES = (*PHRASES, "confidence", "sentence", "context", "document")

# The positions of the columns that make up each role. Several columns for one role are joined.
Positions = dict[str, tuple[int, ...]]

# For each role, tiers of names: a later tier counts only when no column has a name from an earlier one.
_TIERS = {
    "head": (
        "head subject subj sub s h arg1 argument1 entity1 e1 node1 headentity subjectentity sourceentity "
        "sourcenode subjecttext headtext subjectname headname subjekt sujet sujeto soggetto",
        "source src from start entity sourceid",
    ),
    "relation": (
        "relation predicate pred rel p r relationship relationphrase relationtext relationname "
        "prädikat prédicat predicado predicato",
        "relationtype relationshiptype property verb edge attribute",
        "label type",
    ),
    "tail": (
        "tail object obj o t arg2 arg2s argument2 entity2 e2 node2 tailentity objectentity targetentity "
        "targetnode objecttext tailtext objectname tailname objekt objet objeto oggetto",
        "target dst to end destination value targetid",
    ),
    "confidence": ("confidence conf confidencescore", "score probability prob"),
    "sentence": ("sentence sent srcsentences sourcesentence", "text passage sourcetext evidence"),
    "context": ("context attribution attrib enabler condition",),
    "document": ("document doc url file filename", "source docid documentid sourcefile sourceurl"),
}
_NAMES = {role: [frozenset(tier.split()) for tier in tiers] for role, tiers in _TIERS.items()}
_MORE_TAILS = re.compile(r"arg(ument)?[3-9]")


def plain_name(name: str) -> str:
    """Without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def find_roles(names: Sequence[str]) -> Positions:
    """The roles that `names` show. A phrase that two columns could be is left out."""
    free = dict(enumerate(map(plain_name, names)))
    positions: Positions = {}
    for role, tiers in _NAMES.items():
        matches = (tuple(index for index, name in free.items() if name in tier) for tier in tiers)
        found = next(filter(None, matches), ())
        if len(found) == 1 or (found and role not in PHRASES):
            positions[role] = found if role == "context" else found[:1]
            free = {index: name for index, name in free.items() if index not in found}
    if "tail" in positions:
        positions["tail"] += tuple(index for index, name in free.items() if _MORE_TAILS.fullmatch(name))
    return positions


def count_phrases(positions: Positions) -> int:
    return sum(role in positions for role in PHRASES)


def names_a_fact(names: Sequence[str]) -> bool:
    return count_phrases(find_roles(names)) == len(PHRASES)


def role_named(name: str) -> str | None:
    """The role that a word stands for by itself, such as `head` for `subject`."""
    name = plain_name(name)
    if name == "source":
        return "document"
    return next((role for role, tiers in _NAMES.items() if name in tiers[0]), None)
