// Filters, sorts and pages a run's episodes.

import { byId, html } from "./dom.js";
import { goalOf, nameOf, written } from "./episode.js";

const PAGE_SIZE = 15;
const collator = new Intl.Collator("en", { numeric: true });

// Missing values come last in either direction.
export function sorted(items, valueOf, direction) {
  return [...items].sort((first, second) => {
    const [a, b] = [valueOf(first), valueOf(second)];
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
}

export function makeSortable(table, sort) {
  for (const button of table.tHead.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      const heading = button.parentElement;
      const ascending = heading.getAttribute("aria-sort") !== "ascending";
      for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      sort(heading.cellIndex, ascending ? 1 : -1);
    });
  }
}

function matches(episode, { search, outcome, ...groups }) {
  const text = [nameOf(episode), goalOf(episode), episode.error, episode.explanation, ...episode.flags].join(" ").toLowerCase();
  return text.includes(search.trim().toLowerCase())
    && (!outcome || outcome === episode.outcome || outcome === episode.kind)
    && Object.entries(groups).every(([name, group]) => !group || episode[name] === group);
}

export class EpisodeList {
  #filters = byId("filters");
  #table = byId("episode-list");
  #matching = [];
  #place = 0;
  #order = null;

  // `columns` follow the episode's name, goal and outcome. `onChoice` gets an episode, or none if none matches.
  constructor(episodes, columns, onChoice) {
    Object.assign(this, { episodes, onChoice });
    this.columns = [
      { title: "Episode", value: nameOf, style: "name" },
      { title: "Goal", value: goalOf, style: "goal" },
      { title: "Outcome", value: (episode) => episode.outcome, style: "dot" },
      ...columns,
    ];
    this.#table.tHead.rows[0].append(...this.columns.map(({ title, unit, style }) =>
      html("th", { class: style === "number" ? style : "" }, html("button", {}, unit ? `${title} (${unit})` : title))));
    makeSortable(this.#table, (index, direction) => {
      this.#order = [this.columns[index].value, direction];
      this.#refresh();
    });
    this.#filters.addEventListener("input", () => this.#refresh());
    this.#filters.addEventListener("submit", (event) => event.preventDefault());
    byId("clear").addEventListener("click", () => this.filter({}));
    byId("previous").addEventListener("click", () => this.#select(this.#first - PAGE_SIZE));
    byId("next").addEventListener("click", () => this.#select(this.#first + PAGE_SIZE));
  }

  get wanted() {
    return Object.fromEntries(new FormData(this.#filters));
  }

  get #first() {
    return this.#place - (this.#place % PAGE_SIZE);
  }

  // Sets every filter, and chooses the named episode if it matches.
  filter(wanted, name) {
    for (const field of this.#filters.querySelectorAll("[name]")) field.value = wanted[field.name] ?? "";
    this.#refresh(name);
  }

  move(places) {
    return this.#matching[this.#place + places] && this.#select(this.#place + places);
  }

  #refresh(name) {
    const wanted = this.wanted;
    const matching = this.episodes.filter((episode) => matches(episode, wanted));
    this.#matching = this.#order ? sorted(matching, ...this.#order) : matching;
    this.#select(Math.max(0, this.#matching.findIndex((episode) => nameOf(episode) === name)));
  }

  // Shows the episode at this place among those that match, and the page of the list that holds it.
  #select(place) {
    this.#place = place;
    const [first, count] = [this.#first, this.#matching.length];
    const rows = this.#matching.slice(first, first + PAGE_SIZE).map((episode, offset) => this.#row(episode, first + offset));
    this.#table.tBodies[0].replaceChildren(...rows);
    rows[place - first]?.setAttribute("aria-current", "true");
    byId("shown").textContent = count ? `${first + 1}–${first + rows.length} of ${count}` : "No episode matches.";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE_SIZE >= count;
    this.onChoice(this.#matching[place]);
    return rows[place - first];
  }

  #row(episode, place) {
    const cells = this.columns.map((column) => {
      const text = written(column, episode);
      return html("td", { class: `${column.style} ${column.kind?.(episode) ?? ""}`, title: text }, text);
    });
    const row = html("tr", { class: episode.kind, tabindex: 0 }, ...cells);
    row.addEventListener("click", () => this.#select(place).focus());
    row.addEventListener("keydown", (event) => {
      const target = place + { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
      if (!this.#matching[target]) return;
      event.preventDefault();
      this.#select(target).focus();
    });
    return row;
  }
}
