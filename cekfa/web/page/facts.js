// Phrases, facts, their sources and the buttons that review them, as every panel shows them.

import { get, post } from "./api.js";
import { button, element, fill, folded, withTitle } from "./dom.js";
import { announceChange, go } from "./state.js";

const IDS_PER_REQUEST = 100;
const SOURCES_PER_FACT = 10;

export function phraseLink(phrase, kind = "noun") {
  const link = element(`a.phrase.${kind}`, element("bdi", phrase));
  link.href = `#${new URLSearchParams({ phrase, kind })}`;
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go({ phrase, kind });
    document.getElementById("search-form").scrollIntoView({ block: "nearest" });
  };
  return link;
}

export function commaSeparated(nodes) {
  return nodes.map((node, index) => [index > 0 && ", ", node]);
}

export function triple({ head, relation, tail }) {
  return element("span.triple", phraseLink(head), " ", phraseLink(relation, "relation"), " ", phraseLink(tail));
}

/** A Map from each fact's id to its sources. */
export async function sourcesOf(facts) {
  const ids = [...new Set(facts.map((fact) => fact.fact_id))];
  const found = new Map(ids.map((id) => [id, []]));
  for (let start = 0; start < ids.length; start += IDS_PER_REQUEST) {
    const wanted = ids.slice(start, start + IDS_PER_REQUEST).map((id) => ["fact_id", id]);
    for (const source of await get("sources", [...wanted, ["limit", SOURCES_PER_FACT]])) {
      found.get(source.fact_id).push(source);
    }
  }
  return found;
}

/** A fact with its source sentences. One that has none shows the line that it came from. */
export function factRow(fact, sources, ...controls) {
  const quoted = sources.filter((source) => source.sentence);
  const origin = sources.length ? !quoted.length && place(sources[0]) : element("span.place", "accepted");
  const context = fact.context ?? sources.find((source) => source.context)?.context;
  return element(
    "li.fact",
    element("div.row", element("span", triple(fact), context && [" ", element("bdi.tag", context)], " ", origin), controls),
    quoted.length > 0 && folded("div.sentences", quoted.map(quotation), 1),
  );
}

function quotation(source) {
  return element("blockquote", element("bdi", source.sentence), " ", place(source));
}

function place({ file, line, document }) {
  const shown = element("bdi.place", `${file.split("/").at(-1)}:${line}`);
  return withTitle(shown, [file, document].filter(Boolean).join("\n"));
}

/** Buttons for the offered verdicts, which give way to the verdict and an Undo. */
export function reviewControls({ head, relation, tail }, offered) {
  const controls = element("span.controls");
  const send = async (action) => {
    const reviewed = await post(`review/${action}`, { head, relation, tail });
    announceChange(controls);
    return reviewed;
  };
  const offer = () => {
    delete controls.dataset.verdict;
    fill(controls, offered.map((label) => button(label, () => decide(label.toLowerCase()), label.toLowerCase())));
  };
  const decide = async (action) => {
    const { verdict, previous } = await send(action);
    const undo = button("Undo", async () => {
      await send({ accepted: "accept", rejected: "reject" }[previous] ?? "clear");
      offer();
      controls.firstChild.focus({ preventScroll: true });
    });
    controls.dataset.verdict = verdict;
    fill(controls, element(`span.tag.${verdict}`, verdict), undo);
    undo.focus({ preventScroll: true });
  };
  offer();
  return controls;
}
