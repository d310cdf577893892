// The model's replies, which arrive in pieces.

import { byId, element } from "./dom.js";

const box = byId("reasoning");
let lastHeading = null;

export function clearReasoning() {
  box.replaceChildren();
  lastHeading = null;
}

export function appendReasoning(pieces) {
  for (const [round, label, text] of pieces) {
    const heading = `Step ${round} · ${label}`;
    if (heading !== lastHeading) box.append(element("h3", {}, heading), element("p", { dir: "auto" }));
    lastHeading = heading;
    box.lastChild.append(text);
  }
}
