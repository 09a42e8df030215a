"""What links and corrections come to together: clusters, each with a lasting id and a canonical phrase."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cekfa.core.clusters import Action, Link

_BY_HAND = "merged by a correction"
_BYPASSED = "both were merged with a phrase that has left the cluster"


class Rule(NamedTuple):
    """A correction. Separating a phrase from itself keeps it out of every found or supplied cluster."""

    action: Action
    phrase: int
    other: int


class Membership(NamedTuple):
    phrase: int
    cluster: int
    canonical: int
    joined: int | None
    reason: str | None


class Forest:
    """Disjoint sets of phrases that remember the links that made them, and who must stay apart."""

    def __init__(self) -> None:
        self.links: list[Link] = []
        self._parents: dict[int, int] = {}
        self._members: dict[int, list[int]] = {}
        self._apart: dict[int, set[int]] = {}

    def root(self, phrase: int) -> int:
        return self._parents.get(phrase, phrase)

    def members(self, phrase: int) -> list[int]:
        return self._members.get(self.root(phrase)) or [phrase]

    def groups(self) -> list[list[int]]:
        """The sets of two phrases or more."""
        return list(self._members.values())

    def keep_apart(self, phrase: int, other: int) -> None:
        self._apart.setdefault(self.root(phrase), set()).add(other)
        self._apart.setdefault(self.root(other), set()).add(phrase)

    def join(self, link: Link) -> None:
        """Does nothing if the two are together already, or must stay apart."""
        kept, moved = self.root(link.phrase), self.root(link.other)
        if len(self.members(kept)) < len(self.members(moved)):
            kept, moved = moved, kept
        if kept == moved or any(self.root(phrase) == kept for phrase in self._apart.get(moved, ())):
            return
        movers = self._members.pop(moved, [moved])
        self._members.setdefault(kept, [kept]).extend(movers)
        self._parents.update(dict.fromkeys(movers, kept))
        if moved in self._apart:
            self._apart.setdefault(kept, set()).update(self._apart.pop(moved))
        self.links.append(link)


def apply_rules(rules: Sequence[Rule], links: Iterable[Link]) -> Forest:
    """Rules come oldest first. A newer rule overrules an older one, and any rule overrules a link."""
    forest = Forest()
    loners: set[int] = set()
    for action, phrase, other in reversed(rules):
        if action == "merge":
            if phrase not in loners and other not in loners:
                forest.join(Link(phrase, other, 1.0, _BY_HAND))
        elif phrase == other:
            loners.add(phrase)
        else:
            forest.keep_apart(phrase, other)
    for link in sorted(bypass(links, loners), key=lambda link: (-link.strength, link.phrase, link.other)):
        forest.join(link)
    return forest


def bypass(links: Iterable[Link], leavers: set[int]) -> list[Link]:
    """The links without these phrases. Those that were joined through one of them stay together."""
    kept: list[Link] = []
    cut = Forest()
    for link in links:
        if link.phrase in leavers or link.other in leavers:
            cut.join(link)
        else:
            kept.append(link)
    touching = {phrase: link for link in cut.links for phrase in link[:2]}
    for group in cut.groups():
        stayers = sorted(set(group) - leavers, key=lambda phrase: (-touching[phrase].strength, phrase))
        kept += [Link(phrase, stayers[0], touching[phrase].strength, _BYPASSED) for phrase in stayers[1:]]
    return kept


def settle(
    forest: Forest,
    previous: Mapping[int, int],
    *,
    prominence: Callable[[int], tuple[int, ...]],
    unused_id: Callable[[], int],
) -> list[Membership]:
    """A row for each phrase but those that are alone under their own id.

    `previous` gives the cluster of each phrase that had a row. The most prominent member is canonical.
    """
    groups = forest.groups()
    groups += [[phrase] for phrase in previous if len(forest.members(phrase)) == 1]
    neighbours: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for phrase, other, _, reason in forest.links:
        neighbours[phrase].append((other, reason))
        neighbours[other].append((phrase, reason))

    rows: list[Membership] = []
    for group, cluster in zip(groups, _lasting_ids(groups, previous, unused_id), strict=True):
        if group != [cluster]:
            canonical = max(group, key=prominence) if len(group) > 1 else group[0]
            rows += [
                Membership(phrase, cluster, canonical, *why) for phrase, why in _walk(canonical, neighbours)
            ]
    return rows


def _lasting_ids(
    groups: list[list[int]], previous: Mapping[int, int], unused_id: Callable[[], int]
) -> list[int]:
    """Each old id goes to the group with most of its phrases. Of several, a group takes the best shared."""
    claims = Counter(
        (previous.get(phrase, phrase), number) for number, group in enumerate(groups) for phrase in group
    )
    ids: dict[int, int] = {}
    taken: set[int] = set()
    for cluster, number in sorted(
        claims, key=lambda claim: (-claims[claim], claim[0], min(groups[claim[1]]))
    ):
        if number not in ids and cluster not in taken:
            ids[number] = cluster
            taken.add(cluster)
    taken.update(previous.values())
    for number, group in enumerate(groups):
        if number not in ids:
            ids[number] = min(set(group) - taken, default=None) or unused_id()
    return [ids[number] for number in range(len(groups))]


def _walk(
    canonical: int, neighbours: Mapping[int, list[tuple[int, str]]]
) -> Iterator[tuple[int, tuple[int | None, str | None]]]:
    """Each member of a tree, with the one next to it on the way to the canonical phrase, and the reason."""
    waiting: list[tuple[int, int | None, str | None]] = [(canonical, None, None)]
    while waiting:
        phrase, joined, reason = waiting.pop()
        yield phrase, (joined, reason)
        waiting += [(other, phrase, why) for other, why in neighbours.get(phrase, ()) if other != joined]
