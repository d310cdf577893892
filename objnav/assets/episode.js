// What is said of one episode.

import { html } from "./dom.js";

export const nameOf = (episode) => `${episode.scene}/${episode.id}`;
export const goalOf = (episode) => episode.goal;
// A category is short enough to stand in the heading, and several goals have a list of their own.
export const longGoalOf = (episode) => (episode.category || episode.legs.length ? "" : episode.goal);
export const STEPS = { title: "Steps", unit: "", value: (episode) => episode.steps };

// `run` is what `page_data` gives.
export const measuresOf = (run) =>
  run.metrics.map((metric, index) => ({ ...metric, value: (episode) => episode.values[index] }));

export function written({ unit, value }, episode) {
  const number = value(episode);
  if (number === null) return "–";
  return unit === "%" ? (100 * number).toFixed(1) : unit === "m" ? number.toFixed(2) : String(number);
}

export function outcomeLine(run, episode) {
  const tags = [...run.marks, ...episode.flags.map((flag) => flag.replaceAll("_", " "))];
  return html("p", { class: "dot" }, episode.outcome, ...tags.map((tag) => html("span", { class: "mark" }, tag)));
}

export const explanationLine = ({ explanation }) => explanation && html("p", { class: "explanation" }, explanation);

function legResult({ first, steps, closed, success, spl }) {
  if (first === null) return "never opened";
  const result = success ? `success, SPL ${(100 * spl).toFixed(1)}%` : closed ? "failure" : "not finished";
  return `${result}, steps ${first} to ${first + steps}`;
}

// One item for each goal, or nothing if the episode's only goal is text.
export function legList({ legs }) {
  const items = legs.map((leg) =>
    html("li", {}, html("span", { dir: "auto" }, leg.goal), " ", html("span", { class: "quiet" }, legResult(leg))));
  return items.length > 0 && html("ol", { class: "legs", "aria-label": "Goals" }, ...items);
}

export function measureList(run, episode) {
  const facts = [
    ...measuresOf(run).filter(({ name }) => !["success", "steps_taken"].includes(name)),
    { title: "Start distance", unit: "m", value: () => episode.start },
    { title: "Closest approach", unit: "m", value: () => episode.closest },
    STEPS,
    { title: "Collisions", unit: "", value: () => episode.collisions },
  ];
  const items = facts.filter((fact) => fact.value(episode) !== null).map((fact) =>
    html("div", {}, html("dt", {}, fact.title), html("dd", {}, `${written(fact, episode)} ${fact.unit}`)));
  return html("div", {},
    html("dl", { class: "measures" }, ...items),
    episode.aids.length > 0 && html("p", { class: "note" }, `Privileged aids: ${episode.aids.join(", ").replaceAll("_", " ")}`));
}
