"""`canonicalize` and `clusters`."""

from typing import Annotated

import typer

from cekfa.cli.options import Db, Device, GraphName, Json, Yes, confirm, open_graph
from cekfa.cli.output import notice, print_fields, print_line, print_table, show
from cekfa.core.clusters import Canonicalization, Cluster, ClusterImport, ClusterScores, Correction
from cekfa.core.errors import UsageError

app = typer.Typer()
clusters = typer.Typer(no_args_is_help=True)
app.add_typer(clusters, name="clusters", help="Inspect, correct and score clusters of aliases.")

_SHOWN = 50

Relations = Annotated[bool, typer.Option("--relations", help="Relation phrases, not noun phrases.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take this correction back.")]
Encoding = Annotated[str, typer.Option("--encoding", metavar="NAME", help="The file's encoding.")]


@app.command()
def canonicalize(
    undo: Annotated[
        bool,
        typer.Option("--undo", help="Forget what was found, and go back to a benchmark folder's clusters."),
    ] = False,
    device: Device = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Find the noun phrases and relation phrases that mean the same.

    Facts are never rewritten. Your corrections and imported clusters stand. A benchmark folder's clusters are
    set aside.
    """
    with open_graph(db, graph) as opened:
        show(opened.canonicalize(undo=undo, device=device), as_json, _print_counts)


@clusters.command("show")
def show_clusters(
    phrase: Annotated[
        str | None, typer.Argument(metavar="PHRASE", help="Show only this phrase's cluster.")
    ] = None,
    relations: Relations = False,
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit", metavar="N", help=f"The most clusters. Default: {_SHOWN}, or all with --json."
        ),
    ] = None,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """List clusters, largest first, with the reason for each merge."""
    with open_graph(db, graph) as opened:
        found = opened.clusters.show(phrase, relations=relations, limit=limit)
    shown = found if as_json or limit else found[:_SHOWN]
    show(shown, as_json, _print_clusters)
    if not found:
        notice("No phrases are merged. `cekfa canonicalize` looks for aliases.")
    elif len(shown) < len(found):
        notice(f"{len(shown)} of {len(found):,} clusters. Name a phrase, or use --relations or --limit.")


@clusters.command()
def merge(
    phrases: Annotated[list[str], typer.Argument(metavar="PHRASE", help="Two phrases or more.")],
    relations: Relations = False,
    undo: Undo = False,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Put phrases in one cluster, now and after every later run."""
    if len(phrases) < 2:
        raise UsageError('Name two phrases or more: cekfa clusters merge "NYC" "New York City".')
    with open_graph(db, graph) as opened:
        show(opened.clusters.merge(*phrases, relations=relations, undo=undo), as_json, _print_clusters)


@clusters.command()
def separate(
    phrases: Annotated[
        list[str], typer.Argument(metavar="PHRASE", help="A phrase, then those to keep it from.")
    ],
    relations: Relations = False,
    undo: Undo = False,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Keep a phrase apart from others, now and after every later run.

    A phrase that is named alone is kept apart from every other.
    """
    with open_graph(db, graph) as opened:
        show(opened.clusters.separate(*phrases, relations=relations, undo=undo), as_json, _print_clusters)


@clusters.command()
def corrections(db: Db = None, graph: GraphName = None, as_json: Json = False) -> None:
    """List what `merge` and `separate` have recorded, oldest first."""
    with open_graph(db, graph) as opened:
        show(opened.clusters.corrections(), as_json, _print_corrections)


@clusters.command("import")
def import_clusters(
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="One cluster a line, the canonical phrase first.")
    ] = None,
    relations: Relations = False,
    encoding: Encoding = "utf-8",
    clear: Annotated[bool, typer.Option("--clear", help="Forget every imported cluster instead.")] = False,
    yes: Yes = False,
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Use your own clusters for the phrases that a file names."""
    if clear == (file is not None):
        raise UsageError("Name a file to import, or pass --clear alone.")
    with open_graph(db, graph) as opened:
        if file is None:
            confirm(f"Forget the clusters that were imported into {opened.name!r}?", yes)
            opened.clusters.clear_imported()
            show({"cleared": True}, as_json, lambda _: print_line("Forgot the imported clusters."))
            return
        imported = opened.clusters.import_(file, relations=relations, encoding=encoding)
    show(imported, as_json, _print_import)
    if imported.unknown:
        examples = ", ".join(map(repr, imported.unknown[:3]))
        notice(f"Left out, as the graph does not have them: {len(imported.unknown):,}, such as {examples}.")


@clusters.command()
def evaluate(
    gold: Annotated[
        str | None,
        typer.Option("--gold", metavar="FILE", help="Gold clusters. Default: those of the benchmark folder."),
    ] = None,
    relations: Relations = False,
    encoding: Encoding = "utf-8",
    db: Db = None,
    graph: GraphName = None,
    as_json: Json = False,
) -> None:
    """Score the clusters against gold ones: macro, micro and pairwise."""
    with open_graph(db, graph) as opened:
        show(opened.clusters.evaluate(gold, relations=relations, encoding=encoding), as_json, _print_scores)


def _print_counts(result: Canonicalization) -> None:
    print_table(
        ("kind", "phrases", "clusters", "with aliases", "phrases in those"),
        (
            (kind, counts.phrases, counts.clusters, counts.merged_clusters, counts.merged_phrases)
            for kind, counts in (("noun", result.nouns), ("relation", result.relations))
        ),
    )


def _print_clusters(found: list[Cluster]) -> None:
    rows = []
    for cluster in found:
        for member in cluster.members:
            opening = (cluster.cluster_id, cluster.kind) if member is cluster.members[0] else (None, None)
            rows.append((*opening, member.phrase, member.joined_to, member.reason or "canonical"))
    if rows:
        print_table(("cluster", "kind", "phrase", "merged with", "reason"), rows)


def _print_corrections(found: list[Correction]) -> None:
    print_table(
        ("action", "kind", "phrase", "other", "when"),
        (
            (
                row.action,
                row.kind,
                row.phrase,
                row.other or "(every other)",
                row.made_at,
            )
            for row in found
        ),
    )


def _print_import(imported: ClusterImport) -> None:
    print_fields({"Clusters imported": imported.clusters, "Phrases in them": imported.phrases})


def _print_scores(scores: ClusterScores) -> None:
    measures = {"macro": scores.macro, "micro": scores.micro, "pairwise": scores.pairwise}
    print_table(
        ("measure", "precision", "recall", "F1"),
        ((name, score.precision, score.recall, score.f1) for name, score in measures.items()),
    )
    print_line()
    print_fields(
        {
            "Mean F1": scores.mean_f1,
            "Phrases with a gold label": scores.labelled,
            "Phrases without one, left out": scores.unlabelled,
            "Clusters": scores.clusters,
            "Gold clusters": scores.gold_clusters,
        }
    )
