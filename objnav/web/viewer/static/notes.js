// What the agent noted and printed, and its model's calls, by step.

import { html } from "../assets/dom.js";

const asText = (value) => (value === null || value === undefined ? "" : String(value));

function noteLine({ kind, name, value }) {
  const text = kind === "count" ? `${name} +${value}` : asText(value);
  return html(kind === "printed" ? "pre" : "p", { class: kind, dir: "auto" }, text);
}

function callLine({ node, system, prompt, reply, images }) {
  const asked = [system, prompt].filter(Boolean).map(asText).join("\n\n");
  return html("div", { class: "call" },
    html("details", {},
      html("summary", {}, `${asText(node)} asked its model${images?.length ? ", with a picture" : ""}`),
      html("pre", {}, asked)),
    html("p", { dir: "auto" }, asText(reply) || "No reply."));
}

export class Notes {
  #series = new Map(); // of images, by name
  #items = []; // [step, its place in the log]

  constructor({ notes = [], calls = [], dropped = 0 }, goTo) {
    const lines = new Map();
    const add = (map, key, item) => (map.get(key) ?? map.set(key, []).get(key)).push(item);
    for (const note of notes) {
      if (note.kind === "image") add(this.#series, note.name, note);
      else add(lines, note.step, noteLine(note));
    }
    for (const call of calls) add(lines, Number(call.step) || 0, callLine(call));
    for (const [step, parts] of [...lines].sort(([a], [b]) => a - b)) {
      const jump = html("button", { title: "Go to this step" }, String(step));
      jump.addEventListener("click", () => goTo(step));
      this.#items.push([step, html("li", {}, jump, html("div", {}, ...parts))]);
    }
    this.figures = [...this.#series.keys()].map((name) =>
      html("figure", { class: "noted" }, html("img", { alt: name }), html("figcaption")));
    this.log = html("div", { class: "written" },
      this.#items.length > 0 && html("ol", { class: "log", "aria-label": "Notes" }, ...this.#items.map(([, item]) => item)),
      dropped > 0 && html("p", { class: "note" }, `Notes that were bad, or did not fit: ${dropped}.`));
  }

  show(step) {
    [...this.#series].forEach(([name, images], index) => {
      const [picture, caption] = this.figures[index].children;
      const latest = images.findLast((note) => note.step <= step);
      const note = latest ?? images[0];
      if (picture.getAttribute("src") !== note.value) picture.src = note.value;
      picture.classList.toggle("later", !latest);
      caption.textContent = note.step === step ? name : `${name}, ${latest ? "from" : "first at"} step ${note.step}`;
    });
    for (const [at, item] of this.#items) item.className = at === step ? "now" : at > step ? "later" : "";
    const [, nearest] = this.#items.findLast(([at]) => at <= step) ?? this.#items[0] ?? [];
    if (nearest) nearest.parentElement.scrollTop = nearest.offsetTop - 40;
  }
}
