// The review page's keys, and its search that completes as one types.

const [ballot, subjects, search, hits, news, noKeys] = [
  "ballot", "subjects", "search", "hits", "news", "no-keys",
].map((id) => document.getElementById(id));
const boxes = () => [...(subjects?.querySelectorAll("[name=tag]") ?? [])];
const radioOf = (box) => box.closest(".subject").querySelector("[name=primary]");
const nameOf = (box) => box.closest(".subject").querySelector("b").textContent;
let sent = false;

function tick(box, ticked) {
  box.checked = ticked;
  box.focus();
  box.dispatchEvent(new Event("change", { bubbles: true }));
  news.textContent = `${nameOf(box)} is ${ticked ? "ticked" : "not ticked"}.`;
}

// The primary is always one of the ticked subjects.
function keepPrimary({ target }) {
  if (target.name === "primary") target.closest(".subject").querySelector("[name=tag]").checked = true;
  const ticked = boxes().filter((box) => box.checked);
  const primary = ticked.find((box) => radioOf(box)?.checked) ?? ticked[0];
  for (const box of boxes().filter(radioOf)) radioOf(box).checked = box === primary;
}

function nextPrimary() {
  const ticked = boxes().filter((box) => box.checked && radioOf(box));
  const next = ticked[(ticked.findIndex((box) => radioOf(box).checked) + 1) % ticked.length];
  if (!next) return;
  radioOf(next).checked = true;
  news.textContent = `${nameOf(next)} is the primary.`;
}

function showNotes(open) {
  for (const notes of subjects.querySelectorAll("details")) notes.open = open;
}

function toggleNotes() {
  localStorage.allNotes = localStorage.allNotes ? "" : "open";
  showNotes(Boolean(localStorage.allNotes));
}

function offerNone(button) {
  button.focus();
  news.textContent = "Press Enter to save that no subject applies.";
}

function actionOf(key) {
  const button = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  // One stray letter must not take all subjects from a paper.
  if (button?.name === "none") return () => offerNone(button);
  if (button) return () => button.click();
  if (!ballot) return undefined;
  const box = /^[1-9]$/.test(key) && boxes()[key - 1];
  if (box) return () => tick(box, !box.checked);
  const toSearch = () => search.focus();
  return { "/": toSearch, a: toSearch, p: nextPrimary, e: toggleNotes }[key];
}

function onKey(event) {
  const key = event.key?.toLowerCase();
  const hasItsOwn = key === "enter" ? "a, button, summary, select, #search" : "select, #search";
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest(hasItsOwn)) return;
  // Enter in a form would otherwise press its first button, which is Find.
  if (localStorage.noKeys && !(key === "enter" && event.target.closest("#ballot"))) return;
  const action = actionOf(key);
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not decide the next paper too.
  if (!event.repeat) action();
}

let asking;
let answered = Promise.resolve();

function showHits(html) {
  hits.innerHTML = html; // the server's own, with all text escaped
  hits.hidden = hits.childElementCount === 0;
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
  const address = new URL(search.dataset.from, location);
  const text = search.value.trim();
  address.searchParams.set("search", text);
  try {
    const answer = await fetch(address, { signal, redirect: "error" });
    if (!answer.ok) throw new Error(answer.statusText);
    showHits(await answer.text());
    const found = hits.childElementCount;
    news.textContent = text && (found ? `${found} found.` : `No subject starts with “${text}”.`);
  } catch {
    if (signal.aborted) return;
    showHits("");
    news.textContent = "The search failed. Try again, or reload the page to sign in again.";
  }
}

function leaveSearch() {
  asking?.abort();
  search.value = news.textContent = "";
  showHits("");
}

function add(hit) {
  const row = hit.querySelector("template").content.firstElementChild;
  const fresh = row.querySelector("[name=tag]");
  const box = boxes().find((other) => other.value === fresh.value) ?? fresh;
  if (box === fresh) subjects.append(row);
  leaveSearch();
  tick(box, true);
}

async function onSearchKey(event) {
  const pointed = () => hits.querySelector("[aria-selected=true]");
  if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter", "Escape"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "ArrowDown") point(pointed()?.nextElementSibling ?? hits.firstElementChild);
  if (event.key === "ArrowUp") point(pointed()?.previousElementSibling ?? hits.lastElementChild);
  if (event.key === "Escape") {
    leaveSearch();
    document.querySelector("[data-key=enter]").focus();
  }
  if (event.key === "Enter") {
    await answered; // or a quick typist would get a hit for half of the word
    if (pointed()) add(pointed());
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
  setTimeout(() => (sent = false), 2000);
});
document.body.classList.toggle("with-keys", !localStorage.noKeys);

if (ballot) {
  ballot.classList.add("scripted");
  subjects.addEventListener("change", keepPrimary);
  if (localStorage.allNotes) showNotes(true);
  noKeys.checked = Boolean(localStorage.noKeys);
  noKeys.addEventListener("change", () => {
    localStorage.noKeys = noKeys.checked ? "off" : "";
    document.body.classList.toggle("with-keys", !noKeys.checked);
  });
  Object.assign(search, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  search.setAttribute("aria-controls", hits.id);
  search.addEventListener("input", () => (answered = complete()));
  search.addEventListener("keydown", onSearchKey);
  search.addEventListener("blur", () => document.hasFocus() && leaveSearch());
  ballot.elements.none.addEventListener("blur", () => (news.textContent = ""));
  hits.addEventListener("mousedown", (event) => event.preventDefault());
  hits.addEventListener("click", ({ target }) => {
    const hit = target.closest("[role=option]");
    if (hit) add(hit);
  });
}
