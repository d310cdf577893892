// The goal, the pictures, the action log and the metrics.

import { byId, html, setText } from "./assets/dom.js";

export function showGoal({ episode_index, scene, episode_id, goal, goal_kind, goal_index, goal_count }) {
  const sentences = { category: `Find: ${goal}`, description: `Find: ${goal}`, image: "Find what the photograph shows." };
  const text = sentences[goal_kind] ?? goal;
  setText("where", `Episode ${episode_index} · scene ${scene} · id ${episode_id}`);
  setText("goal", goal_count > 1 ? `Goal ${goal_index + 1} of ${goal_count}. ${text}` : text);
}

export function showPhoto(url) {
  byId("photograph").hidden = !url;
  if (url) byId("photo").src = url;
}

export function showFrame(frame) {
  for (const name of ["rgb", "depth"]) {
    byId(name).hidden = !frame;
    if (frame) byId(name).src = frame[name];
  }
}

export function showNoted(images) {
  byId("noted").replaceChildren(...images.map(({ name, step, value }) =>
    html("figure", {}, html("img", { class: "screen", src: value, alt: name }), html("figcaption", {}, `${name}, step ${step}`))));
}

export function showPanorama(views) {
  const figures = views.map(({ degrees_left, rgb }) => {
    const caption = { 0: "ahead", 180: "behind" }[degrees_left] ?? turned(degrees_left);
    return html("figure", {}, html("img", { src: rgb, alt: "" }), html("figcaption", {}, caption));
  });
  byId("panorama").replaceChildren(...figures);
}

export function showProgress({ task, actions, action_names, collisions, turns, metric_rows, caveats }) {
  setText("depth-range", `${task.min_depth} m (light) to ${task.max_depth} m; black: none`);

  const collided = new Set(collisions);
  const turnsBefore = new Map(turns);
  const items = actions.map((action, i) => {
    const notes = [];
    if (turnsBefore.has(i)) notes.push(`after ${turned((turnsBefore.get(i) * 180) / Math.PI)}`);
    if (collided.has(i)) notes.push("collided");
    return html("li", {}, action_names[action], ...notes.map((note) => html("small", {}, note)));
  });
  byId("actions").replaceChildren(...items);

  byId("metrics").replaceChildren(
    ...metric_rows.flatMap(([title, value]) => [html("dt", {}, title), html("dd", {}, value)]),
  );
  setText("caveats", caveats.map((caveat) => `[${caveat}]`).join(" "));
  byId("caveats").hidden = !caveats.length;
}

function turned(degreesLeft) {
  return `${Math.abs(degreesLeft).toFixed(0)}° ${degreesLeft < 0 ? "right" : "left"}`;
}
