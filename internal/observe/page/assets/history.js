// Filters and pauses the history, and opens one of its calls in a dialog, which no update touches.

import { address, setQuery } from "./refresh.js";

const section = document.getElementById("history");
const dialog = document.getElementById("call");
const content = document.getElementById("call-content");
const copyButton = document.getElementById("call-copy");
const copyStatus = document.getElementById("call-copied");
let shownID = null;

function setPaused(paused) {
  section.querySelector(".pause input").checked = paused;
  document.getElementById("history-calls").toggleAttribute("data-paused", paused);
}

// fetchCall returns the nodes that show a call, or a sentence that says why there are none.
async function fetchCall(id) {
  try {
    const response = await fetch(`${address}calls/${encodeURIComponent(id)}`);
    const text = await response.text();
    return response.ok ? new DOMParser().parseFromString(text, "text/html").body.childNodes : [text];
  } catch {
    return ["patchbay ui does not answer."];
  }
}

async function openCall(id) {
  shownID = id;
  dialog.querySelector("h2").textContent = `Call ${id}`;
  content.textContent = "Loading…";
  copyStatus.textContent = "";
  copyButton.hidden = true;
  dialog.showModal();
  const nodes = await fetchCall(id);
  if (id !== shownID) return;
  content.replaceChildren(...nodes);
  copyButton.hidden = !document.getElementById("call-json");
}

copyButton.addEventListener("click", async () => {
  const json = document.getElementById("call-json");
  try {
    await navigator.clipboard.writeText(json.textContent);
    copyStatus.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(json);
    copyStatus.textContent = "The browser does not allow it. Copy the selection yourself.";
  }
});

// The browser gives the focus back to the call's row, unless that has left the list.
dialog.addEventListener("close", () => {
  if (!section.contains(document.activeElement)) section.focus({ preventScroll: true });
});

section.addEventListener("change", ({ target }) => {
  setPaused(target.matches(".pause input:checked"));
  if (target.matches("select")) setQuery({ [target.name]: target.value, rows: "" });
});

section.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-call]");
  if (row && (target.closest("button") || getSelection().isCollapsed)) openCall(row.dataset.call);
  if (target.matches("[data-rows]")) {
    setPaused(false);
    setQuery({ rows: target.dataset.rows });
  }
});
