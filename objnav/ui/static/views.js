// The goal, the pictures, the action log and the metrics.

import { byId, element, setText } from "./dom.js";

export function showGoal({ episode_index, scene, episode_id, object_category, instruction }) {
  setText("where", `Episode ${episode_index} · scene ${scene} · id ${episode_id}`);
  setText("goal", object_category ? `Find: ${object_category}` : (instruction ?? ""));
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

export function showProgress({ task, actions, action_names, collisions, turns, metric_rows, caveats }) {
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

  byId("metrics").replaceChildren(
    ...metric_rows.flatMap(([title, value]) => [element("dt", {}, title), element("dd", {}, value)]),
  );
  setText("caveats", caveats.map((caveat) => `[${caveat}]`).join(" "));
  byId("caveats").hidden = !caveats.length;
}

function turned(degreesLeft) {
  return `${Math.abs(degreesLeft).toFixed(0)}° ${degreesLeft < 0 ? "right" : "left"}`;
}
