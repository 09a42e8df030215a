// One phrase: its aliases, its neighbours and its facts.

import { get, post } from "./api.js";
import { correct } from "./decisions.js";
import { button, element, folded, withTitle } from "./dom.js";
import { commaSeparated, factRow, phraseLink, reviewControls, sourcesOf } from "./facts.js";
import { current, go } from "./state.js";

const FACTS_FETCHED = 200;
const SUGGESTIONS = 8;
const ROWS_SHOWN = 5;
const NEIGHBOURS_SHOWN = 3;

export async function renderPhrase() {
  const { phrase, kind: chosen = "noun" } = current();
  if (!phrase) return suggestions();
  const [cluster] = await get("clusters", { phrase, relations: chosen === "relation" }).catch(noneIfUnknown);
  const kind = cluster?.kind ?? chosen;
  const [similar, facts] = await Promise.all([
    post("similar", { phrase, relations: kind === "relation" }),
    cluster ? get("facts", { phrase, limit: FACTS_FETCHED }) : [],
  ]);
  if (!cluster) {
    return [
      element("p.unseen", element("q", element("bdi", phrase)), ` is not a ${kind} phrase of this graph.`),
      part("Nearest phrases", "nearest", similar.map((near) => neighbourRow(near, kind)), similar.length),
    ];
  }
  const members = new Set(cluster.members.map((member) => member.phrase));
  const neighbours = similar
    .filter((near) => !members.has(near.phrase))
    .map((near) => neighbourRow(near, kind, button("Merge", () => correct("merge", kind, [phrase, near.phrase]))));
  const sources = await sourcesOf(facts);
  const factRows = facts.map((fact) => factRow(fact, sources.get(fact.fact_id), factControls(fact, phrase)));
  const aliases = members.size > 1 ? cluster.members.map((member) => aliasRow(member, kind)) : [];
  return [
    part("Aliases", "alias-rows", aliases, ROWS_SHOWN),
    part("Similar phrases", "nearest", neighbours, NEIGHBOURS_SHOWN),
    part(facts.length < FACTS_FETCHED ? "Facts" : `The ${FACTS_FETCHED} most mentioned facts`, "facts", factRows, ROWS_SHOWN),
  ];
}

function noneIfUnknown(error) {
  if (error.status !== 404) throw error;
  return [];
}

async function suggestions() {
  const clusters = await get("clusters", { limit: SUGGESTIONS }).catch(noneIfUnknown);
  const links = commaSeparated(clusters.map(({ canonical, kind }) => phraseLink(canonical, kind)));
  return [
    element("p.hint", "See a phrase's facts, and correct which phrases count as its aliases."),
    links.length > 0 && element("p", element("span.label", "Most aliases"), " ", links),
  ];
}

function part(title, name, rows, shown) {
  return [element("h3.label", title), rows.length ? folded(`ul.${name}`, rows, shown) : element("p.hint", "None.")];
}

function aliasRow({ phrase, reason, joined_to }, kind) {
  const why = withTitle(element("span.place", reason ?? "canonical"), joined_to ? `Joined to ${joined_to}` : "");
  const separate = button("Separate", () => correct("separate", kind, [phrase]));
  return element("li.row", element("span", phraseLink(phrase, kind), " ", why), separate);
}

function neighbourRow({ phrase, similarity }, kind, control) {
  const nearness = withTitle(element("span.place", similarity.toFixed(2)), "Cosine similarity");
  return element("li.row", element("span", phraseLink(phrase, kind), " ", nearness), control);
}

function factControls(fact, phrase) {
  const { head, relation, tail } = fact;
  const isTail = tail.toLowerCase() === phrase.toLowerCase();
  const ask = () => {
    go({ head: isTail ? "" : head, relation, tail: isTail ? tail : "", top: "" });
    document.getElementById("ask-form").scrollIntoView({ block: "nearest" });
  };
  return [withTitle(button("Ask", ask), "Ask for more facts like this one"), reviewControls(fact, ["Reject"])];
}
