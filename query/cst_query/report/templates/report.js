// Finding a word's topics, and comparing two groups. Users' text enters the page only through `textContent`.
const data = JSON.parse(document.getElementById("data").textContent);
const topicList = document.getElementById("all-topics");
const topicRows = new Map([...topicList.querySelectorAll("[data-topic]")].map((row) => [+row.dataset.topic, row]));
const MOST_COMPLETIONS = 5;
const COMPARED = 4; // topics of each kind: shared, and leading in either group

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC").toLowerCase();
const words = Map.groupBy(data.words, ([word]) => folded(word));
const largest = (shares) => [...shares].filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]).map(([topic]) => topic);

/** The known words that make up a text written without spaces, longest first. */
function segments(text) {
  for (let end = text.length; end > 0; end--) {
    if (words.has(text.slice(0, end))) return [text.slice(0, end), ...segments(text.slice(end))];
  }
  return text ? segments(text.slice(1)) : [];
}

function knownWords(typed) {
  if (words.has(typed)) return [typed];
  const completions = [...words.keys()].filter((word) => word.startsWith(typed)).slice(0, MOST_COMPLETIONS);
  const unspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(typed);
  return completions.length || !unspaced ? completions : segments(typed);
}

/** A copy of a topic's row that shows other shares, given in percent. */
function topicRow(topic, percents, longest) {
  const row = topicRows.get(topic).cloneNode(true);
  const share = row.querySelector(".share");
  const cell = document.createElement("span");
  for (const percent of percents) {
    const copy = cell.appendChild(share.cloneNode(true));
    copy.querySelector("rect").setAttribute("width", `${(100 * percent) / longest}%`);
    copy.querySelector(".number").textContent = `${Math.round(percent)}%`;
  }
  share.replaceWith(cell);
  return row;
}

function showRows(list, topics, percentsOf) {
  const longest = Math.max(...topics.flatMap(percentsOf));
  const rows = topics.map((topic) => topicRow(topic, percentsOf(topic), longest));
  list.replaceChildren(...(rows.length ? [topicList.querySelector(".head").cloneNode(true), ...rows] : []));
}

function findWord(typed) {
  const entries = folded(typed).split(/\s+/).filter(Boolean).flatMap(knownWords).flatMap((word) => words.get(word));
  const shares = new Map();
  for (const [topic, percent] of entries.flatMap(([, topics]) => topics)) {
    shares.set(topic, (shares.get(topic) ?? 0) + percent / entries.length);
  }
  const found = [...new Set(entries.map(([word]) => word))].join(", ");
  document.getElementById("found").textContent =
    found ? `The topics of ${found}, with the share of uses that each has:` : typed.trim() && "This report lists no such word.";
  showRows(document.getElementById("word-topics"), largest(shares), (topic) => [shares.get(topic)]);
}

function compareGroups(choices) {
  const mixes = choices.map((choice) => new Map(data.groups[choice.selectedIndex]));
  const percents = (topic) => mixes.map((mix) => mix.get(topic) ?? 0);
  const shared = [...mixes[0].keys()].map((topic) => [topic, Math.min(...percents(topic))]);
  const topics = new Set([shared, ...mixes].flatMap((shares) => largest(shares).slice(0, COMPARED)));
  showRows(document.getElementById("compared"), [...topics], percents);
}

document.getElementById("word").addEventListener("input", (event) => findWord(event.target.value));
const choices = [...document.querySelectorAll("#compare select")];
for (const choice of choices) choice.addEventListener("change", () => compareGroups(choices));
if (choices.length) compareGroups(choices);
for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
