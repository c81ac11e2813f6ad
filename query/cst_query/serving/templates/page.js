// The page's state lives in the address's fragment, so links, reloading and the back button all work.
// Only HTML that the server's templates have escaped goes into the page.

const TYPING_PAUSE = 200; // milliseconds
const MORE_HITS = 10;

const [direction, query, filters, filterForm, results, problem] = [
  "direction", "query", "filters", "filter", "results", "problem",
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

async function post(path, body, signal) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, signal };
  const response = await fetch(path, { ...request, body: JSON.stringify(body) }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server does not answer. Is `cst serve` still running?");
  });
  if (response.ok) return response.text();
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.detail ?? `The server failed with status ${response.status}.`);
}

function complain(error) {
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

async function draw(k = MORE_HITS) {
  clearTimeout(typing);
  pending.abort();
  const { signal } = (pending = new AbortController());
  const state = readState();
  const ends = { from: state.from, to: state.to };
  const question = { ...ends, [state.mode]: state.query.trim() || undefined };
  drawControls(state);
  results.ariaBusy = true;
  try {
    if (fieldsOf !== state.to) filterForm.innerHTML = await post("page/fields", ends, signal);
    fieldsOf = state.to;
    results.innerHTML = await post("page/hits", { ...question, k, filters: state.filters }, signal);
    shown = { question, k };
    problem.hidden = true;
  } catch (error) {
    if (signal.aborted) return;
    results.replaceChildren();
    complain(error);
  }
  results.ariaBusy = false;
}

function turn(from, to) {
  const state = readState(); // an id belongs to one source, and a filter to the other
  const query = state.mode === "id" && from !== state.from ? { query: "" } : {};
  go({ from, to, filters: to === state.to ? state.filters : [], ...query });
}

const actions = {
  more: () => draw(shown.k + MORE_HITS),
  open: (button) => go({ query: button.dataset.id }),

  async explain(button, hit) {
    const panel = hit.querySelector(".explanation");
    panel.innerHTML ||= await post("page/explanation", { ...shown.question, target: hit.dataset.target });
    panel.hidden = !panel.hidden;
    button.ariaExpanded = !panel.hidden;
  },

  async label(button, hit) {
    await post("labels", { ...shown.question, target: hit.dataset.target, match: button.dataset.match === "true" });
    for (const each of button.parentElement.children) each.ariaPressed = each === button;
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
