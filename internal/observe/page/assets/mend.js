// Makes a shown element equal to a fresh copy, and touches only what differs. That keeps focus, scrolling,
// selections, open logs and what the reader has typed.

// Scripts and the reader's own actions set these attributes, so the server's copy of the page lacks them.
const local = new Set(["open", "hidden", "aria-busy", "aria-disabled"]);

const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;

// A button is never turned into another, so a key press cannot land on something that has taken its place.
function identity(node) {
  if (!isElement(node)) return node.nodeName;
  return JSON.stringify([node.nodeName, node.getAttribute("id"), node.getAttribute("value")]);
}

export function mend(old, fresh) {
  if (!isElement(old)) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (!old.hasAttribute("data-paused")) {
    mendAttributes(old, fresh);
    mendChildren(old, fresh);
  }
}

function mendAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (local.has(name) || old.getAttribute(name) === value) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function mendChildren(old, fresh) {
  const unused = Map.groupBy(old.childNodes, identity);
  const wanted = [...fresh.childNodes].map((child) => {
    const kept = unused.get(identity(child))?.shift();
    if (kept) mend(kept, child);
    return kept ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();

  let at = old.firstChild;
  for (const child of wanted) {
    // Text gives way to an element, which would lose its focus and scrolling if it were moved.
    while (at && !isElement(at) && isElement(child)) {
      const text = at;
      at = at.nextSibling;
      text.remove();
    }
    if (child === at) at = at.nextSibling;
    else old.insertBefore(child, at);
  }
}
