// The agent's floor from above: world x runs to the right, and z downward.

import { byId } from "./dom.js";

const FLOOR_HEIGHT = 1; // metres above or below the agent that count as its floor
const MARGIN = 36;
const canvas = byId("map");
const pen = canvas.getContext("2d");

export function drawMap(plan, { position, heading, path }) {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  if (!plan) return;
  const isNear = ([, y]) => Math.abs(y - position[1]) < FLOOR_HEIGHT;
  const project = fitted(plan.triangles.flat());

  // The outline closes the hairline seams between triangles.
  const floor = plan.triangles.filter((corners) => corners.some(isNear));
  paint("floor", { width: 1.5, fill: true }, floor.map((corners) => [...corners, corners[0]].map(project)));
  for (const isHere of [false, true]) {
    const points = plan.goal_points.filter((point) => isNear(point) === isHere).map(project);
    const dots = points.map(([x, y]) => [[x, y], [x + 0.01, y]]);
    paint("goal", { width: plan.goal_points.length > 1 ? 10 : 26, alpha: isHere ? 1 : 0.25 }, dots);
  }
  paint("shortest", { width: 4, dash: [8, 10] }, [plan.shortest_path.map(project)]);
  paint("accent", { width: 5 }, [path.map(project)]);

  const [x, y] = project(position);
  const corner = (turn, length) => [x - length * Math.sin(heading + turn), y - length * Math.cos(heading + turn)];
  const arrow = [corner(0, 24), corner(2.4, 17), corner(Math.PI, 5), corner(-2.4, 17), corner(0, 24)];
  paint("page", { width: 8 }, [arrow]);
  paint("accent", { width: 1, fill: true }, [arrow]);
}

function fitted(points) {
  const [xs, zs] = [0, 2].map((axis) => {
    const low = points.reduce((least, point) => Math.min(least, point[axis]), Infinity);
    const high = points.reduce((most, point) => Math.max(most, point[axis]), -Infinity);
    return { middle: (low + high) / 2, span: high - low };
  });
  const scale = Math.min((canvas.width - 2 * MARGIN) / xs.span, (canvas.height - 2 * MARGIN) / zs.span);
  return ([x, , z]) => [canvas.width / 2 + (x - xs.middle) * scale, canvas.height / 2 + (z - zs.middle) * scale];
}

function paint(colour, { width, fill = false, dash = [], alpha = 1 }, lines) {
  const style = getComputedStyle(canvas).getPropertyValue(`--${colour}`);
  Object.assign(pen, { strokeStyle: style, fillStyle: style, lineWidth: width, globalAlpha: alpha });
  pen.lineCap = pen.lineJoin = "round";
  pen.setLineDash(dash);
  pen.beginPath();
  for (const line of lines) line.forEach(([x, y], i) => (i ? pen.lineTo(x, y) : pen.moveTo(x, y)));
  if (fill) pen.fill();
  pen.stroke();
}
