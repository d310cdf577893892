// Keeps the list, the slider, the panes and the page's address on the same episode and step.

import { byId, setText } from "../assets/dom.js";
import { STEPS, longGoalOf, nameOf } from "../assets/episode.js";
import { EpisodeList } from "../assets/list.js";
import { Pane } from "./pane.js";

const PLAY_MS = 125;

const { runs, winners } = JSON.parse(byId("data").textContent);
const slider = byId("slider");
const panes = runs.map((run, number) => new Pane(run, number, runs.length > 1 ? `${"AB"[number]}: ${run.name}` : "", goTo));
let chosen;
let player = null;
let addressUpdate;

function choose(episode) {
  const isNew = episode !== chosen;
  chosen = episode;
  document.querySelector("main").hidden = !episode;
  if (episode && isNew) {
    play(false);
    setText("title", nameOf(episode) + (episode.category ? ` · ${episode.category}` : ""));
    setText("goal", longGoalOf(episode));
    slider.max = Math.max(...panes.map((pane) => pane.find(nameOf(episode))?.steps ?? 0));
    for (const pane of panes) pane.open(nameOf(episode));
  }
  goTo(isNew ? 0 : slider.valueAsNumber);
}

function goTo(step) {
  slider.value = step;
  setText("step", `step ${slider.value} of ${slider.max}`);
  if (chosen) for (const pane of panes) pane.show(slider.valueAsNumber);
  // Browsers limit how often the address may change.
  clearTimeout(addressUpdate);
  addressUpdate = setTimeout(writeAddress, 100);
}

function writeAddress() {
  const view = { ...list.wanted, episode: chosen && nameOf(chosen), step: chosen && slider.valueAsNumber };
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value));
  history.replaceState(null, "", `#${query.toString().replaceAll("%2F", "/")}`);
}

function readAddress(address) {
  const { episode, step, ...wanted } = Object.fromEntries(new URLSearchParams(new URL(address).hash.slice(1)));
  list.filter(wanted, episode);
  goTo(Number(step) || 0);
}

function play(isOn) {
  clearInterval(player);
  const isAtEnd = () => slider.value === slider.max;
  if (isOn && isAtEnd()) goTo(0);
  player = isOn ? setInterval(() => (isAtEnd() ? play(false) : goTo(slider.valueAsNumber + 1)), PLAY_MS) : null;
  setText("play", isOn ? "Pause" : "Play");
}

function onKey(event) {
  const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
  if (isTaken || event.target.matches("select, [type=search]")) return;
  if (event.key === " " && event.target.matches("button, summary")) return;
  const stride = event.shiftKey ? 10 : 1;
  const act = {
    ArrowLeft: () => goTo(slider.valueAsNumber - stride),
    ArrowRight: () => goTo(slider.valueAsNumber + stride),
    Home: () => goTo(0),
    End: () => goTo(slider.max),
    ArrowUp: () => list.move(-1),
    ArrowDown: () => list.move(1),
    g: () => document.querySelector(".sightings button")?.click(),
    " ": () => play(!player),
  }[event.key];
  if (!act) return;
  event.preventDefault();
  act();
}

function columnOfB() {
  const inB = (episode) => panes[1].find(nameOf(episode));
  for (const episode of runs[0].episodes.filter(inB)) {
    const [a, b] = [episode, inB(episode)].map(({ kind }) => kind === "success");
    episode.winner = winners[a === b ? (a ? 2 : 3) : a ? 0 : 1];
  }
  return { title: "In B", style: "dot", value: (episode) => inB(episode)?.outcome ?? null, kind: (episode) => inB(episode)?.kind ?? "unscored" };
}

const list = new EpisodeList(runs[0].episodes, [runs.length > 1 ? columnOfB() : { ...STEPS, style: "number" }], choose);
byId("panes").append(...panes.map((pane) => pane.node));
byId("play").addEventListener("click", () => play(!player));
byId("filters").addEventListener("change", ({ target }) => target.matches("select") && target.blur());
slider.addEventListener("input", () => goTo(slider.valueAsNumber));
document.addEventListener("keydown", onKey);
// Not `location`, which a pending writeAddress may have overwritten before the event arrives.
window.addEventListener("hashchange", ({ newURL }) => readAddress(newURL));
readAddress(location.href);
