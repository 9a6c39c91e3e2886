// Sorts a table by the column whose button is pressed. Cells without a value always go last.
function compare(a, b) {
  const [x, y] = [a, b].map((text) => (text.trim() ? Number(text) : NaN));
  if (isNaN(x) && isNaN(y)) return a.localeCompare(b, undefined, { numeric: true });
  return isNaN(x) - isNaN(y) || x - y;
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].sort((...pair) => {
    const [a, b] = pair.map((row) => row.cells[heading.cellIndex].dataset.order);
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return sign * compare(a, b);
  });
  body.append(...rows);
}

for (const heading of document.querySelectorAll("th")) {
  heading.querySelector("button").addEventListener("click", () => sortBy(heading));
}
