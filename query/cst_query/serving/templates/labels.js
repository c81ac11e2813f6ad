// A click shows at once, and says whether it has been saved. Clicks are numbered, so the last wins on the server too.

import { post } from "./requests.js";

const CLIENT = crypto.getRandomValues(new Uint32Array(2)).join("-");

const latest = new Map(); // each pair's last click: its label, and whether it is saved or why it is not
let clicks = 0;
let asked; // the direction and the document whose hits are on the page

function keyOf({ from, id, to, target }) {
  return JSON.stringify(from < to ? [from, id, to, target] : [to, target, from, id]);
}

export function toggleLabel(button, hit) {
  const label = { ...asked, target: hit.dataset.target, match: button.dataset.match === "true" };
  const last = latest.get(keyOf(label));
  if (button.ariaPressed === "true" && !last?.failure) label.match = null; // after a failure it tries again
  save(label);
}

async function save(label) {
  const click = { label, saved: false, failure: null };
  latest.set(keyOf(label), click);
  drawLabels();
  try {
    await post("labels", { ...label, click: [CLIENT, ++clicks] });
    click.saved = true;
  } catch (error) {
    click.failure = error.message;
  }
  drawLabels();
}

// Before a new search, whose answer will have these labels from the file.
export function forgetSavedLabels() {
  for (const [key, click] of latest) if (click.saved) latest.delete(key);
}

export function drawLabels(question = asked) {
  asked = question;
  for (const hit of document.querySelectorAll(".hit:has(.saving)")) {
    const click = latest.get(keyOf({ ...asked, target: hit.dataset.target }));
    if (!click) continue;
    const note = hit.querySelector(".saving");
    note.textContent = click.saved ? "Saved" : click.failure ? "Not saved" : "Saving…";
    note.className = `saving ${click.failure ? "bad" : "quiet"}`;
    for (const button of hit.querySelectorAll("[data-match]")) {
      button.ariaPressed = button.dataset.match === String(click.label.match);
    }
  }
  drawFailures([...latest.values()].filter((click) => click.failure));
}

// They stay in view after the reader has moved on to another document.
function drawFailures(failed) {
  const unsaved = document.getElementById("unsaved");
  unsaved.hidden = !failed.length;
  const subject = failed.length === 1 ? "1 label is" : `${failed.length} labels are`;
  unsaved.querySelector("span").textContent = failed.length ? `${subject} not saved. ${failed[0].failure}` : "";
  unsaved.querySelector("button").onclick = () => failed.forEach((click) => save(click.label));
}

window.onbeforeunload = (event) => {
  if ([...latest.values()].some((click) => click.failure)) event.preventDefault();
};
