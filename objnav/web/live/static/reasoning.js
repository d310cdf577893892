// The model's replies, which arrive in pieces.

import { byId, html } from "./assets/dom.js";

const box = byId("reasoning");
let lastHeading = null;

export function clearReasoning() {
  box.replaceChildren();
  lastHeading = null;
}

export function appendReasoning(pieces) {
  for (const [round, label, text] of pieces) {
    const heading = `Step ${round} · ${label}`;
    if (heading !== lastHeading) box.append(html("h3", {}, heading), html("p", { dir: "auto" }));
    lastHeading = heading;
    box.lastChild.append(text);
  }
}
