// What every page gains from a script: local times, evidence that follows the eye, live jobs.

const POLL_MILLISECONDS = 4000;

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

async function followJobs(activity) {
  try {
    if (!document.hidden) {
      const answer = await fetch(activity.dataset.from, { redirect: "error" });
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      const fresh = page.getElementById("activity");
      showLocalTimes(fresh);
      if (fresh.innerHTML !== activity.innerHTML) {
        const focused = document.activeElement.id;
        activity.replaceChildren(...fresh.childNodes);
        document.getElementById(focused)?.focus({ preventScroll: true });
      }
    }
  } catch {
    document.getElementById("stale").hidden = false;
  }
  setTimeout(followJobs, POLL_MILLISECONDS, activity);
}

showLocalTimes(document);
showEvidence();
for (const kind of ["mouseover", "focusin", "change"]) {
  document.addEventListener(kind, (event) => showEvidence(event.target.closest(".subject")));
}
const activity = document.getElementById("activity");
if (activity) setTimeout(followJobs, POLL_MILLISECONDS, activity);
