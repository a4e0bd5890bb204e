// The search for a further subject, which completes as one types.

import { ballot, listed, say, tick } from "./ballot.js";

const [search, hits] = ["search", "hits"].map((id) => document.getElementById(id));
const FAILED = "The search failed, and your ticks are kept. Try again, or reload the page.";
const pointed = () => hits.querySelector("[aria-selected=true]");
const typed = () => search.value.trim();
let asking;
let answeredFor = "";
let adding = Promise.resolve(true);

export function startSearch(text = search.value) {
  search.focus();
  search.value = text;
  complete();
}

// Waits for the subjects that are on their way into the list, and tells whether all were found.
export async function allAdded() {
  const found = await adding;
  adding = Promise.resolve(true);
  return found;
}

async function find(text, signal) {
  const address = new URL(search.dataset.from, location);
  address.searchParams.set("search", text);
  const answer = await fetch(address, { signal, redirect: "error" });
  if (!answer.ok) throw new Error(answer.statusText);
  const found = document.createElement("template");
  found.innerHTML = await answer.text(); // the server's own, with all text escaped
  return [...found.content.children];
}

function show(text, found) {
  answeredFor = text;
  hits.replaceChildren(...found);
  hits.hidden = found.length === 0;
  search.ariaExpanded = String(!hits.hidden);
  hits.scrollIntoView({ block: "nearest" });
  point(hits.firstElementChild);
}

function point(hit) {
  for (const item of hits.children) item.ariaSelected = String(item === hit);
  search.setAttribute("aria-activedescendant", hit?.id ?? "");
  hit?.scrollIntoView({ block: "nearest" });
}

async function complete() {
  asking?.abort();
  adding = adding.then(() => true);
  const { signal } = (asking = new AbortController());
  const text = typed();
  if (!text) return show("", []);
  try {
    const found = await find(text, signal);
    show(text, found);
    say(found.length ? `${found.length} shown. Enter adds the marked one.` : noHit(text));
  } catch {
    if (signal.aborted) return;
    show("", []);
    say(FAILED);
  }
}

const noHit = (text) => `No subject starts with “${text}”.`;

function clear() {
  asking?.abort();
  search.value = "";
  show("", []);
}

// The focus stays in the search, so that the next word is typed into it and runs no keys.
function add(hit) {
  tick(listed(hit.querySelector("template").content.firstElementChild), true);
}

// A quick typist is at the next word before the hits for this one have come.
async function addFirstHit(text, earlier) {
  const hadAll = await earlier;
  const found = await find(text).catch(() => null);
  if (found?.length) {
    add(found[0]);
    return hadAll;
  }
  say(found ? noHit(text) : FAILED);
  search.value ||= text;
  return false;
}

function toConfirm() {
  document.getElementById("confirm").focus();
  say("Press Enter to confirm the ticked subjects.");
}

function onEnter() {
  const [text, hit] = [typed(), pointed()];
  if (!text) return toConfirm();
  if (text === answeredFor && !hit) return say(noHit(text));
  const isAnswered = text === answeredFor;
  clear();
  if (isAnswered) add(hit);
  else adding = addFirstHit(text, adding);
}

function onEscape() {
  clear();
  adding = adding.then(() => true);
  toConfirm();
}

const KEYS = {
  ArrowDown: () => point(pointed()?.nextElementSibling ?? hits.firstElementChild),
  ArrowUp: () => point(pointed()?.previousElementSibling ?? hits.lastElementChild),
  Enter: onEnter,
  Escape: onEscape,
};

if (ballot) {
  Object.assign(search, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  search.setAttribute("aria-controls", hits.id);
  search.addEventListener("input", complete);
  search.addEventListener("keydown", (event) => {
    if (event.isComposing || !KEYS[event.key]) return;
    event.preventDefault();
    if (!(event.repeat && event.key === "Enter")) KEYS[event.key]();
  });
  // The hits stay open when the focus leaves, or Confirm would move away from under a click.
  hits.addEventListener("mousedown", (event) => event.preventDefault());
  hits.addEventListener("click", ({ target }) => {
    const hit = target.closest("[role=option]");
    if (!hit) return;
    clear();
    add(hit);
    search.focus();
  });
}
