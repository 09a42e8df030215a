// The verdicts and corrections in force, each of which can be taken back.

import { get, post } from "./api.js";
import { button, element, folded, notify } from "./dom.js";
import { phraseLink, triple } from "./facts.js";
import { announceChange } from "./state.js";

const FETCHED = 200;
const SHOWN = 5;
const DONE = { merge: "merged", separate: "separated" };

export async function correct(action, kind, phrases, undo = false) {
  await post(`clusters/${action}`, { phrases, relations: kind === "relation", undo });
  announceChange();
  const takeBack = button("Undo", () => correct(action, kind, phrases, true));
  notify(undo ? "Taken back." : [element("span", describe(action, kind, phrases)), takeBack]);
}

export async function renderDecisions() {
  const [verdicts, corrections] = await Promise.all([
    get("review", { limit: FETCHED }),
    get("clusters/corrections", { limit: FETCHED }).catch((error) => (error.status === 404 ? [] : Promise.reject(error))),
  ]);
  const rows = [...verdicts.map(verdictRow), ...corrections.map(correctionRow)]
    .sort((one, other) => other.time - one.time)
    .slice(0, FETCHED)
    .map(({ text, takeBack }) => element("li.row", element("span", text), button("Take back", takeBack)));
  if (!rows.length) return element("p.hint", "What you accept, reject, merge or separate is listed here.");
  return folded("ul", rows, SHOWN);
}

function verdictRow({ head, relation, tail, verdict, reviewed_at }) {
  return {
    time: Date.parse(reviewed_at),
    text: [element(`span.tag.${verdict}`, verdict), " ", triple({ head, relation, tail })],
    takeBack: () => post("review/clear", { head, relation, tail }).then(() => announceChange()),
  };
}

function correctionRow({ action, kind, phrase, other, made_at }) {
  const phrases = other === null ? [phrase] : [phrase, other];
  return {
    time: Date.parse(made_at),
    text: describe(action, kind, phrases),
    takeBack: () => correct(action, kind, phrases, true),
  };
}

function describe(action, kind, [phrase, other]) {
  return [
    element("span.tag", DONE[action]),
    " ",
    phraseLink(phrase, kind),
    action === "merge" ? " with " : " from ",
    other ? phraseLink(other, kind) : "every other phrase",
  ];
}
