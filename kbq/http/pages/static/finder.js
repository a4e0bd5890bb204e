// The search for a further subject, which completes as one types.

import { ballot, nameOf, say, takePlaceOf } from "./ballot.js";

const [search, hits] = ["search", "hits"].map((id) => document.getElementById(id));
const FAILED = "The search failed, and your ticks are kept. Try again, or reload the page.";
const pointed = () => hits.querySelector("[aria-selected=true]");
const rowIn = (hit) => hit.querySelector("template").content.firstElementChild;
const typed = () => search.value.trim();
let asking;
let answeredFor = "";
let replaced; // the box of the heading that is being changed
const adding = new Set(); // the words whose first hit is on its way

export function startSearch(text = search.value, former = undefined) {
  search.focus();
  search.value = text;
  replaced = former;
  complete();
}

// Waits for the subjects that are on their way into the list, and tells whether all were found.
export async function allAdded() {
  return (await Promise.all(adding)).every(Boolean);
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
  const { signal } = (asking = new AbortController());
  const text = typed();
  if (!text) return clear();
  try {
    const found = await find(text, signal);
    show(text, found);
    const effect = replaced ? `puts the marked one in place of ${nameOf(replaced)}` : "adds the marked one";
    say(found.length ? `${found.length} shown. Enter ${effect}.` : noHit(text));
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
  replaced = undefined;
  show("", []);
}

// The focus stays in the search, so that the next word is typed into it and runs no keys.
function add(hit, former) {
  takePlaceOf(former, rowIn(hit));
}

// A quick typist is at the next word before the hits for this one have come.
async function addFirstHit(text, former) {
  await allAdded();
  const found = await find(text).catch(() => null);
  if (found?.length) {
    add(found[0], former);
    return true;
  }
  say(found ? noHit(text) : FAILED);
  search.focus(); // where a further Enter confirms nothing
  if (!search.value) {
    [search.value, replaced] = [text, former];
    if (found) show(text, []);
  }
  return false;
}

function toConfirm() {
  document.getElementById("confirm").focus();
  say("Press Enter to confirm the ticked subjects.");
}

function onEnter() {
  const [text, hit, former] = [typed(), pointed(), replaced];
  if (!text) return toConfirm();
  if (text === answeredFor && !hit) return say(noHit(text));
  const isAnswered = text === answeredFor;
  clear();
  if (isAnswered) return add(hit, former);
  const added = addFirstHit(text, former).finally(() => adding.delete(added));
  adding.add(added);
}

function onEscape() {
  clear();
  toConfirm();
}

// The arrow at the end of the text takes the marked heading as the start of a longer one.
function subdivide() {
  startSearch(`${rowIn(pointed()).dataset.name}--`, replaced);
}

const canSubdivide = () =>
  ballot.dataset.subdivisions && pointed() && search.selectionStart === search.value.length;

const KEYS = {
  ArrowRight: subdivide,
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
    if (event.key === "ArrowRight" && (event.repeat || !canSubdivide())) return;
    event.preventDefault();
    if (!(event.repeat && event.key === "Enter")) KEYS[event.key]();
  });
  // The hits stay open when the focus leaves, or Confirm would move away from under a click.
  hits.addEventListener("mousedown", (event) => event.preventDefault());
  hits.addEventListener("click", ({ target }) => {
    const hit = target.closest("[role=option]");
    if (!hit) return;
    add(hit, replaced);
    clear();
    search.focus();
  });
}
