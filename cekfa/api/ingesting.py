"""Loading triples, and taking a load out again."""

import math
import os
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import fields
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from cekfa.api.base import GraphBase
from cekfa.api.exporting import format_of
from cekfa.core.errors import InputError, UsageError
from cekfa.core.facts import Ingest, IngestSummary, RejectedRow, Undone
from cekfa.core.files import replacing
from cekfa.core.rows import Delivery
from cekfa.store import graphs, ingests
from cekfa.store.ingests import BenchmarkClusters
from cekfa.store.merging import Merged, merge
from cekfa.store.staging import Staging
from cekfa.store.undoing import undo_ingest
from cekfa.store.upkeep import refresh_statistics

if TYPE_CHECKING:
    from cekfa.api.screening import Screen

StrPath = str | os.PathLike[str]
Input = StrPath | Iterable[Any]


class Ingests:
    """`graph.ingests`: the record of what was loaded."""

    def __init__(self, graph: GraphBase) -> None:
        self._graph = graph

    def list(self) -> list[Ingest]:
        """Oldest first."""
        with self._graph._database.read() as connection:
            graph = graphs.find_graph(connection, self._graph.name)
            return ingests.list_ingests(connection, graph.id) if graph else []

    def undo(self, ingest_id: int) -> Undone:
        """Removes an ingest's rows. A fact stays if another ingest delivered it, or a review accepted it."""
        with self._graph._database.write() as connection:
            graph = graphs.lock_graph(connection, graphs.require_graph(connection, self._graph.name).id)
            return undo_ingest(connection, graph.id, ingest_id)


class Ingesting(GraphBase):
    @property
    def ingests(self) -> Ingests:
        return Ingests(self)

    def ingest(
        self,
        *inputs: Input,
        format: str | None = None,
        columns: str | Sequence[str] | None = None,
        encoding: str = "utf-8",
        dry_run: bool = False,
        strict: bool = False,
        min_confidence: float | None = None,
        skip_pronouns: bool = False,
        rejected: StrPath | None = None,
    ) -> IngestSummary:
        """Loads files, benchmark folders, lists of paths or iterables of triples, all or nothing.

        A bad row is rejected and the rest load, unless `strict`. `rejected` names a file for every row that
        was not loaded. `dry_run` gives the same counts and changes nothing.
        """
        from cekfa.api.screening import Screen
        from cekfa.formats import exporters

        chosen = list(_flatten(inputs))
        _check(chosen, min_confidence, rejected)
        with self._database.write() as connection:
            with ExitStack() as stack:
                report = stack.enter_context(replacing(Path(rejected))) if rejected else None
                spool = stack.enter_context(tempfile.TemporaryFile("w+")) if rejected else None
                screen = Screen(min_confidence, skip_pronouns, hint_columns=columns is None, spool=spool)
                staging = Staging(connection, self.name)
                clusters = self._stage(
                    chosen, staging, screen, format=format, columns=columns, encoding=encoding
                )
                if rejected and report:
                    header = [field.name for field in fields(RejectedRow)]
                    exporters.write(format_of(Path(rejected)), header, screen.rejected_rows(), report)
            if strict and screen.bad:
                first = screen.first_bad[0]
                raise InputError(
                    f"{first.file}, line {first.line}: {first.reason}.\nNothing was loaded (bad rows: "
                    f"{screen.bad:,}). Mend them, or leave out --strict to load the rest."
                )
            summary = self._record(connection, staging, screen, clusters, dry_run=dry_run)
        if screen.without_confidence:
            self._progress.note(f"Rows that give no confidence were kept: {screen.without_confidence:,}.")
        return summary

    def _stage(
        self, inputs: Sequence[Input], staging: Staging, screen: "Screen", **reading: Any
    ) -> BenchmarkClusters:
        from cekfa.formats.checks import storable

        clusters = BenchmarkClusters([], [])
        seen: set[str] = set()
        with self._progress.task("Reading rows") as advance:
            for given in inputs:
                is_file = isinstance(given, str | os.PathLike) and given != "-"
                with _open(given, **reading) as delivery:
                    for table in delivery.tables:
                        rows = screen.sift(table, advance)
                        location = storable(os.path.realpath(table.file)) if is_file else table.file
                        if is_file and location in seen:
                            deque(rows, maxlen=0)  # a file named twice is counted twice, and stored once
                            continue
                        seen.add(location)
                        staging.add(table, rows, location=location, distinct_keys=delivery.distinct_keys)
                    clusters.supplied.extend(map(list, delivery.supplied_clusters))
                    clusters.gold.extend(map(list, delivery.gold_clusters))
        return clusters

    def _record(
        self,
        connection: Connection,
        staging: Staging,
        screen: "Screen",
        clusters: BenchmarkClusters,
        *,
        dry_run: bool,
    ) -> IngestSummary:
        """Merges what was staged, and rolls that back if it was a rehearsal or brought nothing new."""
        with self._progress.task("Merging them with the graph"), connection.begin_nested() as merging:
            graph = graphs.create_graph(connection, self.name)
            ingest_id = ingests.start_ingest(connection, graph.id)
            merged = merge(connection, graph, ingest_id, staging.files)
            has_clusters = bool(clusters.supplied or clusters.gold)
            earlier = ingests.latest_clusters(connection, graph.id) if has_clusters else None
            is_news = merged.rows or (has_clusters and (earlier is None or earlier[1] != clusters))
            if dry_run or not is_news:
                merging.rollback()
                return _summarize(None, screen, merged, dry_run=dry_run)
            summary = _summarize(ingest_id, screen, merged, dry_run=False)
            ingests.finish_ingest(connection, ingest_id, summary)
            refresh_statistics(connection, graph.id, merged.rows)
            if has_clusters:
                ingests.store_clusters(connection, graph.id, ingest_id, clusters)
            return summary


