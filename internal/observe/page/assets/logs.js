// A server's log follows its newest line, and stands still while the reader pauses it, selects in it or scrolls back.

const scrollToEnd = (text) => text.scrollTo(0, text.scrollHeight);

function isBeingRead(log, text) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && selection.containsNode(text, true);
  const scrolledBack = text.scrollHeight - text.scrollTop - text.clientHeight > 4;
  return log.querySelector("input").checked || selected || scrolledBack || text.matches(":active");
}

// followLogs runs a change of the page.
export function followLogs(change) {
  for (const log of document.querySelectorAll(".log")) {
    const text = log.querySelector("pre");
    text.toggleAttribute("data-paused", log.open && isBeingRead(log, text));
  }
  change();
  document.querySelectorAll(".log[open] pre:not([data-paused])").forEach(scrollToEnd);
}

// The event does not bubble, so it is caught on its way down.
document.addEventListener("toggle", ({ target }) => {
  if (target.matches(".log[open]")) scrollToEnd(target.querySelector("pre"));
}, { capture: true });

document.addEventListener("change", ({ target }) => {
  if (target.matches(".log input:not(:checked)")) scrollToEnd(target.closest(".log").querySelector("pre"));
});
