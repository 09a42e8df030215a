// Building the page. A string only ever becomes a text node, so a phrase cannot become markup.

const NOTICE_MILLISECONDS = 10_000;
let noticeTimer;

/** element("p.hint", "text", child) makes <p class="hint">. Arrays are flattened, and false or null left out. */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...present(children));
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
}

function present(children) {
  return children.flat(Infinity).filter(Boolean);
}

export function withTitle(node, title) {
  return Object.assign(node, { title });
}

/** It ignores the second click of a double click, which would land on whatever has taken its place. */
export function button(label, action, style = "quiet") {
  const node = Object.assign(element(`button.${style}`, label), { type: "button" });
  node.onclick = async (event) => {
    if (event.detail > 1 || node.ariaBusy) return;
    node.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      notify(element("span.error", error.message));
    } finally {
      node.ariaBusy = null;
    }
  };
  return node;
}

export function notify(...children) {
  const notice = document.getElementById("notice");
  fill(notice, children);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(notice), NOTICE_MILLISECONDS);
}

/** Returns a function that fills the node from `render`. Of overlapping calls, the last one is shown. */
export function panel(id, render) {
  const node = document.getElementById(id);
  let latest = 0;
  return async () => {
    const mine = ++latest;
    node.ariaBusy = "true";
    const content = await render().catch((error) => element("p.error", error.message));
    if (mine !== latest) return;
    fill(node, content);
    node.ariaBusy = null;
  };
}

/** The first items, and a button that shows the rest. */
export function folded(selector, items, shown) {
  const list = element(selector, items.slice(0, shown));
  const more = button(`Show ${items.length - shown} more`, () => (fill(list, items), more.remove()), "more");
  return [list, items.length > shown && more];
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
