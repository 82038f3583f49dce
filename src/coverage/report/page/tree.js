// Sorts, folds and filters the table of folders and files. html_index.c writes its rows, each
// folder before its contents, and the table is complete without this script.

const ROWS_AT_FIRST = 40; // folders start open as far down as keeps the table this short
const NEARBY_LIMIT = 2000;

class FileTree {
  table = byId("tree");
  headings = all("thead th", this.table);
  root = { children: [], depth: -1 };
  nodes = [];

  constructor(view) {
    this.view = view;
    this.#readRows();
    this.files = this.nodes.filter((node) => !node.children);
    this.filesById = new Map(this.files.map((file) => [Number(file.id), file]));
    this.openDepth = this.#depthThatFits();
    for (const heading of this.headings) {
      const onclick = () => this.#sortBy(heading.dataset.key);
      heading.replaceChildren(element("button", { className: "plain", onclick }, heading.textContent));
    }
    this.table.tBodies[0].addEventListener("keydown", (event) => this.#press(event));
    const flatten = (flat) => () => view.go({ flat });
    this.layouts = [element("button", { onclick: flatten("") }, "Folders"),
                    element("button", { id: "flat", onclick: flatten(1) }, "All files")];
    byId("listed").before(element("div", { className: "segments" }, ...this.layouts));
  }

  #readRows() {
    const folders = [this.root];
    for (const row of all("tbody tr", this.table)) {
      const depth = Number(row.dataset.depth), parent = folders[depth];
      const node = { row, depth, parent, index: this.nodes.length, id: row.dataset.file };
      node.control = row.cells[0].firstChild;
      node.name = node.control.textContent;
      node.path = (parent.path ?? "") + node.name;
      if (row.className === "folder") {
        folders[depth + 1] = Object.assign(node, { children: [] });
        node.control = element("button", { className: "plain", onclick: () => this.#fold(node) }, node.name);
        row.cells[0].replaceChildren(node.control);
      }
      parent.children.push(node);
      this.nodes.push(node);
    }
  }

  #depthThatFits() {
    const rowsDownTo = (depth) => this.nodes.filter((node) => node.depth <= depth).length;
    let depth = 0;
    while (rowsDownTo(depth) < this.nodes.length && rowsDownTo(depth + 1) <= ROWS_AT_FIRST) depth++;
    return depth;
  }

  // A cell's share from 0 to 1, or its number. Null where there is nothing to cover.
  valueOf(node, key) {
    if (key === "name") return node.path;
    const cell = node.row.cells[this.headings.findIndex((heading) => heading.dataset.key === key)];
    if (key === "missed") return Number(cell.textContent.replace(/\D/g, ""));
    const [covered, total] = cell.querySelector("span")?.textContent.split("/") ?? [];
    return total ? covered / total : null;
  }

  #sortBy(key) {
    const { sort, reverse } = this.view.state;
    this.view.go({ sort: key, reverse: key === (sort || "name") && !reverse ? 1 : "" });
  }

