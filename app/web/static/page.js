// The pages work without this script. It adds refreshing in place, search as
// you type, copying, and keys.
"use strict";

const search = document.getElementById("search");
const pause = document.getElementById("pause");
const offline = document.getElementById("offline");
const interval = document.body.dataset.refresh * 1000;
const patience = 10000;
const warnings = "#notices, #tabs"; // These parts are refreshed even while the rest is held still.

let paused = false;
let shownAt = new Date();
let underWay = null;
let pointedAt = null; // in hundredths of the chart's width
let title = document.title;

// ask fetches an address and hands its text to use, which throws if that is not lagwatch's answer.
async function ask(address, use) {
  underWay?.abort();
  const mine = (underWay = new AbortController());
  const timeout = setTimeout(() => mine.abort(), patience);
  try {
    use(await (await fetch(address, { signal: mine.signal })).text());
    setOffline(false);
  } catch {
    if (underWay === mine) setOffline(true);
  } finally {
    clearTimeout(timeout);
    if (underWay === mine) underWay = null;
  }
}

// refresh asks for this page again and swaps in the parts that change.
function refresh(parts = "[data-live]") {
  return ask(location.href, (text) => {
    const fresh = new DOMParser().parseFromString(text, "text/html");
    if (!fresh.getElementById("notices")) throw new Error("not our page, but perhaps a proxy's");
    show(fresh, parts);
    if (parts !== warnings) shownAt = new Date();
  });
}

// probe only learns whether lagwatch answers.
function probe() {
  return ask("-/healthy", (text) => {
    if (!text.startsWith("lagwatch")) throw new Error("not our answer, but perhaps a proxy's");
  });
}

function show(fresh, parts) {
  title = fresh.title;
  document.body.toggleAttribute("data-stale", fresh.body.hasAttribute("data-stale"));
  for (const region of document.querySelectorAll(parts)) {
    if (parts === warnings && isSelecting() && getSelection().containsNode(region, true) && region.children.length) continue;
    const next = fresh.getElementById(region.id);
    for (const open of region.querySelectorAll("details[open]")) {
      fresh.getElementById(open.id)?.setAttribute("open", "");
    }
    if (!next || next.innerHTML === region.innerHTML) continue;
    const focused = region.contains(document.activeElement) && identify(document.activeElement);
    region.replaceChildren(...next.childNodes);
    if (focused) {
      [...region.querySelectorAll("a, summary, button")].find((e) => identify(e) === focused)?.focus({ preventScroll: true });
    }
  }
  showReading();
}

// showReading writes out the chart's values at the place that was last pointed at or tapped.
function showReading() {
  if (pointedAt === null) return;
  const readings = [...document.querySelectorAll(".readings rect")];
  const chosen = readings.findLast((r) => r.x.baseVal.value <= pointedAt) ?? readings[0];
  for (const reading of readings) reading.classList.toggle("chosen", reading === chosen);
  if (chosen) document.getElementById("reading").textContent = chosen.textContent;
}

for (const type of ["pointerdown", "pointermove"]) {
  document.addEventListener(type, (event) => {
    const box = event.target.closest(".readings")?.getBoundingClientRect();
    if (!box) return;
    pointedAt = (100 * (event.clientX - box.left)) / box.width;
    showReading();
  });
}

// identify names a link or summary in a way that outlasts a refresh.
function identify(element) {
  return [element.closest("[id]").id, element.className, element.id || element.getAttribute("href")].join(" ");
}

function setOffline(is) {
  document.body.classList.toggle("offline", is);
  if (is && offline.hidden) {
    offline.textContent = `lagwatch is not answering. This page is as it was at ${shownAt.toISOString().slice(11, 19)} UTC.`;
  }
  offline.hidden = !is;
  document.title = is ? "No answer · lagwatch" : title;
}

function isSelecting() {
  return !getSelection().isCollapsed && !document.activeElement.matches("input, textarea");
}

// A refresh would drop a selection, or the click that is being made.
function tick() {
  const held = paused || isSelecting();
  document.body.classList.toggle("held", held);
  if (underWay) return;
  if (document.hidden || document.querySelector("a:active, button:active")) probe();
  else if (held) refresh(warnings);
  else refresh();
}
setInterval(tick, interval);
document.addEventListener("visibilitychange", tick);

pause.hidden = false;
pause.addEventListener("click", () => {
  paused = !paused;
  pause.textContent = paused ? "Resume" : "Pause";
  tick();
});

// The clipboard API needs HTTPS, which many daemons lack, so this copies a selection.
document.body.classList.add("scripted");
document.addEventListener("click", (event) => {
  const button = event.target.closest(".copy");
  if (!button) return;
  getSelection().selectAllChildren(button.parentNode.querySelector("pre"));
  if (!document.execCommand("copy")) return; // The command stays selected, to be copied by hand.
  getSelection().removeAllRanges();
  button.textContent = "Copied";
});

document.addEventListener("click", (event) => {
  if (event.target.closest('a[href="#glossary"]')) document.getElementById("glossary").open = true;
});

// A group's page opens on its worst topic. Stay there when another becomes worse.
const shownTopic = document.querySelector("a.row[aria-current]");
if (shownTopic && !new URLSearchParams(location.search).has("topic")) history.replaceState(null, "", shownTopic.href);

// Paging, sorting and choosing a topic or a span of the chart keep the view where it is. Only a list that was paged from below its top scrolls.
document.addEventListener("click", async (event) => {
  const link = event.target.closest(".pager a[href], a.sort, .spans a, a[data-stay]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  await refresh();
  const list = link.id && document.getElementById(link.id)?.closest(".card");
  if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
});
addEventListener("popstate", () => {
  if (search) search.value = new URLSearchParams(location.search).get("q") ?? "";
  refresh();
});

// follow keeps a parameter of the address, and so the page, in step with a field.
function follow(field) {
  let typing;
  field.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => (note(field), refresh()), 150);
  });
}

function note(field) {
  history.replaceState(null, "", addressWith(field));
}

// addressWith leaves out an empty field, unless it is the matchers, which the link would then fill in again.
function addressWith(...fields) {
  const url = new URL(location.href);
  url.searchParams.delete("page");
  for (const field of fields) {
    if (field.value || field.id === "match") url.searchParams.set(field.name, field.value);
    else url.searchParams.delete(field.name);
  }
  return url;
}

if (search) {
  follow(search);
  search.form.addEventListener("submit", (event) => event.preventDefault()); // typing has searched
}
// The address is ahead of the hidden fields once something has been typed or chosen.
document.getElementById("dates")?.addEventListener("submit", (event) => {
  event.preventDefault();
  location.assign(addressWith(...event.target.querySelectorAll("[type=date]")));
});
const match = document.getElementById("match");
if (match) {
  follow(match);
  if (document.getElementById("refused")) note(match);
}

function moveRow(step) {
  const rows = [...document.querySelectorAll("a.row")];
  const next = rows.indexOf(document.activeElement) + step;
  rows[Math.max(0, Math.min(next, rows.length - 1))]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest(".form")) return;
  const keys =
    event.target === search
      ? { ArrowDown: () => moveRow(1) }
      : { "/": search && (() => (search.focus(), search.select())), j: () => moveRow(1), k: () => moveRow(-1) };
  if (keys[event.key]) {
    event.preventDefault();
    keys[event.key]();
  }
});
