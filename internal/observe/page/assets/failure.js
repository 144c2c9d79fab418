// Says why an order failed, until the reader dismisses that, gives another order, or the server is mended.

const banner = document.getElementById("failure");
let card = null; // of the server that the order was for
let seenFailing = false;

export function showFailure(text, serverCard) {
  banner.querySelector("p").textContent = text;
  banner.hidden = false;
  card = serverCard;
  seenFailing = Boolean(card?.hasAttribute("data-failing"));
}

export function hideFailure() {
  if (banner.contains(document.activeElement)) {
    (card?.isConnected ? card : document.querySelector("main")).focus({ preventScroll: true });
  }
  banner.hidden = true;
  card = null;
}

export function hideFailureIfMended() {
  if (!card) return;
  const failing = card.isConnected && card.hasAttribute("data-failing");
  if (seenFailing && !failing) hideFailure();
  seenFailing = failing;
}
