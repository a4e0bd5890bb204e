// The review page's keys, and the sending of what they decide. Only Enter or a click sends.

import {
  ballot, boxes, dropDraft, makePrimary, nextPrimary, primaryBox, rowOf, say, stored, subjects, tick,
} from "./ballot.js";
import { allAdded, startSearch } from "./finder.js";
import { change, drop, hasSubdivisions } from "./headings.js";

const UNSEEN_MILLISECONDS = 700; // nobody has read a paper so soon
const WORD_MILLISECONDS = 1500; // between two letters of a word
const PATIENCE_MILLISECONDS = 30_000;
const SAVED = 204;

let unseenUntil = performance.now() + UNSEEN_MILLISECONDS;
let sending = "";
let last; // the letter that was taken for a key, and how to take that back

function showNotes(open) {
  for (const notes of subjects.querySelectorAll("details")) notes.open = open;
}

function toggleNotes() {
  stored.allNotes = stored.allNotes ? "" : "open";
  showNotes(Boolean(stored.allNotes));
}

// Acts on a letter that is a key, and gives a function that takes this back.
function actOn(letter) {
  const button = document.querySelector(`[data-key="${CSS.escape(letter)}"]`);
  if (button) {
    button.focus();
    say(`Press Enter to ${button.dataset.does}.`);
    return () => say("");
  }
  if (ballot && letter === "e") {
    toggleNotes();
    return toggleNotes;
  }
  const primary = primaryBox();
  if (primary && letter === "p") {
    nextPrimary();
    return () => makePrimary(primary);
  }
}

// A word that is typed outside the search goes into it, even if it starts with a key's letter.
function onLetter(typed) {
  const letter = typed.toLowerCase();
  const isArmed = last && document.activeElement.dataset.key === last.letter;
  const isRecent = last && performance.now() - last.at < WORD_MILLISECONDS;
  const start = (isArmed || isRecent) && last.letter !== letter ? last : undefined;
  start?.takeBack();
  const takeBack = start ? undefined : actOn(letter);
  last = takeBack && { typed, letter, takeBack, at: performance.now() };
  if (takeBack) return;
  if (ballot) startSearch((start?.typed ?? "") + typed);
  else document.querySelector("h1").focus();
}

// The keys for the subject that has the focus.
function actionOnRow(key, target) {
  const box = rowOf(target)?.querySelector("[name=tag]");
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step && target.name !== "primary" && (box || (hasSubdivisions && step > 0))) {
    return () => boxes()[boxes().indexOf(box) + step]?.focus();
  }
  const action = hasSubdivisions && { "-": change, Backspace: drop, Delete: drop }[key];
  if (!action) return undefined;
  return () => (box ? action(box) : say("Go to a heading first, with the arrows."));
}

function actionOf(key) {
  if (key === "Enter") return ballot && (() => document.getElementById("confirm").click());
  if (key === "/") return ballot && (() => startSearch());
  if (key === "Escape") return ballot && (() => document.getElementById("title").focus());
  const box = /^[1-9]$/.test(key) && boxes()[key - 1];
  if (!box) return undefined;
  return () => {
    box.focus();
    tick(box, !box.checked);
  };
}

function onKey(event) {
  const { key = "", target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  // A key that is held down must not decide the next paper too.
  if (key === "Enter" && event.repeat) return event.preventDefault();
  if (target.closest(key === "Enter" ? "a, button, summary, select, #search" : "select, #search")) return;
  // Enter in a form would otherwise press its first button, which is Find.
  if (stored.noKeys && !(key === "Enter" && target.closest("#ballot"))) return;
  if (ballot && ["Dead", "Process"].includes(key)) return startSearch(); // an accent, or an IME
  const action = actionOf(key) ?? actionOnRow(key, target);
  if (!action && !/^[\p{L}\p{N}]$/u.test(key)) return;
  event.preventDefault();
  if (key !== "Enter") unseenUntil = 0;
  if (event.repeat) return;
  if (!action) return onLetter(key);
  last = undefined;
  action();
}

// Sends a form without leaving the page, so that a server that is away costs nothing.
async function send(form, button) {
  if (!(await allAdded())) return;
  const address = button.getAttribute("formaction") ?? form.action;
  const body = new URLSearchParams([...new FormData(form, button), ["by_script", "true"]]);
  const answer = await fetch(address, {
    method: "POST",
    body,
    redirect: "manual",
    signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
  }).catch(() => null);
  // kbq sends the script no redirect, so one comes from a proxy, and leads to its sign-in.
  const isTurnedAway = answer?.type === "opaqueredirect";
  if (answer?.status === SAVED) {
    if (form === ballot && !button.hasAttribute("formaction")) dropDraft();
    sending = "done";
    history.scrollRestoration = "manual";
    location.replace(form.dataset.next);
  } else if (answer && !isTurnedAway && answer.status < 500) {
    sending = "for the page"; // nothing was saved, and the server's page says why
    form.requestSubmit(button);
    sending = "done";
  } else {
    const alert = document.getElementById(isTurnedAway ? "turned-away" : "away");
    alert.hidden = false;
    alert.scrollIntoView({ block: "nearest" });
  }
}

async function onSubmit(event) {
  const { target: form, submitter } = event;
  if (!form.dataset.next || sending === "for the page") return;
  event.preventDefault();
  if (sending) return;
  if (performance.now() < unseenUntil) {
    unseenUntil = performance.now() + UNSEEN_MILLISECONDS;
    return say("This page has only just opened, so nothing was saved. Look, then press again.");
  }
  sending = "under way";
  for (const id of ["away", "turned-away"]) document.getElementById(id).hidden = true;
  await send(form, submitter);
  if (sending === "under way") sending = "";
}

document.addEventListener("keydown", onKey);
document.addEventListener("submit", onSubmit);
addEventListener("pageshow", ({ persisted }) => persisted && (sending = ""));
document.body.classList.toggle("with-keys", !stored.noKeys);

if (ballot) {
  const noKeys = document.getElementById("no-keys");
  ballot.addEventListener("input", () => (unseenUntil = 0));
  if (stored.allNotes) showNotes(true);
  noKeys.checked = Boolean(stored.noKeys);
  noKeys.addEventListener("change", () => {
    stored.noKeys = noKeys.checked ? "off" : "";
    document.body.classList.toggle("with-keys", !noKeys.checked);
  });
}
