// The goal, the pictures, the action log and the metrics.

import { byId, element, setText } from "./dom.js";

const METRICS = {
  success: ["Success", 0],
  spl: ["SPL", 3],
  soft_spl: ["Soft SPL", 3],
  ndtw: ["nDTW", 3],
  sdtw: ["SDTW", 3],
  oracle_success: ["Oracle success", 0],
  distance_to_goal: ["Distance to goal", 2, " m"],
  path_length: ["Path length", 2, " m"],
  steps_taken: ["Steps taken", 0],
};

export function showGoal({ episode_index, scene, episode_id, object_category, instruction }) {
  setText("where", `Episode ${episode_index} · scene ${scene} · id ${episode_id}`);
  setText("goal", instruction ?? `Find: ${object_category}`);
}

export function showFrame(frame) {
  for (const name of ["rgb", "depth"]) {
    byId(name).hidden = !frame;
    if (frame) byId(name).src = frame[name];
  }
}

export function showPanorama(views) {
  const figures = views.map(({ degrees_left, rgb }) => {
    const caption = { 0: "ahead", 180: "behind" }[degrees_left] ?? turned(degrees_left);
    return element("figure", {}, element("img", { src: rgb, alt: "" }), element("figcaption", {}, caption));
  });
  byId("panorama").replaceChildren(...figures);
}

export function showProgress({ task, actions, action_names, collisions, turns, metrics, caveats }) {
  setText("depth-range", `${task.min_depth} m (white) to ${task.max_depth} m; black: none`);

  const collided = new Set(collisions);
  const turnsBefore = new Map(turns);
  const items = actions.map((action, i) => {
    const notes = [];
    if (turnsBefore.has(i)) notes.push(`after ${turned((turnsBefore.get(i) * 180) / Math.PI)}`);
    if (collided.has(i)) notes.push("collided");
    return element("li", {}, action_names[action], ...notes.map((note) => element("small", {}, note)));
  });
  byId("actions").replaceChildren(...items);

  const rows = Object.entries(METRICS).filter(([name]) => name in metrics);
  byId("metrics").replaceChildren(
    ...rows.flatMap(([name, [label, digits, unit = ""]]) => [
      element("dt", {}, label),
      element("dd", {}, metrics[name] === null ? "none" : metrics[name].toFixed(digits) + unit),
    ]),
  );
  setText("caveats", caveats.map((caveat) => `[${caveat}]`).join(" "));
  byId("caveats").hidden = !caveats.length;
}

function turned(degreesLeft) {
  return `${Math.abs(degreesLeft).toFixed(0)}° ${degreesLeft < 0 ? "right" : "left"}`;
}
