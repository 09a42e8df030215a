// Ties the forms and the panels to the address.

import { renderAnswers } from "./answers.js";
import { get } from "./api.js";
import { renderDecisions } from "./decisions.js";
import { count, element, notify, panel } from "./dom.js";
import { renderPhrase } from "./phrase.js";
import { changes, current, go } from "./state.js";

const askForm = document.getElementById("ask-form");
const searchForm = document.getElementById("search-form");

const panels = {
  status: panel("status", renderStatus),
  answers: panel("answers", renderAnswers),
  phrase: panel("phrase", renderPhrase),
  decisions: panel("decisions", renderDecisions),
};
const followers = [
  { form: askForm, names: ["head", "relation", "tail", "top"], refresh: panels.answers },
  { form: searchForm, names: ["phrase", "kind"], refresh: panels.phrase },
];

async function renderStatus() {
  const { graph, facts, nouns, relations, model, next_step } = await get("status");
  document.title = `${graph} · cekfa`;
  const parts = facts
    ? [count(facts, "fact"), count(nouns + relations, "phrase"), model ? `model ${model.model_id}` : next_step]
    : ["no facts yet", next_step];
  return [element("strong", element("bdi", graph)), parts.map((part) => ` · ${part}`)];
}

function followAddress() {
  const state = current();
  for (const follower of followers) {
    const shown = JSON.stringify(follower.names.map((name) => state[name]));
    if (shown === follower.shown) continue;
    follower.shown = shown;
    follower.form.reset();
    for (const field of follower.form.elements) if (state[field.name]) field.value = state[field.name];
    follower.refresh();
  }
}

/** Even the same values are fetched again: the graph or its model may have changed. */
function submit(form, values) {
  followers.find((follower) => follower.form === form).shown = null;
  go(values);
  followAddress();
  panels.status();
}

function end(field) {
  const text = field.value.trim();
  return text === "?" ? "" : text;
}

askForm.onsubmit = (event) => {
  event.preventDefault();
  const { head, relation, tail } = askForm.elements;
  if (!end(head) === !end(tail)) {
    notify(element("span.error", "Give the head or the tail, and leave the other one empty."));
  } else {
    submit(askForm, { head: end(head), relation: relation.value.trim(), tail: end(tail), top: "" });
  }
};

document.getElementById("swap").onclick = () => {
  const { head, relation, tail } = askForm.elements;
  [head.value, tail.value] = [tail.value, head.value];
  if (relation.value && !end(head) !== !end(tail)) askForm.requestSubmit();
};

searchForm.onsubmit = (event) => {
  event.preventDefault();
  const { phrase, kind } = searchForm.elements;
  submit(searchForm, { phrase: phrase.value.trim(), kind: kind.value });
};

changes.addEventListener("change", ({ detail: origin }) => {
  for (const [id, refresh] of Object.entries(panels)) {
    if (!document.getElementById(id).contains(origin)) refresh();
  }
});

addEventListener("hashchange", followAddress);
followAddress();
panels.status();
panels.decisions();
