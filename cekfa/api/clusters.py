"""Inspecting, correcting, importing and scoring clusters."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from cekfa.api.base import GraphBase
from cekfa.api.checks import checked_phrase
from cekfa.core.clusters import Action, Cluster, ClusterImport, ClusterScores, Correction, Link
from cekfa.core.errors import InputError, NotFoundError, UsageError
from cekfa.core.phrases import Kind, phrase_key
from cekfa.core.settling import apply_rules
from cekfa.learn.canonical.metrics import score_clusters
from cekfa.store import cluster_reading, clusters, corrections
from cekfa.store.graphs import lock_graph, require_graph
from cekfa.store.memberships import refresh_memberships
from cekfa.store.phrases import Phrase, find_phrases

File = str | os.PathLike[str]


class Clusters:
    """`graph.clusters`. Text names a noun phrase if it can, and else a relation phrase.

    `relations=True` settles it for text that is both.
    """

    def __init__(self, graph: GraphBase) -> None:
        self._graph = graph

    def show(
        self, phrase: str | None = None, *, relations: bool = False, limit: int | None = None
    ) -> list[Cluster]:
        """The cluster of one phrase, or else those of two phrases or more: nouns first, largest first."""
        if limit is not None and not 0 < limit < 2**63:
            raise UsageError("The limit must be a positive number of clusters.")
        with self._reading() as (connection, graph_id):
            if phrase is None:
                kind: Kind | None = "relation" if relations else None
                return cluster_reading.list_clusters(connection, graph_id, kind, limit)
            kind, (found,) = _resolve(connection, graph_id, [phrase], relations)
            return [cluster_reading.read_cluster(connection, graph_id, kind, found)]

    def merge(
        self, phrase: str, other: str, *more: str, relations: bool = False, undo: bool = False
    ) -> list[Cluster]:
        """Joins these phrases' clusters for good, or takes that back. Returns the resulting clusters."""
        return self._correct("merge", [phrase, other, *more], relations, undo)

    def separate(
        self, phrase: str, *others: str, relations: bool = False, undo: bool = False
    ) -> list[Cluster]:
        """Keeps a phrase apart from these others for good, or from every other if none is named."""
        return self._correct("separate", [phrase, *others], relations, undo)

    def corrections(self) -> list[Correction]:
        """Oldest first. Where two disagree, the newer one holds."""
        with self._reading() as (connection, graph_id):
            return corrections.list_corrections(connection, graph_id)

    def import_(
        self, source: File | Iterable[Sequence[str]], *, relations: bool = False, encoding: str = "utf-8"
    ) -> ClusterImport:
        """Takes clusters from a file, or from groups of phrases, each with its canonical phrase first.

        For the phrases that they name, they stand in place of all found, supplied or imported before.
        """
        groups = _read_groups(source, encoding)
        spellings = list(dict.fromkeys(spelling for group in groups for spelling in group))
        with self._writing() as (connection, graph_id):
            known = {kind: find_phrases(connection, graph_id, kind, spellings) for kind in _kinds(relations)}
            sorted_groups: dict[Kind, list[list[int]]] = defaultdict(list)
            matched: set[str] = set()
            for group in groups:
                kind = max(known, key=lambda kind: len(known[kind].keys() & group))
                if found := [spelling for spelling in group if spelling in known[kind]]:
                    matched.update(found)
                    sorted_groups[kind].append([known[kind][spelling].id for spelling in found])
            if not matched:
                raise InputError(
                    "The graph has none of these phrases. Ingest the facts first, or check --graph."
                )
            imported: list[list[int]] = []
            for kind, ids in sorted_groups.items():
                imported += _add_imported(connection, graph_id, kind, ids)
        unknown = tuple(spelling for spelling in spellings if spelling not in matched)
        return ClusterImport(len(imported), sum(map(len, imported)), unknown)

    def clear_imported(self) -> None:
        """Forgets every imported cluster."""
        with self._writing() as (connection, graph_id):
            for kind in _kinds(relations=False):
                clusters.replace_supplied(connection, graph_id, kind, [], None)

    def evaluate(
        self, gold: File | None = None, *, relations: bool = False, encoding: str = "utf-8"
    ) -> ClusterScores:
        """Scores the clusters in force against a file, or else the gold clusters of the graph's benchmark."""
        kind: Kind = "relation" if relations else "noun"
        spelled: dict[str, frozenset[str]] = {}
        if gold is not None:
            from cekfa.formats.clusters import read_gold

            kind, spelled = read_gold(_as_source(gold), encoding=encoding, kind=kind)
        with self._reading() as (connection, graph_id):
            assignment = cluster_reading.read_assignment(connection, graph_id, kind)
            labels: dict[int, set[str]] = defaultdict(set)
            if gold is None:
                labels = cluster_reading.read_gold_labels(connection, graph_id)
            for spelling, phrase in find_phrases(connection, graph_id, kind, spelled).items():
                labels[phrase.id] |= spelled[spelling]
        if not labels.keys().isdisjoint(assignment):
            return score_clusters(assignment, labels)
        if gold is None:
            raise NotFoundError(f"The graph has no gold clusters of {kind} phrases. Name a file with --gold.")
        advice = "For relation phrases, add --relations." if kind == "noun" else "Check --graph."
        raise InputError(f"None of the graph's {kind} phrases has a label in {gold}. {advice}")

    def _correct(self, action: Action, texts: list[str], relations: bool, undo: bool) -> list[Cluster]:
        with self._writing() as (connection, graph_id):
            if undo:
                kind, phrases = _take_back(connection, graph_id, action, texts, relations)
            else:
                kind, phrases = _resolve(connection, graph_id, texts, relations)
                keys = [phrase.key for phrase in phrases]
                if keys[0] in keys[1:]:
                    raise UsageError(f"{texts[0]!r} is named twice: letter case and spacing do not count.")
                for other in keys[1:] or keys:
                    corrections.add_correction(connection, graph_id, kind, action, keys[0], other)
            refresh_memberships(connection, graph_id)
            found = [cluster_reading.read_cluster(connection, graph_id, kind, phrase) for phrase in phrases]
        return list(dict.fromkeys(found))

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, int]]:
        with self._graph._database.read() as connection:
            yield connection, require_graph(connection, self._graph.name).id

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, int]]:
        with self._graph._database.write() as connection:
            yield connection, lock_graph(connection, require_graph(connection, self._graph.name).id).id


