// The subjects that a reviewer ticks. The browser keeps them until the decision is saved.

const DRAFT_DAYS = 14;

export const [ballot, subjects, news] = ["ballot", "subjects", "news"].map((id) =>
  document.getElementById(id),
);
// A browser may be set to store nothing.
export const stored = (() => {
  try {
    return localStorage ?? {};
  } catch {
    return {};
  }
})();
export const boxes = () => [...(subjects?.querySelectorAll("[name=tag]") ?? [])];
export const rowOf = (control) => control.closest(".subject");
export const nameOf = (box) => rowOf(box).dataset.name;
const radioOf = (box) => rowOf(box).querySelector("[name=primary]");
const ticked = () => boxes().filter((box) => box.checked);
export const primaryBox = () => boxes().find((box) => radioOf(box)?.checked);

export function say(text) {
  news.textContent = text;
}

export function tick(box, checked) {
  box.checked = checked;
  box.dispatchEvent(new Event("change", { bubbles: true }));
  say(`${nameOf(box)} is ${checked ? "ticked" : "not ticked"}.`);
}

export function makePrimary(box) {
  if (!box || !radioOf(box)) return;
  radioOf(box).checked = true;
  keepDraft();
  say(`${nameOf(box)} is the primary.`);
}

export function nextPrimary() {
  const chosen = ticked();
  makePrimary(chosen[(chosen.indexOf(primaryBox()) + 1) % chosen.length]);
}

// Gives the row's box. A subject that is listed already keeps its own row.
export function listed(row) {
  const fresh = row.querySelector("[name=tag]");
  const known = boxes().find((box) => box.value === fresh.value);
  if (!known) subjects.append(row);
  return known ?? fresh;
}

// Ticks the row, and unticks the box that it replaces, if any. Gives the row's box.
export function takePlaceOf(former, row) {
  const [box, wasPrimary] = [listed(row), former && former === primaryBox()];
  if (former) tick(former, false);
  tick(box, true);
  if (wasPrimary) makePrimary(box);
  if (former && former !== box) say(`${nameOf(box)} is ticked, in place of ${nameOf(former)}.`);
  return box;
}

export function newRow(id, name) {
  const row = document.getElementById("blank").content.firstElementChild.cloneNode(true);
  for (const input of row.querySelectorAll("input")) input.value = id;
  for (const place of row.querySelectorAll("[data-named]")) place.textContent = name;
  row.dataset.name = name;
  return row;
}

// The primary is always one of the ticked subjects.
function keepPrimary({ target }) {
  if (target.name === "primary") rowOf(target).querySelector("[name=tag]").checked = true;
  const primary = primaryBox()?.checked ? primaryBox() : ticked()[0];
  for (const box of boxes().filter(radioOf)) radioOf(box).checked = box === primary;
}

const draftKey = ballot && `draft ${ballot.dataset.draft}`;
const choice = () => ({
  tags: ticked().map((box) => [box.value, nameOf(box)]),
  primary: primaryBox()?.value,
});

function keepDraft() {
  try {
    stored[draftKey] = JSON.stringify({ ...choice(), at: Date.now() });
  } catch {
    // The store is full, and the page itself still has the ticks.
  }
}

export function dropDraft() {
  delete stored[draftKey];
}

function restoreDraft() {
  for (const key of Object.keys(stored).filter((key) => key.startsWith("draft "))) {
    if (Date.now() - JSON.parse(stored[key]).at > DRAFT_DAYS * 86_400_000) delete stored[key];
  }
  if (!stored[draftKey]) return;
  const { tags, primary } = JSON.parse(stored[draftKey]);
  const before = JSON.stringify(choice());
  const wanted = tags.map(([id, name]) => listed(newRow(id, name)));
  for (const box of boxes()) {
    box.checked = wanted.includes(box);
    if (radioOf(box)) radioOf(box).checked = box.value === primary;
  }
  subjects.dispatchEvent(new Event("change", { bubbles: true }));
  if (JSON.stringify(choice()) !== before) say("These are your own ticks, which are not saved yet.");
}

if (ballot) {
  ballot.classList.add("scripted");
  subjects.addEventListener("change", keepPrimary);
  subjects.addEventListener("change", keepDraft);
  restoreDraft();
}
