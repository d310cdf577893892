// Draws an episode's map. Lengths on it are centimetres.

const data = JSON.parse(document.getElementById("data").textContent);

// Children that are strings become text nodes, so nothing from a run is ever parsed as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const disc = (radius) => `M${-radius} 0a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
const SHAPES = { start: disc(5), target: disc(2.5), end: "M0 -9L7 7L0 3L-7 7Z", goal: "M-8 -5h16v10h-16Z" };
const LEGEND = {
  start: "start", end: "end", walked: "path", shortest: "shortest path", reference: "reference path", goal: data.region,
};

function drawFloor(floor, map) {
  const [x, z, width, depth] = map.view;
  // About one pixel of the screen, so that marks keep their size on a map of any extent.
  const pixel = Math.max(width / 500, depth / (map.floors.length > 1 ? 290 : 400));
  const metres = [50, 20, 10, 5, 2].find((length) => length * 100 < 110 * pixel) ?? 1;
  const at = (left, top) => `translate(${left} ${top}) scale(${pixel})`;
  const layers = floor.layers.map(([picture, x, y, width, height]) =>
    svg("image", { href: `data:image/png;base64,${data.pictures[picture]}`, x, y, width, height, preserveAspectRatio: "none" }));
  const lines = Object.entries(floor.lines).flatMap(([name, pieces]) =>
    pieces.map((steps) => svg("path", { class: name, d: `m${steps.join(" ")}` })));
  const marks = Object.entries(floor.marks).map(([name, point]) =>
    svg("path", { class: name, d: SHAPES[name], transform: `${at(...point)} rotate(${-map.heading})` }));
  const scale = svg("g", { transform: at(x + 8 * pixel, z + depth + 8 * pixel) },
    svg("path", { class: "scale", d: `M0 0h${(metres * 100) / pixel}` }),
    svg("text", { x: (metres * 100) / pixel + 5, y: 4 }, `${metres} m`));
  const viewBox = [x, z, width, depth + 20 * pixel].join(" ");
  return html("figure", {},
    svg("svg", { viewBox, role: "img", "aria-label": "The episode from above" }, ...layers, ...lines, ...marks, scale),
    map.floors.length > 1 && html("figcaption", {}, `Floor ${floor.number}`));
}

function drawMap(map) {
  const isDrawn = (name) => map.floors.some((floor) =>
    name === "goal" ? floor.layers.length > 1 : name in floor.lines || name in floor.marks);
  const keys = Object.entries(LEGEND).filter(([name]) => isDrawn(name)).map(([name, label]) =>
    html("span", {}, svg("svg", { viewBox: "-12 -10 24 20" }, svg("path", { class: name, d: SHAPES[name] ?? "M-11 0H11" })), label));
  return html("div", {},
    html("div", { class: "floors" }, ...map.floors.map((floor) => drawFloor(floor, map))),
    html("div", { class: "legend" }, ...keys));
}
