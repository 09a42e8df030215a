// A query's answers, each with its evidence.

import { post } from "./api.js";
import { button, element, folded, withTitle } from "./dom.js";
import { commaSeparated, factRow, phraseLink, reviewControls, sourcesOf } from "./facts.js";
import { current, go } from "./state.js";

const EVIDENCE_SHOWN = 3;
const PHRASES_SHOWN = 8;
const MORE_ANSWERS = 10;

export async function renderAnswers() {
  const { head, relation, tail, top } = current();
  if (!relation || !head === !tail) {
    return element("p.hint", "Give a relation and one end of the fact, in any wording. Leave the other end empty.");
  }
  const wanted = Number(top) || MORE_ANSWERS;
  const answer = await post("predict", { head, relation, tail, top: wanted, save: false });
  const { query, known, predictions } = answer;
  const sources = await sourcesOf(predictions.flatMap((prediction) => prediction.evidence));
  return [
    ["head", "relation", "tail"].map((side) => unseenNote(side, query[side])),
    known.length > 0 && element("p.known", element("span.label", "Already known"), " ", phraseList(known)),
    answer.little_evidence &&
      element("p.warning", "There is little evidence for any answer to this query: treat these as guesses."),
    element("ol.answers", predictions.map((prediction) => card(prediction, query.direction, sources))),
    !predictions.length && element("p.hint", "No other phrase is left to offer."),
    predictions.length === wanted && button("More answers", () => go({ top: wanted + MORE_ANSWERS }), "more"),
  ];
}

function unseenNote(side, resolved) {
  if (!resolved || resolved.phrase !== null) return null;
  const choices = resolved.similar
    .slice(0, 3)
    .map(({ phrase }) => button(element("bdi", phrase), () => go({ [side]: phrase })));
  return element(
    "p.unseen",
    element("q", element("bdi", resolved.text)),
    " is not in the graph, so it is read from its text. ",
    choices.length > 0 && ["Nearest: ", choices],
  );
}

function phraseList(phrases) {
  const links = commaSeparated(phrases.map((phrase) => phraseLink(phrase)));
  const [list, more] = folded("span", links, PHRASES_SHOWN);
  return [list, " ", more];
}

function card(prediction, direction, sources) {
  const { rank, aliases, evidence } = prediction;
  const link = prediction.new_link
    ? withTitle(element("span.tag.new", "new link"), "No known fact joins these two phrases")
    : withTitle(element("span.tag", "joined"), "A known fact already joins these two phrases, in other words");
  const facts = evidence.map((fact) => factRow(fact, sources.get(fact.fact_id)));
  return element(
    "li.answer",
    element("span.rank", `${rank}`),
    element(
      "div.row",
      element("span", element("h3", phraseLink(prediction[direction])), " ", link),
      strength(prediction),
      reviewControls(prediction, ["Accept", "Reject"]),
    ),
    aliases.length > 0 && element("p.aliases", "also ", phraseList(aliases)),
    facts.length ? folded("ul.evidence", facts, EVIDENCE_SHOWN) : element("p.hint", "No known fact supports this."),
  );
}

function strength({ confidence, score }) {
  if (confidence === null) {
    const why = "The graph was too small to measure confidence. Scores only give the order.";
    return withTitle(element("span.strength", `score ${score.toFixed(2)}`), why);
  }
  const bar = Object.assign(element("progress"), { value: confidence, ariaLabel: "Confidence" });
  const percent = confidence < 0.005 ? "<1%" : `${Math.round(100 * confidence)}%`;
  const meaning = "Confidence: how often an answer like this one was the missing fact";
  return withTitle(element("span.strength", bar, element("span", percent)), meaning);
}
