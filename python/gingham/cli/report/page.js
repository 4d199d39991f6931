const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";

  const number = (text) => Number(text.replace("inf", "Infinity"));
  const compare = "numeric" in heading.dataset ? (a, b) => number(a) - number(b) : collator.compare;
  const rows = [...table.tBodies[0].rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
  // Empty cells come last in either direction.
  rows.sort(([a], [b]) => (a && b ? sign * compare(a, b) : !a - !b));
  table.tBodies[0].replaceChildren();
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

function search(input) {
  const section = input.closest("section");
  const words = input.value.toLowerCase().split(/\s+/);
  const rows = [...section.querySelector("tbody").rows];
  for (const row of rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const found = rows.filter((row) => !row.hidden).length;
  section.querySelector("output").value = input.value ? `${found} of ${rows.length}` : "";
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
for (const input of document.querySelectorAll("input")) input.addEventListener("input", () => search(input));
