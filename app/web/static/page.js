// The pages work without this script. It adds refreshing in place, search as
// you type, and keys.
"use strict";

const search = document.getElementById("search");
const pause = document.getElementById("pause");
const offline = document.getElementById("offline");
const interval = document.body.dataset.refresh * 1000;
const patience = 10000;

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

// refresh asks for this page again and swaps in the parts marked data-live.
function refresh() {
  return ask(location.href, (text) => {
    const fresh = new DOMParser().parseFromString(text, "text/html");
    if (!fresh.getElementById("notices")) throw new Error("not our page, but perhaps a proxy's");
    show(fresh);
    shownAt = new Date();
  });
}

// probe only learns whether lagwatch answers.
function probe() {
  return ask("-/healthy", (text) => {
    if (!text.startsWith("lagwatch")) throw new Error("not our answer, but perhaps a proxy's");
  });
}

function show(fresh) {
  title = fresh.title;
  for (const region of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(region.id);
    for (const open of region.querySelectorAll("details[open]")) {
      fresh.getElementById(open.id)?.setAttribute("open", "");
    }
    if (!next || next.innerHTML === region.innerHTML) continue;
    const focused = region.contains(document.activeElement) && identify(document.activeElement);
    region.replaceChildren(...next.childNodes);
    if (focused) {
      [...region.querySelectorAll("a, summary")].find((e) => identify(e) === focused)?.focus({ preventScroll: true });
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

// A refresh would drop a selection, or the click that is being made.
function tick() {
  const selecting = !getSelection().isCollapsed && !document.activeElement.matches("input, textarea");
  const held = paused || selecting;
  document.body.classList.toggle("held", held);
  if (underWay) return;
  if (held || document.hidden || document.querySelector("a:active")) probe();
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

// A group's page opens on its worst topic. Stay there when another becomes worse.
const shownTopic = document.querySelector("a.row[aria-current]");
if (shownTopic && !new URLSearchParams(location.search).has("topic")) history.replaceState(null, "", shownTopic.href);

// Paging, sorting and choosing a topic keep the view where it is. Only a list that was paged from below its top scrolls.
document.addEventListener("click", async (event) => {
  const link = event.target.closest(".pager a[href], a.sort, a[data-stay]");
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
  const url = new URL(location.href);
  url.searchParams.delete("page");
  url.searchParams.set(field.name, field.value);
  if (field === search && !field.value) url.searchParams.delete(field.name);
  history.replaceState(null, "", url);
}

if (search) {
  follow(search);
  search.form.addEventListener("submit", (event) => event.preventDefault()); // typing has searched
}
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
