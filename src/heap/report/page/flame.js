// Draws a Tree on the canvas, root at the top. The view is a range on the axis of amounts.

const ROW = 20; // pixels
const NARROWEST = 3; // siblings that are narrower become one box

class Flame {
  canvas = byId("flame");
  scroller = byId("scroller");
  rows = []; // what is in view: { box or rest, left, right } by depth
  matches = null;

  constructor() {
    this.canvas.onclick = (event) => this.#click(event);
    this.canvas.onmousemove = (event) => this.#showTip(event);
    this.canvas.onmouseleave = () => (byId("tip").hidden = true);
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.scroller.onscroll = () => this.#paint();
    onresize = () => this.#layOut();
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#paint();
  }

  show(tree, matches) {
    this.matches = matches;
    if (tree === this.tree) return this.#paint();
    this.tree = tree;
    this.reset();
  }

  reset() {
    this.#zoom(0, Infinity);
  }

  #zoom(start, wanted) {
    const total = this.tree.root.amount, width = Math.min(Math.max(wanted, 1), total);
    this.view = { start: Math.min(Math.max(start, 0), total - width), width };
    byId("reset").disabled = width === total;
    byId("tip").hidden = true;
    this.#layOut();
  }

  #zoomAround(x, factor) {
    const { start, width } = this.view;
    this.#zoom(start + (x / this.width) * width * (1 - factor), width * factor);
  }

  #wheel(event) {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!event.ctrlKey && !sideways) return;
    event.preventDefault();
    const { start, width } = this.view;
    if (event.ctrlKey) this.#zoomAround(event.offsetX, Math.exp(event.deltaY / 200));
    else this.#zoom(start + ((event.deltaX || event.deltaY) / this.width) * width, width);
  }

  #cellAt({ offsetX: x, offsetY: y }) {
    const row = this.rows[Math.floor((y + this.scroller.scrollTop) / ROW)];
    return row?.find(({ left, right }) => left <= x && x < right);
  }

  #click(event) {
    const cell = this.#cellAt(event);
    if (cell?.box) this.#zoom(cell.box.start, cell.box.amount);
    else if (cell) this.#zoomAround(event.offsetX, 1 / 8);
  }

  #cell(start, end, contents) {
    const x = (amount) => ((amount - this.view.start) / this.view.width) * this.width;
    return { ...contents, left: Math.max(x(start), 0), right: Math.min(x(end), this.width) };
  }

  #cellsBelow(box) {
    const children = this.tree.childrenOf(box);
    const least = (NARROWEST / this.width) * this.view.width;
    const wide = children.filter((child) => child.amount >= least);
    const rest = children.slice(wide.length), last = rest.at(-1);
    const cells = wide.map((c) => this.#cell(c.start, c.start + c.amount, { box: c }));
    if (last) cells.push(this.#cell(rest[0].start, last.start + last.amount, { rest }));
    return cells.filter(({ left, right }) => right - left > 0.5);
  }

  #layOut() {
    const { root } = this.tree;
    this.width = this.scroller.clientWidth;
    this.rows = [];
    let row = root.amount ? [this.#cell(0, root.amount, { box: root })] : [];
    for (; row.length; row = row.flatMap(({ box }) => (box ? this.#cellsBelow(box) : [])))
      this.rows.push(row);
    const height = Math.max(this.rows.length, 8) * ROW;
    this.height = Math.min(height, Math.floor(innerHeight * 0.6));
    this.canvas.style.height = `${this.height}px`;
    byId("extent").style.height = `${height - this.height}px`;
    if (this.width !== this.scroller.clientWidth) this.#layOut(); // a scroll bar came or went
    else this.#paint();
  }

  #colourOf({ box }) {
    const fn = box?.function;
    if (!fn) return box ? "--library" : "--rest";
    if (this.matches?.functions[fn.id]) return "--match";
    if (box.cold) return "--cold";
    return fn.library ? "--library" : `--own-${fn.id % 5}`;
  }

  #leadsToMatch({ box, rest }) {
    const { contexts } = this.matches;
    return (rest ?? [box]).some((each) => each.contexts.some((context) => contexts[context]));
  }

  #labelOf({ box, rest }) {
    if (rest) return `${counted(rest.length, "function")} too narrow to draw`;
    if (box.function) return shortName(box.function);
    const { metric, profile } = this.tree;
    return `${profile.compares ? "all that grew" : "all"}: ${amountText(metric, box.amount)}`;
  }

  // The font has one width, so a label is fitted by counting.
  #paintCell(pen, cell, top, colour) {
    const width = cell.right - cell.left;
    pen.globalAlpha = !this.matches || this.#leadsToMatch(cell) ? 1 : 0.3;
    pen.fillStyle = colour(this.#colourOf(cell));
    pen.beginPath();
    pen.roundRect(cell.left, top, Math.max(width - 1, 0.5), ROW - 1, 2.5);
    pen.fill();
    const room = Math.floor((width - 9) / this.letterWidth);
    if (room < 4) return;
    pen.fillStyle = colour("--label");
    pen.fillText(fitted(this.#labelOf(cell), room), cell.left + 5, top + 14);
  }

  #paint() {
    const style = getComputedStyle(this.canvas), colours = {};
    const colour = (name) => (colours[name] ??= style.getPropertyValue(name));
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11.5px ${style.getPropertyValue("--mono")}`;
    this.letterWidth = pen.measureText("m").width;
    this.rows.forEach((row, depth) => {
      const top = depth * ROW - this.scroller.scrollTop;
      if (top > -ROW && top < this.height)
        for (const cell of row) this.#paintCell(pen, cell, top, colour);
    });
    if (this.rows.length) return;
    pen.fillStyle = colour("--faint");
    pen.textAlign = "center";
    pen.fillText(`${this.tree.metric.title}: nothing to show`, this.width / 2, this.height / 2);
  }

  #describe(cell) {
    const { metric, root } = this.tree, boxes = cell.rest ?? [cell.box], fn = cell.box?.function;
    const amount = boxes.reduce((sum, box) => sum + box.amount, 0);
    const contexts = boxes.reduce((sum, box) => sum + box.contexts.length, 0);
    const name = fn?.name.length < 400 ? fn.name : this.#labelOf(cell);
    return [
      element("code", {}, name),
      element("p", { className: "faint" }, tidyPath(fn?.file ?? "")),
      element("p", {}, `${metric.title}: `, element("strong", {}, amountText(metric, amount)),
              ` · ${percent(amount, root.amount)} · ${counted(contexts, "context")}`),
    ];
  }

  #showTip(event) {
    const tip = byId("tip"), cell = this.#cellAt(event);
    tip.hidden = !cell;
    if (!cell) return;
    tip.replaceChildren(...this.#describe(cell));
    tip.style.left = "0"; // or the window's edge would squeeze it while it is measured
    const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24), 0)}px`;
    tip.style.top = `${below ? event.clientY + 18 : event.clientY - tip.offsetHeight - 10}px`;
  }
}
