// Filters, sorts and pages the episodes, and sorts the breakdowns.

const PAGE_SIZE = 15;
const find = (id) => document.getElementById(id);
const filters = find("filters");
const list = find("episode-list");
const collator = new Intl.Collator("en", { numeric: true });

const nameOf = (episode) => `${episode.scene}/${episode.id}`;
const goalOf = (episode) => episode.category ?? episode.instruction ?? "";
const metric = (name) => {
  const index = data.metrics.findIndex((each) => each.name === name);
  return index < 0 ? null : { ...data.metrics[index], value: (episode) => episode.values[index] };
};
const START = { title: "Start distance", unit: "m", value: (episode) => episode.start };
const STEPS = { title: "Steps", unit: "", value: (episode) => episode.steps };
const FACTS = [
  ...data.metrics.map(({ name }) => metric(name)).filter(({ name }) => !["success", "steps_taken"].includes(name)),
  START,
  { title: "Closest approach", unit: "m", value: (episode) => episode.closest },
  STEPS,
  { title: "Collisions", unit: "", value: (episode) => episode.collisions },
];
const COLUMNS = [
  { title: "Episode", value: nameOf, style: "name" },
  { title: "Goal", value: goalOf, style: "goal" },
  { title: "Outcome", value: (episode) => episode.outcome, style: "dot" },
  ...[metric("spl"), metric("distance_to_goal"), STEPS].filter(Boolean).map((column) => ({ ...column, style: "number" })),
];

let matching = [];
let page = 0;
let order = null;

function written({ unit, value }, episode) {
  const number = value(episode);
  if (number === null) return "–";
  return unit === "%" ? (100 * number).toFixed(1) : unit === "m" ? number.toFixed(2) : String(number);
}

// Missing values come last in either direction.
function sorted(items, valueOf, direction) {
  return [...items].sort((first, second) => {
    const [a, b] = [valueOf(first), valueOf(second)];
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
}

function makeSortable(table, sort) {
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
  const text = [nameOf(episode), goalOf(episode), episode.error, ...episode.flags].join(" ").toLowerCase();
  return text.includes(search.trim().toLowerCase())
    && (!outcome || outcome === episode.outcome || outcome === episode.kind)
    && Object.entries(groups).every(([name, group]) => !group || episode[name] === group);
}

function refresh() {
  const wanted = Object.fromEntries(new FormData(filters));
  matching = data.episodes.filter((episode) => matches(episode, wanted));
  if (order) matching = sorted(matching, ...order);
  select(0);
}

// Shows the episode at this place among those that match, and the page of the list that holds it.
function select(place) {
  page = Math.floor(place / PAGE_SIZE);
  const first = page * PAGE_SIZE;
  const rows = matching.slice(first, first + PAGE_SIZE).map((episode, offset) => listRow(episode, first + offset));
  list.tBodies[0].replaceChildren(...rows);
  rows[place - first]?.setAttribute("aria-current", "true");
  find("shown").textContent = rows.length ? `${first + 1}–${first + rows.length} of ${matching.length}` : "No episode matches.";
  find("previous").disabled = page === 0;
  find("next").disabled = first + PAGE_SIZE >= matching.length;
  find("detail").className = matching[place]?.kind ?? "";
  find("detail").replaceChildren(...(rows.length ? detail(matching[place]).filter(Boolean) : []));
  return rows[place - first];
}

function listRow(episode, place) {
  const cells = COLUMNS.map((column) => {
    const text = written(column, episode);
    return html("td", { class: column.style, title: text }, text);
  });
  const row = html("tr", { class: episode.kind, tabindex: 0 }, ...cells);
  row.addEventListener("click", () => select(place).focus());
  row.addEventListener("keydown", (event) => {
    const target = place + { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
    if (!matching[target]) return;
    event.preventDefault();
    select(target).focus();
  });
  return row;
}

function detail(episode) {
  const tags = [...data.marks, ...episode.flags.map((flag) => flag.replaceAll("_", " "))];
  const facts = FACTS.filter((fact) => fact.value(episode) !== null).map((fact) =>
    html("div", {}, html("dt", {}, fact.title), html("dd", {}, `${written(fact, episode)} ${fact.unit}`)));
  return [
    html("h3", {}, nameOf(episode), episode.category && ` · ${episode.category}`),
    html("p", { class: "dot" }, episode.outcome, ...tags.map((tag) => html("span", { class: "mark" }, tag))),
    episode.instruction && html("p", { class: "instruction quiet", dir: "auto" }, episode.instruction),
    episode.error && html("pre", {}, episode.error),
    episode.map && drawMap(episode.map),
    html("dl", {}, ...facts),
    episode.aids.length > 0 && html("p", { class: "note" }, `Privileged aids: ${episode.aids.join(", ").replaceAll("_", " ")}`),
  ];
}

list.tHead.rows[0].append(...COLUMNS.map(({ title, unit, style }) =>
  html("th", { class: style === "number" ? style : "" }, html("button", {}, unit ? `${title} (${unit})` : title))));
makeSortable(list, (index, direction) => {
  order = [COLUMNS[index].value, direction];
  refresh();
});
for (const table of document.querySelectorAll(".breakdown")) {
  makeSortable(table, (index, direction) => {
    const valueOf = ({ cells }) => (cells[index].dataset.value === "" ? null : Number(cells[index].dataset.value));
    table.tBodies[0].append(...sorted(table.tBodies[0].rows, valueOf, direction));
  });
}
for (const link of document.querySelectorAll("a[data-filter]")) {
  link.addEventListener("click", () => {
    filters.reset();
    filters.elements[link.dataset.filter].value = link.textContent;
    refresh();
  });
}
filters.addEventListener("input", refresh);
filters.addEventListener("submit", (event) => event.preventDefault());
find("clear").addEventListener("click", () => {
  filters.reset();
  refresh();
});
find("previous").addEventListener("click", () => select((page - 1) * PAGE_SIZE));
find("next").addEventListener("click", () => select((page + 1) * PAGE_SIZE));
refresh();
