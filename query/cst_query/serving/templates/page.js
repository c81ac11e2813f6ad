// The page's state lives in the address's fragment, so links, reloading and the back button all work.
// Only HTML that the server's templates have escaped goes into the page.

import { drawLabels, forgetSavedLabels, toggleLabel } from "./labels.js";
import { post } from "./requests.js";

const TYPING_PAUSE = 200; // milliseconds
const MORE_HITS = 10;

const [direction, query, filters, filterForm, results, problem, announcement] = [
  "direction", "query", "filters", "filter", "results", "problem", "announcement",
].map((id) => document.getElementById(id));

let shown; // the search whose hits are on the page
let fieldsOf; // the source whose fields the filter form offers
let pending = new AbortController();
let typing;

function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const { from, to } = (optionFor(given.get("from"), given.get("to")) ?? direction.options[0]).dataset;
  const mode = given.has("id") ? "id" : "text";
  return { from, to, mode, query: given.get(mode) ?? "", filters: given.getAll("filter") };
}

function optionFor(from, to) {
  return [...direction.options].find(({ dataset }) => dataset.from === from && dataset.to === to);
}

function go(changes, { replace = false } = {}) {
  const state = { ...readState(), query: query.value, ...changes };
  const given = new URLSearchParams({ from: state.from, to: state.to, [state.mode]: state.query });
  state.filters.forEach((filter) => given.append("filter", filter));
  history[replace ? "replaceState" : "pushState"](null, "", `#${given}`);
  draw();
}

function complain(error) {
  if (error.name === "AbortError") return; // a later request has taken its place
  problem.textContent = error.message;
  problem.hidden = false;
  problem.scrollIntoView({ block: "nearest" });
}

function drawControls(state) {
  optionFor(state.from, state.to).selected = true;
  if (query.value !== state.query) query.value = state.query;
  query.placeholder = state.mode === "id" ? `An id in ${state.from}` : `Type in ${state.from} to search ${state.to}`;
  for (const mode of ["text", "id"]) {
    document.getElementById(`by-${mode}`).setAttribute("aria-pressed", mode === state.mode);
  }
  filters.replaceChildren(...state.filters.map(filterChip));
}

function filterChip(filter) {
  const chip = Object.assign(document.createElement("button"), { textContent: filter, title: "Remove this filter" });
  chip.onclick = () => go({ filters: readState().filters.filter((other) => other !== filter) });
  return chip;
}

async function draw() {
  clearTimeout(typing);
  pending.abort();
  const { signal } = (pending = new AbortController());
  const state = readState();
  const ends = { from: state.from, to: state.to };
  const question = { ...ends, [state.mode]: state.query.trim() || undefined };
  drawControls(state);
  forgetSavedLabels();
  results.ariaBusy = true;
  announcement.textContent = "";
  try {
    if (fieldsOf !== state.to) filterForm.innerHTML = await post("page/fields", ends, signal);
    fieldsOf = state.to;
    results.innerHTML = await post("page/hits", { ...question, k: MORE_HITS, filters: state.filters }, signal);
    shown = { question, k: MORE_HITS, filters: state.filters };
    hitsChanged();
    problem.hidden = true;
  } catch (error) {
    if (signal.aborted) return;
    results.replaceChildren();
    complain(error);
  }
  results.ariaBusy = false;
}

// Only adds hits, so that those on the page keep their open panels, and the button its focus.
async function showMore(button) {
  if (results.ariaBusy === "true") return; // another search is about to replace these hits
  pending.abort();
  const { signal } = (pending = new AbortController());
  const k = shown.k + MORE_HITS;
  const answer = document.createElement("template");
  answer.innerHTML = await post("page/hits", { ...shown.question, k, filters: shown.filters }, signal);
  const present = new Set(hitsIn(results).map((hit) => hit.dataset.target));
  const added = hitsIn(answer.content).filter((hit) => !present.has(hit.dataset.target));
  results.querySelector("ol").append(...added);
  if (!answer.content.querySelector("[data-action=more]")) {
    if (document.activeElement === button) (added[0] ?? hitsIn(results).at(-1)).focus();
    button.remove();
  }
  shown.k = k;
  hitsChanged();
}

function hitsIn(parent) {
  return [...parent.querySelectorAll(".hit")];
}

function hitsChanged() {
  const count = hitsIn(results).length;
  const summary = `${count} ${count === 1 ? "hit" : "hits"} in ${shown.question.to}.`;
  announcement.textContent = count ? summary : (document.getElementById("no-hits")?.textContent ?? "");
  drawLabels(shown.question);
}

function turn(from, to) {
  const state = readState(); // an id belongs to one source, and a filter to the other
  const query = state.mode === "id" && from !== state.from ? { query: "" } : {};
  go({ from, to, filters: to === state.to ? state.filters : [], ...query });
}

const actions = {
  more: showMore,
  label: toggleLabel,
  open: (button) => go({ query: button.dataset.id }),

  async explain(button, hit) {
    const panel = hit.querySelector(".explanation");
    const open = button.ariaExpanded !== "true";
    button.ariaExpanded = open;
    try {
      if (open) panel.innerHTML ||= await post("page/explanation", { ...shown.question, target: hit.dataset.target });
    } finally {
      button.ariaExpanded = button.ariaExpanded === "true" && Boolean(panel.innerHTML); // a later click counts
      panel.hidden = button.ariaExpanded !== "true";
    }
  },
};

results.onclick = ({ target }) => {
  const button = target.closest("[data-action]");
  if (!button) return;
  problem.hidden = true;
  actions[button.dataset.action](button, button.closest(".hit"))?.catch(complain);
};

query.oninput = () => {
  clearTimeout(typing);
  if (readState().mode === "text") typing = setTimeout(() => go({}, { replace: true }), TYPING_PAUSE);
};
query.onkeydown = (event) => {
  // In Korean, Chinese and Japanese input, Enter may only confirm the characters.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  go({});
};

direction.onchange = () => {
  const { from, to } = direction.selectedOptions[0].dataset;
  turn(from, to);
};
document.getElementById("swap").onclick = () => turn(readState().to, readState().from);
for (const mode of ["text", "id"]) {
  document.getElementById(`by-${mode}`).onclick = () => {
    if (mode !== readState().mode) go({ mode, query: "" });
    query.focus();
  };
}

filterForm.onchange = () => {
  const { field, value } = filterForm.elements;
  value.setAttribute("list", `values-${field.selectedIndex}`);
};
filterForm.onsubmit = (event) => {
  event.preventDefault();
  const { field, operator, value } = filterForm.elements;
  go({ filters: [...new Set([...readState().filters, field.value + operator.value + value.value])] });
  value.value = "";
  filterForm.parentElement.open = false;
};

window.onhashchange = () => {
  scrollTo(0, 0);
  draw();
};
draw();