  // The view lists the folders that are not as they were at first.
  #toggled(node) {
    const toggled = new Set(this.toggled);
    if (!toggled.delete(String(node.index))) toggled.add(String(node.index));
    return toggled;
  }

  #fold(node) {
    this.view.go({ fold: [...this.#toggled(node)].join(), at: "" }, "fold");
  }

  #isOpen(node) {
    return node.depth < this.openDepth !== this.toggled.has(String(node.index));
  }

  #openFoldersAbove(node) {
    for (let folder = node?.parent; folder?.row; folder = folder.parent)
      if (!this.#isOpen(folder)) this.toggled = this.#toggled(folder);
  }

  // The worst come first, and rows without a figure last in either direction.
  #sorter({ sort, reverse }) {
    const heading = this.headings.find(({ dataset }) => dataset.key === sort) ?? this.headings[0];
    const { key } = heading.dataset, ascends = (key !== "missed") !== !!reverse;
    showSort(this.headings, heading, ascends);
    this.table.dataset.sort = key;
    const compare = (a, b) => {
      if (a.value === null || b.value === null) return (a.value === null) - (b.value === null);
      return (ascends ? 1 : -1) * ((a.value > b.value) - (a.value < b.value));
    };
    const foldersFirst = (a, b) => (key === "name" ? !a.node.children - !b.node.children : 0);
    return (nodes) => nodes.map((node) => ({ node, value: this.valueOf(node, key) }))
      .sort((a, b) => foldersFirst(a, b) || compare(a, b)).map(({ node }) => node);
  }

  // `words` are those of the search. With any, the matching files are listed by their whole paths.
  show(state, words) {
    const sorted = this.#sorter(state), flat = !!state.flat || words.length > 0;
    this.toggled = new Set(state.fold.split(",").filter(Boolean));
    this.marked = this.nodes.find(({ path }) => path === state.at) ??
                  this.nodes.find(({ path }) => state.at && path.startsWith(state.at));
    this.#openFoldersAbove(this.marked);
    const below = (folder) => sorted(folder.children).flatMap(
      (node) => (node.children && this.#isOpen(node) ? [node, ...below(node)] : [node]));
    this.shown = flat ? sorted(this.files.filter(({ path }) => hasWords(path, words))) : below(this.root);

    const focused = document.activeElement;
    for (const node of this.shown) {
      node.row.style.setProperty("--depth", flat ? 0 : node.depth);
      node.row.classList.toggle("selected", node === this.marked);
      if (node.children) node.control.setAttribute("aria-expanded", this.#isOpen(node));
      else if (flat !== !!node.isFlat) node.control.textContent = flat ? node.path : node.name;
      node.isFlat = flat;
    }
    this.#placeRows();
    if (focused !== document.activeElement) focused.focus({ preventScroll: true });
    this.layouts.forEach((button, i) => button.setAttribute("aria-pressed", flat === (i === 1)));
    byId("listed").value = (words.length ? `${grouped(this.shown.length)} of ` : "") +
                           counted(this.files.length, "file");
  }

  // Rows that are in their place already stay, which spares the browser styling them again.
  #placeRows() {
    const body = this.table.tBodies[0], wanted = new Set(this.shown.map(({ row }) => row));
    for (const row of [...body.children]) if (!wanted.has(row)) row.remove();
    let next = body.firstElementChild;
    for (const row of wanted) {
      if (row === next) next = row.nextElementSibling;
      else body.insertBefore(row, next);
    }
  }

  // A list of links to stand beside a file: the tree, with only the folders above that file open.
  nearby(file) {
    const open = new Set();
    for (let node = file; node; node = node.parent) open.add(node);
    const link = (node) => {
      const lines = node.row.cells[2];
      return element("a", { href: this.view.href({ [node.children ? "at" : "file"]: node.path }),
                            className: `${node.row.className} ${lines.className}`, title: node.path,
                            style: `--depth: ${node.depth}`, "aria-current": node === file },
                     element("span", {}, node.name), element("b", {}, lines.firstChild.textContent));
    };
    return element("nav", { id: "nearby", className: "panel", "aria-label": "Files" },
                   ...this.nodes.filter(({ parent }) => open.has(parent)).slice(0, NEARBY_LIMIT).map(link));
  }

  #focusedNode() {
    return this.shown.find(({ control }) => control === document.activeElement);
  }

  step(by) {
    const at = this.shown.indexOf(this.#focusedNode());
    this.shown[at < 0 ? 0 : at + by]?.control.focus();
  }

  #press(event) {
    const node = this.#focusedNode(), isOpen = node.children && this.#isOpen(node);
    handleKeys(event, {
      ArrowDown: () => this.step(1),
      ArrowUp: () => this.step(-1),
      ArrowRight: () => (node.children && !isOpen ? this.#fold(node) : isOpen && this.step(1)),
      ArrowLeft: () => (isOpen ? this.#fold(node) : node.parent.control?.focus()),
    });
  }
}
