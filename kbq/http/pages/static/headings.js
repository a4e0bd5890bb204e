// Drops and changes the subdivisions of a heading, in a scheme that has them. The heading as it
// was stays in the list, unticked, so that a slip is easily mended.

import { ballot, boxes, nameOf, newRow, rowOf, say, subjects, takePlaceOf } from "./ballot.js";
import { startSearch } from "./finder.js";

export const hasSubdivisions = Boolean(ballot?.dataset.subdivisions);

// An open date keeps its own hyphen, as in "Pandemic, 2020---Economic aspects".
const partsOf = (box) => nameOf(box).split(/--(?!-)/);

// Drops the subdivision at this place, or else the last one.
export function drop(box, place) {
  const [main, ...subdivisions] = partsOf(box);
  if (!subdivisions.length) return say(`${main} has no subdivision to drop.`);
  const ending = `--${subdivisions.join("--")}`;
  const start = box.value.endsWith(ending) ? box.value.slice(0, -ending.length) : main;
  subdivisions.splice(place ?? -1, 1);
  const [id, name] = [start, main].map((first) => [first, ...subdivisions].join("--"));
  const known = boxes().find((other) => nameOf(other) === name);
  takePlaceOf(box, known ? rowOf(known) : newRow(id, name)).focus();
}

export function change(box) {
  startSearch(`${nameOf(box)}--`, box);
}

function button(label, heading, action) {
  const made = Object.assign(document.createElement("button"), { type: "button", onclick: action });
  made.className = "plain";
  made.textContent = label;
  made.ariaLabel = `${label}, in ${heading}`;
  return made;
}

function addTools() {
  for (const box of boxes().filter((box) => !rowOf(box).querySelector(".tools"))) {
    const [, ...subdivisions] = partsOf(box);
    const tools = Object.assign(document.createElement("p"), { className: "tools" });
    tools.append(
      button(subdivisions.length ? "Change" : "Subdivide", nameOf(box), () => change(box)),
      ...subdivisions.map((text, place) => button(`Drop ${text}`, nameOf(box), () => drop(box, place))),
    );
    rowOf(box).querySelector(".about").append(tools);
  }
}

if (hasSubdivisions) {
  addTools();
  subjects.addEventListener("change", addTools);
}
