// Fetches the page again and updates the shown one in place, which keeps focus, scrolling, open logs and a search.

const interval = 1000;
const address = location.origin + location.pathname; // fetch refuses an address with a password in it
const main = document.querySelector("main");
const link = document.getElementById("link");
const failure = document.getElementById("failure");

// The reader's own actions set these attributes, so the server's copy of the page lacks them.
const local = new Set(["open", "hidden", "aria-busy"]);

// A button is never turned into another, so a key press cannot land on something that has taken its place.
const identity = (node) => `${node.nodeName} ${node.id} ${node.nodeName === "BUTTON" ? node.value : ""}`;

function mend(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (local.has(name) || old.getAttribute(name) === value) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.childNodes].map(identity));
  for (const child of [...old.childNodes]) {
    if (!wanted.has(identity(child))) child.remove();
  }
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    // White space gives way to an element, which would otherwise be built again and lose its focus.
    while (at?.nodeType === Node.TEXT_NODE && child.nodeType === Node.ELEMENT_NODE) {
      at = at.nextSibling;
      (at?.previousSibling ?? old.lastChild).remove();
    }
    if (at && identity(at) === identity(child)) {
      mend(at, child);
      at = at.nextSibling;
    } else {
      old.insertBefore(child, at);
    }
  }
  while (at?.nextSibling) at.nextSibling.remove();
  at?.remove();
}

function search() {
  for (const section of main.querySelectorAll(".tools")) {
    const words = section.querySelector("input").value.toLowerCase().split(/\s+/);
    for (const row of section.querySelectorAll("tbody tr")) {
      const text = row.textContent.toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
  }
}

async function request(options) {
  const response = await fetch(address, options);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  mend(main, new DOMParser().parseFromString(text, "text/html").querySelector("main"));
  search();
}

async function refresh() {
  try {
    if (!document.hidden) await request({ signal: AbortSignal.timeout(10 * interval) });
    link.textContent = "";
  } catch {
    link.textContent ||= "patchbay does not answer. This is the last that it showed.";
  }
  setTimeout(refresh, interval);
}

main.addEventListener("input", search);
main.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  form.setAttribute("aria-busy", "true");
  failure.hidden = true;
  try {
    await request({ method: "POST", body: new URLSearchParams(new FormData(form, event.submitter)) });
  } catch (error) {
    failure.textContent = error.message;
    failure.hidden = false;
    failure.scrollIntoView({ block: "nearest" });
  }
  form.removeAttribute("aria-busy");
});
setTimeout(refresh, interval);
