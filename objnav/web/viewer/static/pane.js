// One run's side of the chosen episode.

import { get } from "../assets/api.js";
import { html } from "../assets/dom.js";
import { explanationLine, legList, measureList, nameOf, outcomeLine } from "../assets/episode.js";
import { drawMap, showSoFar } from "../assets/map.js";
import { Notes } from "./notes.js";
import { Sightings } from "./sightings.js";

// Calls `task` for the latest wish only, so that quick scrubbing queues nothing up.
function latestOnly(task) {
  let wish = null;
  let isBusy = false;
  return async (...given) => {
    wish = given;
    if (isBusy) return;
    isBusy = true;
    while (wish) {
      const next = wish;
      wish = null;
      await task(...next);
    }
    isBusy = false;
  };
}

function commandBox(command) {
  if (!command) return html("p", { class: "note" }, "No command can name this run's agent. Choose this episode in the code that played it.");
  const copy = html("button", {}, "Copy");
  const text = html("code", {}, command);
  copy.addEventListener("click", () => {
    getSelection().selectAllChildren(text);
    navigator.clipboard?.writeText(command).catch(() => {});
  });
  return html("div", { class: "command" }, text, copy);
}

export class Pane {
  node = html("section");
  #shown = null; // the episode that has been read, and the nodes that follow the step
  #name = null;
  #step = 0;

  constructor(run, number, title, goTo) {
    Object.assign(this, { run, number, title, goTo });
    this.episodes = new Map(run.episodes.map((episode) => [nameOf(episode), episode]));
  }

  find(name) {
    return this.episodes.get(name);
  }

  open(name) {
    [this.#name, this.#shown] = [name, null];
    this.node.setAttribute("aria-busy", "true");
    this.#read(name);
  }

  show(step) {
    this.#step = step;
    if (!this.#shown) return;
    const { actions, track, map, drawn, action, notes, sightings, legs, legItems } = this.#shown;
    const reached = Math.min(step, actions.length);
    action.textContent = reached < actions.length ? `Next: ${actions[reached]}` : `Ended at step ${reached}`;
    notes.show(reached);
    sightings.show(reached);
    const current = legs.findLastIndex(({ first }) => first !== null && first <= reached);
    legItems.forEach((item, index) => item.classList.toggle("now", index === current));
    if (!track) return;
    showSoFar(drawn, map, track.slice(0, reached + 1));
    this.#draw(this.#shown, reached);
  }

  #get(route, name, step = 0) {
    return get(`${route}?${new URLSearchParams({ run: this.number, episode: name, step })}`);
  }

  #read = latestOnly(async (name) => {
    const episode = this.find(name);
    let parts = [html("p", { class: "quiet" }, "This run has no record of it.")];
    try {
      const details = episode && (await this.#get("episode", name));
      if (name !== this.#name) return;
      if (episode) parts = this.#lay(episode, { ...details, name });
    } catch (error) {
      parts = [html("p", { class: "gap" }, error.message)];
    }
    this.node.className = episode?.kind ?? "";
    this.node.replaceChildren(...[this.title && html("h3", {}, this.title), ...parts].filter(Boolean));
    this.node.removeAttribute("aria-busy");
    this.show(this.#step);
  });

  #lay(episode, details) {
    const goals = legList(episode);
    const legItems = goals ? [...goals.children] : [];
    for (const [index, src] of Object.entries(details.photos ?? {})) {
      legItems[index].append(html("img", { src, alt: "The goal's photograph" }));
    }
    const shown = (this.#shown = {
      ...details,
      legs: episode.legs,
      legItems,
      drawn: details.map && drawMap(details.map, details.map),
      action: html("figcaption", { class: "action" }),
      rgb: html("img", { class: "rgb", alt: "What the agent saw" }),
      depth: html("img", { class: "depth", alt: "Depth" }),
      fault: html("p", { class: "gap", hidden: "" }),
      notes: new Notes(details, this.goTo),
      sightings: new Sightings(details, this.goTo),
    });
    const depthCaption = html("figcaption", {}, "Depth: lighter is nearer, and black is no reading");
    return [
      outcomeLine(this.run, episode),
      explanationLine(episode),
      shown.sightings.node,
      ...details.troubles.map((trouble) => html("p", { class: "gap" }, trouble)),
      shown.fault,
      goals,
      html("div", { class: "views" },
        html("figure", { class: "seen" }, details.track && shown.rgb, shown.sightings.outline, shown.action),
        details.track && html("figure", {}, shown.depth, depthCaption),
        shown.drawn,
        ...shown.notes.figures,
        shown.notes.log),
      details.error && html("pre", { class: "traceback" }, details.error),
      measureList(this.run, episode),
      commandBox(details.command),
    ];
  }

  #draw = latestOnly(async (shown, step) => {
    if (shown !== this.#shown || shown.rgb.dataset.step === String(step)) return;
    try {
      const frame = await this.#get("frame", shown.name, step);
      [shown.rgb.src, shown.depth.src, shown.rgb.dataset.step, shown.fault.hidden] = [frame.rgb, frame.depth, step, true];
      shown.sightings.setOutline(frame.outline);
    } catch (error) {
      [shown.fault.textContent, shown.fault.hidden] = [error.message, false];
      shown.sightings.setOutline(null);
    }
    shown.rgb.hidden = shown.depth.parentElement.hidden = !shown.fault.hidden;
  });
}
