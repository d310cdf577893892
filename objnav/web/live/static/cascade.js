// Choosing a dataset, a split and an episode.

import { byId, setText } from "./assets/dom.js";

const list = byId("episodes");
let episodes = [];
let loadedIndex = null;

export function connectCascade(send) {
  for (const field of ["dataset", "split"]) {
    byId(field).addEventListener("change", ({ target }) => {
      send("load", { [field]: target.value });
      target.blur(); // hands the arrow keys back to driving
    });
  }
  list.addEventListener("change", () => send("select", { index: Number(list.value) }));
  list.addEventListener("click", () => list.blur());
  byId("search").addEventListener("input", showMatches);
  byId("search").addEventListener("keydown", ({ key, target }) => {
    if (key !== "Enter" || !list.length) return;
    send("select", { index: Number(list.options[0].value) });
    target.blur();
  });
}

export function showCatalogue(catalogue) {
  for (const field of ["dataset", "split"]) {
    byId(field).replaceChildren(...catalogue[`${field}s`].map(({ label, value }) => new Option(label, value)));
  }
  episodes = catalogue.episodes.map(({ index, scene, goal }) => {
    const label = `${index}: ${scene} → ${goal}`;
    return { index, label, searched: label.toLowerCase() };
  });
  byId("search").value = "";
  showMatches();
}

// Shows what the server has, which also takes back a choice that it refused.
export function showSelection({ dataset, split, episode_index }) {
  byId("dataset").value = dataset;
  byId("split").value = split;
  list.value = loadedIndex = episode_index;
}

function showMatches() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const matches = episodes.filter(({ searched }) => words.every((word) => searched.includes(word)));
  const options = new DocumentFragment();
  for (const { index, label } of matches) options.append(Object.assign(new Option(label, index), { title: label }));
  list.replaceChildren(options);
  list.value = loadedIndex;
  setText("matches", `${matches.length.toLocaleString("en")} of ${episodes.length.toLocaleString("en")}`);
}
