// Fetches the page again and again, and shows either what came or that nothing did.

import { hideFailureIfMended } from "./failure.js";
import { keepFocus } from "./focus.js";
import { holdMovedButtons } from "./guard.js";
import { followLogs } from "./logs.js";
import { mend } from "./mend.js";
import { searchTools } from "./search.js";

const interval = 1000;
const hiddenInterval = 3000; // a hidden tab still has a title to keep true
const fetchTimeout = 10_000;

export const address = location.origin + location.pathname; // fetch refuses an address with a password in it

let timer;
let latest = null; // controls the request whose answer is to be shown

export async function refresh() {
  clearTimeout(timer);
  latest?.abort();
  const request = new AbortController();
  latest = request;
  const answer = await fetchPage(AbortSignal.any([request.signal, AbortSignal.timeout(fetchTimeout)]));
  if (request !== latest) return;
  timer = setTimeout(refresh, document.hidden ? hiddenInterval : interval);
  holdMovedButtons(() => {
    showConnection(answer);
    if (answer?.ok) showPage(new DOMParser().parseFromString(answer.text, "text/html"));
  });
}

// fetchPage returns null if there is no answer.
async function fetchPage(signal) {
  try {
    const response = await fetch(address + location.search, { signal });
    return { ok: response.ok, text: await response.text() };
  } catch {
    return null;
  }
}

function showConnection(answer) {
  const refusal = document.getElementById("refusal");
  refusal.hidden = !answer || answer.ok;
  if (!refusal.hidden && refusal.textContent !== answer.text) refusal.textContent = answer.text;
  document.getElementById("no-answer").hidden = answer !== null;
  document.body.classList.toggle("disconnected", !answer?.ok);
  if (!answer?.ok) document.title = "Disconnected · patchbay";
}

function showPage(fresh) {
  document.title = fresh.title;
  keepFocus(() => followLogs(() => {
    for (const part of ["#notices", "main"]) mend(document.querySelector(part), fresh.querySelector(part));
  }));
  searchTools();
  hideFailureIfMended();
}

// setQuery puts a choice of the reader in the address, where the server reads it and a reload keeps it.
export function setQuery(values) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(values)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
  refresh();
}
