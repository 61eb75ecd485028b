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

// refresh asks for this page again and swaps in the parts marked data-live.
async function refresh() {
  underWay?.abort();
  const mine = (underWay = new AbortController());
  const timeout = setTimeout(() => mine.abort(), patience);
  try {
    const response = await fetch(location.href, { signal: mine.signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!fresh.getElementById("notices")) throw new Error("not our page, but perhaps a proxy's");
    show(fresh);
    shownAt = new Date();
    setOffline(false);
  } catch {
    if (underWay === mine) setOffline(true);
  } finally {
    clearTimeout(timeout);
    if (underWay === mine) underWay = null;
  }
}

function show(fresh) {
  document.title = fresh.title;
  for (const region of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(region.id);
    for (const open of region.querySelectorAll("details[open]")) {
      fresh.getElementById(open.id)?.setAttribute("open", "");
    }
    if (next.innerHTML === region.innerHTML) continue;
    const focused = region.contains(document.activeElement) && identify(document.activeElement);
    region.replaceChildren(...next.childNodes);
    if (focused) {
      [...region.querySelectorAll("a, summary")].find((e) => identify(e) === focused)?.focus({ preventScroll: true });
    }
  }
}

// identify names a link or summary in a way that outlasts a refresh.
function identify(element) {
  return [element.closest("[id]").id, element.className, element.getAttribute("href")].join(" ");
}

function setOffline(is) {
  document.body.classList.toggle("offline", is);
  if (is && offline.hidden) {
    offline.textContent = `lagwatch is not answering. This page is as it was at ${shownAt.toLocaleTimeString()}.`;
  }
  offline.hidden = !is;
}

// A refresh would drop a selection, or the click that is being made.
function tick() {
  const selecting = !getSelection().isCollapsed && document.activeElement !== search;
  const held = paused || selecting;
  document.body.classList.toggle("held", held);
  if (!held && !underWay && !document.hidden && !document.querySelector("a:active")) refresh();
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

let typing;
search?.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    const url = new URL(location.href);
    url.searchParams.delete("page");
    url.searchParams.delete("q");
    if (search.value) url.searchParams.set("q", search.value);
    history.replaceState(null, "", url);
    refresh();
  }, 150);
});

function moveRow(step) {
  const rows = [...document.querySelectorAll("a.row")];
  const next = rows.indexOf(document.activeElement) + step;
  rows[Math.max(0, Math.min(next, rows.length - 1))]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const keys =
    event.target === search
      ? { ArrowDown: () => moveRow(1) }
      : { "/": search && (() => (search.focus(), search.select())), j: () => moveRow(1), k: () => moveRow(-1) };
  if (keys[event.key]) {
    event.preventDefault();
    keys[event.key]();
  }
});
