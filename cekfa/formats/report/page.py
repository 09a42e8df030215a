"""The report's words, tables and order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

from matplotlib.figure import Figure

from cekfa.core.files import replacing
from cekfa.core.quality import Calibration, Evaluation, Metrics, TrainingReport, labelled_metrics
from cekfa.core.snapshot import Snapshot
from cekfa.formats.report import plots
from cekfa.formats.report.drawing import inline_svg, report_style
from cekfa.formats.report.relation_map import plot_relation_map

_SPLITS = {"test": "the test split", "valid": "the validation split"}
_FEW_QUERIES = 200


def write_report(
    path: Path,
    evaluation: Evaluation,
    training_report: TrainingReport,
    snapshot: Snapshot,
    text_space_name: str,
) -> None:
    with report_style():
        sections = {
            "Ranking": list(_ranking(evaluation)),
            "Confidence": list(_confidence(evaluation)),
            "Training": list(_training(training_report)),
            "Relation phrases": list(_relations(snapshot, text_space_name)),
        }
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    page = template.substitute(
        summary="\n".join(_summary(evaluation, training_report)),
        sections="\n".join(
            f"<h2>{title}</h2>\n<section>{''.join(parts)}</section>" for title, parts in sections.items()
        ),
    )
    with replacing(path) as stream:
        stream.write(page)


def _summary(evaluation: Evaluation, training: TrainingReport) -> Iterator[str]:
    source = _SPLITS.get(evaluation.split, "facts that were held out during training")
    caution = " So few queries give only rough figures." if evaluation.queries < _FEW_QUERIES else ""
    yield _note(
        f"{evaluation.queries:,} queries from {source}, for a model of {training.facts:,} facts.{caution}"
    )
    headline = {
        "MRR": f"{evaluation.mrr:.3f}",
        "Hits@1": f"{evaluation.hits_at_1:.3f}",
        "Hits@3": f"{evaluation.hits_at_3:.3f}",
        "Hits@10": f"{evaluation.hits_at_10:.3f}",
        "Mean rank": f"{evaluation.mr:,.0f}",
    }
    tiles = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in headline.items())
    yield f"<dl>{tiles}</dl>"


def _ranking(evaluation: Evaluation) -> Iterator[str]:
    rows = labelled_metrics(evaluation)
    models, directions, links = rows["models"], rows["directions"], rows["links"]
    yield _figure(
        "With and without the re-ranker",
        "MRR is the mean of one over the right answer's rank. Hits@k is how often it is in the first k.",
        plots.plot_measures(models),
    )
    if evaluation.by_in_degree:
        yield _figure(
            "Rare and common answers",
            "The in-degree counts the known facts that have the answer on the side that was asked for.",
            plots.plot_in_degree(evaluation.by_in_degree, evaluation.by_in_degree_without_reranker),
        )
    if directions:
        yield _figure(
            "Tail and head queries",
            "A tail query is (head, relation, ?), and a head query is (?, relation, tail).",
            plots.plot_measures(directions),
        )
    if links:
        yield _figure(
            "New links and joined pairs",
            "A pair is joined if a known fact already links it in other words, which is the easier case.",
            plots.plot_measures(links),
        )
    yield _metrics_table({label: row for section in rows.values() for label, row in section.items()})


def _confidence(evaluation: Evaluation) -> Iterator[str]:
    candidates = {"all answers": evaluation.calibration, "new links": evaluation.new_link_calibration}
    calibrations = {name: found for name, found in candidates.items() if found and plots.cuts(found)}
    if not calibrations:
        yield _note("The graph was too small to calibrate, so this model gives no confidence.")
        return
    yield _figure(
        "Calibration",
        "The first answer that `predict` would offer, grouped by confidence. On the diagonal, confidence "
        "means what it says. Larger dots hold more answers.",
        plots.plot_calibration(calibrations),
    )
    yield _figure(
        "Precision against threshold",
        "What a filter on confidence keeps of the top answers. A true answer that was not the held-out one "
        "counts as wrong.",
        plots.plot_thresholds(calibrations),
    )
    for name, calibration in calibrations.items():
        yield _cuts_table(name, calibration)


def _training(report: TrainingReport) -> Iterator[str]:
    cost = f"Training took {report.seconds:,.0f} s on {report.device}."
    if report.history:
        caption = f"{cost} Each stage has a loss of its own, and a line for each time that it was run."
        yield _figure("Training curve", caption, plots.plot_training(report.history), wide=True)
    else:
        yield _note(f"{cost} No epochs were recorded.")
    yield from map(_note, report.notices)


def _relations(snapshot: Snapshot, space_name: str) -> Iterator[str]:
    if figure := plot_relation_map(snapshot, space_name):
        yield _figure(
            "Map of relation phrases",
            f"Frequent relation phrases, in bold, each with its nearest neighbours under {space_name}. "
            "The projection is t-SNE, so the distances between groups mean little.",
            figure,
            wide=True,
        )
    else:
        yield _note("The graph has too few relation phrases for a map.")


def _metrics_table(groups: Mapping[str, Metrics]) -> str:
    rows = (
        (
            name,
            f"{group.queries:,}",
            *(f"{value:.3f}" for value in (group.mrr, group.hits_at_1, group.hits_at_3, group.hits_at_10)),
            f"{group.mr:,.0f}",
        )
        for name, group in groups.items()
    )
    return _table(("", "Queries", "MRR", "Hits@1", "Hits@3", "Hits@10", "Mean rank"), rows, wide=True)


def _cuts_table(name: str, calibration: Calibration) -> str:
    rows = (
        (f"confidence ≥ {cut.threshold:.2f}", f"{cut.answers:,}", f"{cut.share:.0%}", f"{cut.precision:.3f}")
        for cut in plots.cuts(calibration)
    )
    return _table((name.capitalize(), "Kept", "Share", "Precision"), rows)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, wide: bool = False) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>\n"

    return _card(f"<table>{line('th', columns)}{''.join(line('td', row) for row in rows)}</table>", wide)


def _figure(title: str, caption: str, figure: Figure, *, wide: bool = False) -> str:
    return _card(
        f"<figcaption><h3>{escape(title)}</h3>{_note(caption)}</figcaption>{inline_svg(figure)}", wide
    )


def _card(content: str, wide: bool) -> str:
    return f'<figure class="{"wide" if wide else "half"}">{content}</figure>\n'


def _note(text: str) -> str:
    return f"<p>{escape(text)}</p>"
