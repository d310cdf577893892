// Follows the server and the page's own run, and keeps the controls in step with both.

import { get, poll, post } from "./assets/api.js";
import { connectCascade, showCatalogue, showSelection } from "./cascade.js";
import { byId, setText } from "./assets/dom.js";
import { connectDriving, offerActions } from "./drive.js";
import { drawMap } from "./assets/map.js";
import { appendReasoning, clearReasoning } from "./reasoning.js";
import { showFrame, showGoal, showNoted, showPanorama, showPhoto, showProgress } from "./views.js";

const STILL_MS = 600; // the panorama costs several frames, so it waits until the agent stands

let server = null; // { holder, episode }, or null while it cannot be reached
let run = null;
let progress = null;
let piecesSeen = 0;
let movedAt = 0;
let shown = {}; // for each part of the page, what it was last read for
let queue = Promise.resolve();
let unanswered = 0;

const isRunActive = () => ["running", "paused"].includes(run?.phase);

function showError(message) {
  setText("error-text", message ?? "");
  byId("error").hidden = !message;
}

function showNotice(message) {
  setText("notice", message ?? "");
  byId("notice").hidden = !message;
}

async function sendNow(command, body) {
  showError(null);
  await post(command, body).catch((error) => showError(error.message));
  refreshRun();
  refreshServer();
}

// In order, so that quick key presses arrive as they were typed.
function send(command, body) {
  unanswered += 1;
  queue = queue.then(async () => {
    await sendNow(command, body);
    unanswered -= 1;
    shown.selection = null;
    showControls();
  });
  if (command !== "step") setText("status", "Loading…");
}

// Runs `update` when `key` has changed. What fails is said once, and tried again at the next change.
async function whenChanged(part, key, update) {
  if (shown[part] === key) return;
  shown[part] = key;
  try {
    await update();
  } catch (error) {
    showError(error.message);
  }
}

async function followServer() {
  try {
    server = await get("state");
  } catch (error) {
    [server, shown] = [null, {}];
    showError(null); // whatever failed last, this is why
    showNotice(`Waiting for the simulator. ${error.message}`);
    return showControls();
  }
  const { holder, episode } = server;
  showNotice(holder && `Watching. This server is leased to ${holder}, so the controls are off until it is done.`);
  await followEpisode(episode);
  showControls();
  await followPanorama();
}

async function followEpisode(episode) {
  const split = `${episode.dataset} ${episode.split}`;
  await whenChanged("catalogue", split, async () => showCatalogue(await get("catalogue")));
  if (!unanswered) await whenChanged("selection", `${split} ${episode.episode_index}`, () => showSelection(episode));
  await whenChanged("goal", `${episode.placement} ${episode.goal_index}`, async () => {
    showGoal(episode);
    showPhoto(episode.goal_kind === "image" ? await get("photo") : null);
    showPanorama([]);
    const name = await get("own-agent");
    if (name !== null && !byId("own")) byId("agent").prepend(Object.assign(new Option(name, "own", true, true), { id: "own" }));
  });
  await whenChanged("moment", `${episode.placement} ${episode.step_count}`, async () => {
    movedAt = performance.now();
    progress = await get("progress");
    offerActions(progress.action_names);
    showProgress(progress);
    const map = await get("map");
    if (map) byId("map").replaceChildren(drawMap(map, map));
    let frame = null;
    try {
      frame = await get("frame");
    } finally {
      showFrame(frame);
    }
  });
}

async function followPanorama() {
  const isStill = performance.now() - movedAt > STILL_MS && !unanswered;
  if (isStill && !server.holder) {
    await whenChanged("panorama", shown.moment, async () => showPanorama(await get("panorama")));
  }
  const isStale = shown.panorama !== shown.moment;
  byId("panorama").classList.toggle("stale", isStale);
  const wait = server.holder ? "off while watching, so as not to slow the run" : "rendered when the agent stands still";
  setText("panorama-note", isStale ? wait : "");
}

async function followRun() {
  const before = run;
  try {
    run = await get(`run?placement=${before?.placement ?? ""}&seen=${piecesSeen}`);
  } catch {
    return; // followServer meets the same fault, and says so
  }
  if (run?.placement !== before?.placement) {
    clearReasoning();
    piecesSeen = 0;
  }
  if (run) {
    appendReasoning(run.pieces);
    piecesSeen += run.pieces.length;
    if (run.error && !(before?.error && before.placement === run.placement)) showError(run.error);
  }
  await whenChanged("noted", JSON.stringify([run?.placement, run?.images]), async () =>
    showNoted(run?.images.length ? await get("images") : []));
  showControls();
}

function showControls() {
  const isFree = Boolean(server) && !server.holder;
  const isIdle = isFree && !isRunActive();
  const enabled = {
    cascade: isIdle,
    agent: isIdle,
    reset: isIdle,
    drive: isIdle && !server.episode.done,
    play: isFree && run?.phase !== "running",
    pause: run?.phase === "running",
    stop: isRunActive(),
  };
  for (const [id, isEnabled] of Object.entries(enabled)) byId(id).disabled = !isEnabled;
  byId("reasoning").hidden = Boolean(server?.holder); // it would pass for the evaluated agent's
  if (isRunActive()) byId("agent").value = run.agent;
  setText("play", run?.phase === "paused" ? "Resume" : "Play");
  if (!unanswered) setText("status", server ? describe(server.episode) : "");
}

function describe({ placement, step_count, max_steps, done }) {
  const steps = `step ${step_count} of ${max_steps}`;
  if (done && progress?.placement === placement) {
    const ending = progress.truncated ? "Out of steps" : progress.metrics.success ? "Success" : "Ended by STOP";
    return `${ending} · ${steps}`;
  }
  const phases = { running: "Playing", paused: "Paused", stopped: "Stopped", failed: "Failed" };
  const own = run?.placement === placement && phases[run.phase];
  return `${server.holder ? "Watching" : own || "Ready"} · ${steps}`;
}

const refreshRun = poll(followRun, () => (isRunActive() ? 80 : 1000));
const refreshServer = poll(followServer, () => (run?.phase === "running" ? 50 : server ? 300 : 1000));

connectCascade(send);
connectDriving(send, () => unanswered > 0);
byId("play").addEventListener("click", () => send("play", { agent: byId("agent").value }));
byId("reset").addEventListener("click", () => send("reset"));
for (const command of ["pause", "stop"]) byId(command).addEventListener("click", () => sendNow(command));
byId("agent").addEventListener("change", ({ target }) => target.blur());
byId("dismiss").addEventListener("click", () => showError(null));
