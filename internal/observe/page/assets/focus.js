// Keeps the keyboard's place when the element that has the focus goes away.

// keepFocus runs a change of the page. The focus passes from Stop to Start and back. From anything else it passes
// to what was around it, and so never to the Approve of another call.
export function keepFocus(change) {
  const focused = document.activeElement;
  const around = [];
  for (let element = focused; element; element = element.parentElement) around.push(element);
  change();
  if (document.activeElement === focused) return;

  const ancestor = around.find((element) => element.isConnected && element.matches("[tabindex], [data-toggle]"));
  const target = ancestor?.matches("[data-toggle]") ? ancestor.querySelector("button:last-of-type") : ancestor;
  (focused.isConnected ? focused : target)?.focus({ preventScroll: true });
}
