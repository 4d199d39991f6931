const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";

  const number = (text) => Number(text.replace("inf", "Infinity"));
  const compare = heading.classList.contains("n") ? (a, b) => number(a) - number(b) : collator.compare;
  const rows = [...table.tBodies[0].rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
  // Empty cells come last in either direction.
  rows.sort(([a], [b]) => (a && b ? sign * compare(a, b) : !a - !b));
  table.tBodies[0].replaceChildren();
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

function textOf(item) {
  return (item.cells ? [...item.cells].map((cell) => cell.textContent).join(" ") : item.textContent).toLowerCase();
}

// Keeps the cards, or else the lines of the table, that hold every word.
function search(input) {
  const part = input.closest("section, details");
  const words = input.value.toLowerCase().split(/\s+/);
  const items = [...part.querySelectorAll(part.querySelector(".card") ? ".card" : "tbody tr")];
  for (const item of items) {
    const text = textOf(item);
    item.hidden = !words.every((word) => text.includes(word));
  }
  for (const related of part.querySelectorAll(".related")) {
    related.hidden = !related.querySelector(".card:not([hidden])");
    related.open = input.value !== "";
  }
  const found = items.filter((item) => !item.hidden).length;
  part.querySelector("output").value = input.value ? `${found} of ${items.length}` : "";
}

// A link unfolds its target. It scrolls by hand, since a notebook's frame has no address of its own.
function follow(event) {
  const target = document.getElementById(event.currentTarget.getAttribute("href").slice(1));
  for (let fold = target.closest("details"); fold; fold = fold.parentNode.closest("details")) fold.open = true;
  target.scrollIntoView();
  if (location.protocol === "about:") event.preventDefault();
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
for (const input of document.querySelectorAll("input")) input.addEventListener("input", () => search(input));
for (const link of document.querySelectorAll("a")) link.addEventListener("click", follow);
