// The lines of source that are on display: those of a file, or of the patch. html_source.c writes
// them. A line is a row of its number, its count and its code, and may have an aside after it.

const numberOf = (row) => Number(row.firstChild.textContent);
const sectionOf = (row) => row.closest(".file");

class Listing {
  selected = null;

  // `linkTo` gives the URL of a row. Links and colours are added to the blocks that come into view.
  constructor(container, linkTo) {
    this.container = container;
    this.rows = all(".block > .line", container);
    const observer = new IntersectionObserver((entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        observer.unobserve(target);
        const rows = all(":scope > .line", target);
        for (const row of rows) Object.assign(row.firstChild, { href: linkTo(row), tabIndex: -1 });
        colourSyntax(rows.map((row) => row.querySelector("code")));
      }
    }, { rootMargin: "100% 0px" });
    for (const block of all(".block", container)) observer.observe(block);
  }

  find(path, line) {
    return this.rows.find((row) => numberOf(row) === line &&
                                   (!path || sectionOf(row).dataset.path === path));
  }

  select(row) {
    this.selected?.classList.remove("selected");
    this.selected = row;
    row?.classList.add("selected");
  }

  // The focus goes with the selection, so that Tab leads on to the line's details.
  reveal() {
    const row = this.selected, { top, bottom } = row.getBoundingClientRect();
    row.tabIndex = -1;
    row.focus({ preventScroll: true });
    if (top < this.#coveredHeight() || bottom > innerHeight - 80) row.scrollIntoView({ block: "center" });
  }

  #coveredHeight() {
    return this.container.querySelector(".heading")?.offsetHeight ?? 0;
  }

  // Without a selection, the first row in the window.
  neighbour(by) {
    if (this.selected) return this.rows[this.rows.indexOf(this.selected) + by];
    const isInWindow = (each) => each.getBoundingClientRect().bottom > this.#coveredHeight();
    const block = all(".block", this.container).find(isInWindow);
    return block && all(":scope > .line", block).find(isInWindow);
  }

  // The rows that a key stops at. Uncovered lines with no covered one between them are one stop.
  // In the patch, only changed lines count.
  stops(kind) {
    const isPatch = this.container.id === "patch", stops = [];
    let runIn = null;
    for (const row of this.rows) {
      const has = (name) => row.classList.contains(name);
      const isStop = has(kind) && (!isPatch || has("changed"));
      if (isStop && (kind !== "miss" || runIn !== row.closest(".source"))) stops.push(row);
      if (isStop) runIn = row.closest(".source");
      else if (has("hit") || has("part") || has("miss")) runIn = null;
    }
    return stops;
  }

  nextStop(kind, by) {
    const stops = this.stops(kind), from = this.selected;
    if (by < 0) stops.reverse();
    const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    return stops.find((row) => !from || from.compareDocumentPosition(row) & side);
  }
}
