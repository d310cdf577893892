// Driving by keyboard, or with the buttons that name the keys.

import { byId, html } from "./assets/dom.js";

const MOVES = [
  { action: 1, label: "Forward", hint: "↑", codes: ["ArrowUp", "KeyW"] },
  { action: 2, label: "Left", hint: "←", codes: ["ArrowLeft", "KeyA"] },
  { action: 3, label: "Right", hint: "→", codes: ["ArrowRight", "KeyD"] },
  { action: 4, label: "Look up", hint: "R", codes: ["KeyR"] },
  { action: 5, label: "Look down", hint: "F", codes: ["KeyF"] },
  { action: 0, label: "Send STOP", hint: "X", codes: ["KeyX"] },
  { action: 6, label: "", hint: "N", codes: ["KeyN"] }, // a task's own first action, which has the task's name for it
];
const buttons = MOVES.map(({ label, hint }) => html("button", {}, label, html("kbd", {}, hint)));

export function connectDriving(send, isBusy) {
  buttons.at(-1).hidden = true;
  byId("drive").append(...buttons);
  MOVES.forEach(({ action }, i) => buttons[i].addEventListener("click", () => send("step", { action })));
  document.addEventListener("keydown", (event) => {
    const button = buttons[MOVES.findIndex(({ codes }) => codes.includes(event.code))];
    const isForBrowser = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select");
    if (!button || isForBrowser || button.hidden || button.matches(":disabled")) return;
    event.preventDefault();
    // A held key must not queue up steps that go on after it is let go.
    if (!(event.repeat && isBusy())) button.click();
  });
}

// `names` has the task's actions, by their numbers.
export function offerActions(names) {
  MOVES.forEach(({ action }, i) => (buttons[i].hidden = !(action in names)));
  buttons.at(-1).replaceChildren(`Send ${names[MOVES.at(-1).action]}`, buttons.at(-1).lastChild);
}
