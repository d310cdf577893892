// The report's list of episodes, and its breakdowns.

import { byId, html } from "./dom.js";
import { STEPS, explanationLine, legList, longGoalOf, measureList, measuresOf, nameOf, outcomeLine } from "./episode.js";
import { EpisodeList, makeSortable, sorted } from "./list.js";
import { drawMap } from "./map.js";

const data = JSON.parse(byId("data").textContent);

function showDetail(episode) {
  const parts = episode && [
    html("h3", {}, nameOf(episode), episode.category && ` · ${episode.category}`),
    outcomeLine(data, episode),
    explanationLine(episode),
    longGoalOf(episode) && html("p", { class: "long-goal quiet", dir: "auto" }, longGoalOf(episode)),
    legList(episode),
    episode.error && html("pre", {}, episode.error),
    episode.map && drawMap(episode.map, data),
    measureList(data, episode),
  ];
  byId("detail").className = episode?.kind ?? "";
  byId("detail").replaceChildren(...(parts ?? []).filter(Boolean));
}

const listed = ["spl", "distance_to_goal"].flatMap((name) => measuresOf(data).filter((each) => each.name === name));
const list = new EpisodeList(data.episodes, [...listed, STEPS].map((column) => ({ ...column, style: "number" })), showDetail);
list.filter({});

for (const table of document.querySelectorAll(".breakdown")) {
  makeSortable(table, (index, direction) => {
    const valueOf = ({ cells }) => (cells[index].dataset.value === "" ? null : Number(cells[index].dataset.value));
    table.tBodies[0].append(...sorted(table.tBodies[0].rows, valueOf, direction));
  });
}
for (const link of document.querySelectorAll("a[data-filter]")) {
  link.addEventListener("click", () => list.filter({ [link.dataset.filter]: link.textContent }));
}
