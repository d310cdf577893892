// Shows the steps in which the goal was visible, and outlines it in the frame.

import { html, svg } from "../assets/dom.js";

export class Sightings {
  node = null; // if the goal was ever seen
  outline = html("img", { class: "outline", alt: "The goal's outline", hidden: "" });
  #now = svg("line", { y1: 0, y2: 1 });
  #status = html("span", { class: "quiet" });

  // `sightings` has the first and the last step of each.
  constructor({ sightings, actions }, goTo) {
    this.spans = sightings;
    if (!sightings.length) return;
    const steps = actions.length + 1;
    const marks = sightings.map(([first, last]) => svg("rect", { x: first, width: last - first + 1, height: 1 }));
    const timeline = svg("svg", {
      viewBox: `0 0 ${steps} 1`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": "The steps in which the goal was visible",
    }, ...marks, this.#now);
    timeline.addEventListener("click", ({ clientX }) => {
      const { left, width } = timeline.getBoundingClientRect();
      goTo(Math.floor((steps * (clientX - left)) / width));
    });
    const [[firstStep]] = sightings;
    const jump = html("button", {}, `First sighting: step ${firstStep}`);
    jump.addEventListener("click", () => goTo(firstStep));
    const toggle = html("label", {}, html("input", { type: "checkbox", checked: "" }), " Outline the goal");
    this.node = html("div", { class: "sightings" }, timeline, jump, toggle, this.#status);
  }

  show(step) {
    for (const end of ["x1", "x2"]) this.#now.setAttribute(end, step + 0.5);
    const isVisible = this.spans.some(([first, last]) => first <= step && step <= last);
    this.#status.textContent = isVisible ? "The goal is visible." : "The goal is not visible.";
  }

  setOutline(url) {
    this.outline.hidden = !url;
    if (url) this.outline.src = url;
  }
}