def _kinds(relations: bool) -> tuple[Kind, ...]:
    return ("relation",) if relations else ("noun", "relation")


def _resolve(
    connection: Connection, graph_id: int, texts: list[str], relations: bool
) -> tuple[Kind, list[Phrase]]:
    """The phrases for these texts, which must all be of one kind."""
    texts = [checked_phrase(text, "phrase") for text in texts]
    known = {kind: find_phrases(connection, graph_id, kind, texts) for kind in _kinds(relations)}
    kind = max(known, key=lambda kind: len(known[kind]))
    for text in texts:
        if text not in known[kind]:
            what = f"{kind} phrase" if known[kind] or relations else "phrase"
            option = " --relations" if kind == "relation" else ""
            raise NotFoundError(
                f"The graph has no {what} {text!r}. `cekfa similar PHRASE{option}` finds its spelling."
            )
    return kind, [known[kind][text] for text in texts]


def _take_back(
    connection: Connection, graph_id: int, action: Action, texts: list[str], relations: bool
) -> tuple[Kind, list[Phrase]]:
    """Drops a correction, even one whose phrases have left the graph, and returns those that remain."""
    texts = [checked_phrase(text, "phrase") for text in texts]
    for kind in _kinds(relations):
        known = find_phrases(connection, graph_id, kind, texts)
        keys = [known[text].key if text in known else phrase_key(text) for text in texts]
        dropped = [
            corrections.drop_correction(connection, graph_id, kind, action, keys[0], other)
            for other in keys[1:] or keys
        ]
        if any(dropped):
            return kind, [known[text] for text in texts if text in known]
    raise NotFoundError("There is no such correction. `cekfa clusters corrections` lists them.")


def _as_source(file: File) -> str | Path:
    return file if isinstance(file, str) else Path(file)


def _read_groups(source: File | Iterable[Sequence[str]], encoding: str) -> list[list[str]]:
    if isinstance(source, str | os.PathLike):
        from cekfa.formats.clusters import read_clusters

        return read_clusters(_as_source(source), encoding=encoding)
    groups = list(source)
    if any(isinstance(group, str) for group in groups):
        raise UsageError("A cluster is a list of phrases, such as [['New York City', 'NYC']].")
    return [[checked_phrase(text, "phrase") for text in group] for group in groups]


def _add_imported(
    connection: Connection, graph_id: int, kind: Kind, groups: list[list[int]]
) -> list[list[int]]:
    """Joins groups that share a phrase, and stores them over those imported before."""
    forest = apply_rules([], (Link(group[0], phrase, 1.0, "") for group in groups for phrase in group[1:]))
    named = dict.fromkeys(phrase for group in groups for phrase in group)
    joined: dict[int, list[int]] = defaultdict(list)
    for phrase in named:
        joined[forest.root(phrase)].append(phrase)
    earlier = [
        [phrase for phrase in group if phrase not in named]
        for group in clusters.read_imported(connection, graph_id, kind)
    ]
    clusters.replace_supplied(connection, graph_id, kind, [*earlier, *joined.values()], None)
    return list(joined.values())
