// Calls to the server. The token, if one is needed, is asked for once and kept for this tab.

let signingIn = null;

export function get(path, parameters = {}) {
  return call(`${path}?${new URLSearchParams(parameters)}`, {});
}

export function post(path, body) {
  return call(path, { method: "POST", body: JSON.stringify(body) }, { "Content-Type": "application/json" });
}

async function call(path, request, headers = {}) {
  const token = sessionStorage.getItem("token");
  const credentials = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}`, { ...request, headers: { ...headers, ...credentials } }).catch(() => {
    throw new Error("The server cannot be reached. Check that `cekfa serve` is still running.");
  });
  if (response.status === 401) {
    if (token === sessionStorage.getItem("token")) await (signingIn ??= askForToken(token !== null));
    return call(path, request, headers);
  }
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(error), { status: response.status });
}

function askForToken(wasRefused) {
  const dialog = document.getElementById("sign-in");
  const form = dialog.querySelector("form");
  document.getElementById("wrong-token").hidden = !wasRefused;
  dialog.showModal();
  dialog.onclose = () => signingIn && !dialog.open && dialog.showModal();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", form.elements.token.value.trim());
      signingIn = null;
      form.reset();
      dialog.close();
      resolve();
    };
  });
}