def _open(given: Input, **reading: Any) -> AbstractContextManager[Delivery]:
    from cekfa.formats import deliver_triples, open_delivery

    if isinstance(given, str | os.PathLike):
        return open_delivery(given, **reading)
    return nullcontext(deliver_triples(given))


def _flatten(inputs: Iterable[Input]) -> Iterator[Input]:
    """Replaces each list of paths by its paths. An iterable's first item says which it is."""
    for given in inputs:
        if isinstance(given, str | os.PathLike) or hasattr(given, "itertuples"):
            yield given
        elif not isinstance(given, Iterable) or isinstance(given, bytes | dict) or hasattr(given, "read"):
            raise UsageError(f"ingest takes paths or an iterable of triples, not {type(given).__name__}.")
        else:
            items = iter(given)
            first = list(islice(items, 1))
            if first and isinstance(first[0], str | os.PathLike):
                yield from _flatten(chain(first, items))
            else:
                yield chain(first, items)


def _check(inputs: Sequence[Input], min_confidence: float | None, rejected: StrPath | None) -> None:
    paths = [given for given in inputs if isinstance(given, str | os.PathLike)]
    if not inputs:
        raise UsageError("Name at least one file to load.")
    if paths.count("-") > 1:
        raise UsageError("Standard input can be read only once. Give `-` once.")
    if min_confidence is not None and not math.isfinite(min_confidence):
        raise UsageError("--min-confidence must be a finite number.")
    if rejected:
        format_of(Path(rejected))
        target = Path(rejected).resolve()
        if target.exists() and any(Path(path).resolve() in (target, target.parent) for path in paths):
            raise UsageError(f"--rejected {rejected} would overwrite an input. Choose another name.")


def _summarize(ingest_id: int | None, screen: "Screen", merged: Merged, *, dry_run: bool) -> IngestSummary:
    loaded = screen.passed["train"]
    rejected = screen.bad + screen.skipped
    return IngestSummary(
        ingest_id=ingest_id,
        rows=loaded + rejected,
        added=merged.facts,
        duplicates=loaded - merged.facts,
        rejected=rejected,
        skipped=screen.skipped,
        withheld=merged.withheld,
        valid=screen.passed["valid"],
        test=screen.passed["test"],
        pronoun_share=screen.pronoun_heads / loaded if loaded else 0.0,
        dry_run=dry_run,
        files=tuple(screen.files),
        first_rejected=tuple(screen.first_bad),
    )
