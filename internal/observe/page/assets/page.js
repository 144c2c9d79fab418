// Starts the updates, and sends what the reader asks for.

import { hideFailure, showFailure } from "./failure.js";
import { holdMovedButtons } from "./guard.js";
import { address, refresh, setQuery } from "./refresh.js";

// sendOrder returns why the order failed, or "".
async function sendOrder(button) {
  const body = new URLSearchParams(new FormData(button.form, button));
  try {
    const response = await fetch(address, { method: "POST", body, redirect: "manual" });
    return response.type === "opaqueredirect" ? "" : await response.text();
  } catch {
    return "no answer came, so it may or may not have been done";
  }
}

document.addEventListener("submit", async (event) => {
  const button = event.submitter;
  if (button?.name !== "order") return;
  event.preventDefault();
  const card = button.closest("article");
  button.setAttribute("aria-busy", "true");
  holdMovedButtons(hideFailure);
  const failure = await sendOrder(button);
  if (failure) holdMovedButtons(() => showFailure(`${button.ariaLabel ?? button.textContent}: ${failure}`, card));
  await refresh();
  button.removeAttribute("aria-busy");
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-sort]")) setQuery({ sort: target.dataset.sort });
  if (target.matches("#failure button")) holdMovedButtons(hideFailure);
});

document.addEventListener("visibilitychange", refresh);
refresh();
