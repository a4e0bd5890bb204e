// What every page gains from a script: local times, evidence that follows the eye, live jobs.

const IDLE_MILLISECONDS = 4000;
const BUSY_MILLISECONDS = 1500;
const TYPING_MILLISECONDS = 300;
const sent = new Map(); // each renewed part as the server last sent it

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const style = { dateStyle: "medium", timeStyle: "short" };
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
  }
}

// The words of the subject at hand stand out. Those of a subject that is not chosen fade.
function showEvidence(subject) {
  const chosen = document.querySelectorAll(".subject:has([name=tag]:checked), .subject.assigned");
  const places = [...chosen].map((subject) => subject.dataset.place);
  for (const mark of document.querySelectorAll("mark")) {
    const own = mark.dataset.for.split(" ");
    mark.classList.toggle("faded", places.length > 0 && !own.some((place) => places.includes(place)));
    mark.classList.toggle("at-hand", own.includes(subject?.dataset.place));
  }
}

async function pageAt(address) {
  const answer = await fetch(address, { redirect: "error" });
  if (answer.status >= 500) throw new Error(answer.statusText);
  return new DOMParser().parseFromString(await answer.text(), "text/html");
}

// Puts a part of the page, as the server has it now, in place of the one that is shown.
function renew(part, page) {
  const fresh = page.getElementById(part.id);
  if (sent.get(part.id) === fresh.outerHTML) return;
  sent.set(part.id, fresh.outerHTML);
  const focused = document.activeElement.id;
  showLocalTimes(fresh);
  delete part.dataset.follows;
  Object.assign(part.dataset, fresh.dataset);
  part.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// A part with `data-follows` is asked for again and again. When a job has ended, so are the
// parts with `data-after-jobs`, which cost more.
async function follow(part, ended) {
  try {
    if (!document.hidden) {
      renew(part, await pageAt(part.dataset.follows));
      if (part.dataset.ended !== ended) {
        for (const other of document.querySelectorAll("[data-after-jobs]")) {
          renew(other, await pageAt(other.dataset.afterJobs));
        }
        ended = part.dataset.ended;
      }
      document.getElementById("stale").hidden = true;
    }
  } catch {
    document.getElementById("stale").hidden = false;
  }
  if (part.dataset.follows) setTimeout(follow, pauseOf(part), part, ended);
}

const pauseOf = (part) => (part.dataset.busy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);

// A form that changes something is sent once, however often its button is pressed.
function sendOnce(event) {
  const form = event.target;
  if (form.method !== "post" || form.dataset.next) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
}

// A browser shows only a broken connection if the server refuses a file while it is being sent.
function checkSize({ target }) {
  if (!target.dataset.limit) return;
  const isTooLarge = target.files[0]?.size > Number(target.dataset.limit);
  target.setCustomValidity(isTooLarge ? target.dataset.refusal : "");
  if (isTooLarge) target.reportValidity();
}

// A form with `data-shows` has that part of the page follow its fields.
function preview({ target }) {
  const form = target.closest("[data-shows]");
  if (!form?.checkValidity()) return;
  const part = document.getElementById(form.dataset.shows);
  const address = `${form.action}?${new URLSearchParams(new FormData(form))}`;
  part.ariaBusy = "true";
  part.dataset.wanted = address;
  setTimeout(async () => {
    if (part.dataset.wanted !== address) return;
    const page = await pageAt(address).catch(() => null);
    if (part.dataset.wanted !== address) return;
    if (!page?.getElementById(part.id)) return form.submit();
    renew(part, page);
    part.ariaBusy = null;
  }, TYPING_MILLISECONDS);
}

showLocalTimes(document);
showEvidence();
for (const kind of ["mouseover", "focusin", "change"]) {
  document.addEventListener(kind, (event) => showEvidence(event.target.closest(".subject")));
}
document.addEventListener("submit", sendOnce);
document.addEventListener("change", checkSize);
document.addEventListener("input", preview);
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
for (const part of document.querySelectorAll("[data-follows]")) {
  setTimeout(follow, pauseOf(part), part, part.dataset.ended);
}
