const collator = new Intl.Collator(undefined, { numeric: true });
const mostDrawn = Number(document.body.dataset.mostDrawn);
const unpacked = new Map();

// Every line of a table, in its present order. The page draws only the first few.
function linesOf(table) {
  if (!unpacked.has(table)) {
    const columns = JSON.parse(table.nextElementSibling.textContent);
    unpacked.set(table, columns[0].codes.map((_, i) => columns.map(({ texts, codes }) => texts[codes[i]])));
  }
  return unpacked.get(table);
}

function matcher(input) {
  const words = (input?.value ?? "").toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

function draw(table) {
  const fold = table.closest(".fold");
  const matches = matcher(fold?.querySelector("input"));
  const found = linesOf(table).filter((line) => matches(line.join(" ")));
  const headings = table.tHead.rows[0].cells;
  table.tBodies[0].replaceChildren();
  for (const line of found.slice(0, mostDrawn)) {
    const row = table.tBodies[0].insertRow();
    line.forEach((text, j) => Object.assign(row.insertCell(), { textContent: text, className: headings[j].className }));
  }
  const partly = found.length > mostDrawn ? `; the first ${mostDrawn} are in view` : "";
  if (fold) fold.querySelector("output").value = `${found.length} of ${linesOf(table).length}${partly}`;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";

  const number = (text) => Number(text.replace("inf", "Infinity"));
  const compare = heading.classList.contains("n") ? (a, b) => number(a) - number(b) : collator.compare;
  const j = heading.cellIndex;
  // Empty cells come last in either direction.
  linesOf(table).sort((a, b) => (a[j] && b[j] ? sign * compare(a[j], b[j]) : !a[j] - !b[j]));
  draw(table);
}

function searchCards(input) {
  const section = input.closest("section");
  const cards = [...section.querySelectorAll(".card")];
  const matches = matcher(input);
  for (const card of cards) {
    // Not the heatmap, whose legend is the same in every card.
    const parts = [...card.querySelectorAll(":scope > :not(figure, .scroll), td")];
    card.hidden = !matches(parts.map((part) => part.textContent).join(" "));
  }
  for (const related of section.querySelectorAll(".related")) {
    related.hidden = !related.querySelector(".card:not([hidden])");
    related.open = input.value !== "";
  }
  const found = cards.filter((card) => !card.hidden).length;
  section.querySelector("output").value = input.value ? `${found} of ${cards.length}` : "";
}

function search(input) {
  const fold = input.closest(".fold");
  if (fold) draw(fold.querySelector("table"));
  else searchCards(input);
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
