// Lets a button give its order only if the reader can have meant that very button.

const settleTime = 700; // in milliseconds: long enough to notice a change and hold back a click
const tolerance = 2; // in pixels, since scrolling rounds positions
const orderButton = "button[name=order]";
const timers = new WeakMap();

function hold(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(timers.get(button));
  timers.set(button, setTimeout(() => button.removeAttribute("aria-disabled"), settleTime));
}

// places returns where each button is in the window, and whether the bar at the top covers some of it.
function places() {
  const barEnd = document.querySelector(".top").getBoundingClientRect().bottom;
  return new Map([...document.querySelectorAll(orderButton)].map((button) => {
    const { x, y } = button.getBoundingClientRect();
    return [button, { x, y, covered: y < barEnd }];
  }));
}

// holdMovedButtons runs a change of the page. Each button that it adds, moves or uncovers takes no press for a moment.
export function holdMovedButtons(change) {
  const before = places();
  change();
  for (const [button, now] of places()) {
    const was = before.get(button);
    const stayed = was && Math.hypot(now.x - was.x, now.y - was.y) <= tolerance && now.covered === was.covered;
    if (!stayed) hold(button);
  }
}

const holdAll = () => document.querySelectorAll(orderButton).forEach(hold);
holdAll();

document.addEventListener("click", (event) => {
  if (event.target.closest("a.notice")) holdAll(); // the page is about to jump to the Approve buttons
  const button = event.target.closest(orderButton);
  const isRepeat = event.detail > 1; // the second click of a double click
  if (button && (isRepeat || button.matches("[aria-disabled], [aria-busy]"))) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches(orderButton)) event.preventDefault();
});
