// Draws an episode's map. Lengths on it are centimetres.

import { html, svg } from "./dom.js";

const disc = (radius) => `M${-radius} 0a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
const SHAPES = { start: disc(5), target: disc(2.5), end: "M0 -10L8 8L0 3L-8 8Z", goal: "M-8 -5h16v10h-16Z" };
const LEGEND = { start: "start", end: "agent", walked: "path", shortest: "shortest path", reference: "reference path" };

// About one pixel of the screen, so that marks keep their size on a map of any extent.
const pixelOf = ({ view, floors }) => Math.max(view[2] / 500, view[3] / (floors.length > 1 ? 290 : 400));
const placed = (map, x, z) => `translate(${x} ${z}) scale(${pixelOf(map)})`;

function drawFloor(floor, map, pictures) {
  const [x, z, width, depth] = map.view;
  const pixel = pixelOf(map);
  const metres = [50, 20, 10, 5, 2].find((length) => length * 100 < 110 * pixel) ?? 1;
  const layers = floor.layers.map(([picture, x, y, width, height]) =>
    svg("image", { href: `data:image/png;base64,${pictures[picture]}`, x, y, width, height, preserveAspectRatio: "none" }));
  const lines = Object.entries(floor.lines).flatMap(([name, pieces]) =>
    pieces.map((steps) => svg("path", { class: name, d: `m${steps.join(" ")}` })));
  const marks = Object.entries(floor.marks).map(([name, point]) =>
    svg("path", { class: name, d: SHAPES[name], transform: `${placed(map, ...point)} rotate(${-map.heading})` }));
  const scale = svg("g", { transform: placed(map, x + 8 * pixel, z + depth + 8 * pixel) },
    svg("path", { class: "scale", d: `M0 0h${(metres * 100) / pixel}` }),
    svg("text", { x: (metres * 100) / pixel + 5, y: 4 }, `${metres} m`));
  const viewBox = [x, z, width, depth + 20 * pixel].join(" ");
  return html("figure", {},
    svg("svg", { viewBox, role: "img", "aria-label": "The episode from above" }, ...layers, ...lines, ...marks, scale),
    map.floors.length > 1 && html("figcaption", {}, `Floor ${floor.number}`));
}

export function drawMap(map, { pictures, region }) {
  const isDrawn = (name) => map.floors.some((floor) =>
    name === "goal" ? floor.layers.length > 1 : name in floor.lines || name in floor.marks);
  const keys = Object.entries({ ...LEGEND, goal: region }).filter(([name]) => isDrawn(name)).map(([name, label]) =>
    html("span", {}, svg("svg", { viewBox: "-12 -10 24 20" }, svg("path", { class: name, d: SHAPES[name] ?? "M-11 0H11" })), label));
  return html("div", { class: "map" },
    html("div", { class: "floors" }, ...map.floors.map((floor) => drawFloor(floor, map, pictures))),
    html("div", { class: "legend" }, ...keys));
}

// Shows on a drawn map how far the agent has come. `track` is [x, z, heading, floor's number] by step, until now.
export function showSoFar(drawn, map, track) {
  drawn.classList.add("stepped");
  for (const old of drawn.querySelectorAll(".so-far")) old.remove();
  drawn.querySelectorAll(".floors svg").forEach((panel, index) => {
    const isHere = (pose) => pose?.[3] === map.floors[index].number;
    const moves = track.slice(1).map((to, before) =>
      isHere(to) || isHere(track[before]) ? `M${track[before][0]} ${track[before][1]}L${to[0]} ${to[1]}` : "");
    panel.append(svg("path", { class: "walked so-far", d: moves.join("") }));
    const [x, z, heading] = track.at(-1);
    const transform = `${placed(map, x, z)} rotate(${-heading}) scale(1.6)`;
    if (isHere(track.at(-1))) panel.append(svg("path", { class: "end so-far", d: SHAPES.end, transform }));
  });
}
