// Draws a Tree on the canvas, root at the top. The zoom is a range on the axis of amounts.

const ROW = 20; // pixels
const NARROWEST = 3; // siblings that are narrower become one box
const LEGIBLE = 48; // a box that is brought into view is made at least this wide

class Flame {
  canvas = byId("flame");
  scroller = byId("scroller");
  rows = []; // what is in view: { box or rest, left, right } by depth
  matches = null;
  cursor = null; // the box that the keys act on
  #view;
  #wheelTimer;

  constructor(view) {
    this.#view = view;
    this.canvas.onclick = (event) => this.#click(event);
    this.canvas.onmousemove = (event) => this.#point(event);
    this.canvas.onmouseleave = hideTip;
    this.canvas.onfocus = () => this.canvas.matches(":focus-visible") && this.#moveTo(this.cursor);
    this.canvas.onblur = () => this.#leave();
    this.canvas.addEventListener("keydown", (event) => this.#press(event));
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.scroller.onscroll = () => this.#paint();
    addEventListener("resize", () => this.#layOut());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#paint());
  }

  // `zoom` is "START,WIDTH", or empty for the whole.
  show(tree, matches, zoom) {
    if (tree !== this.tree) this.cursor = tree.root;
    Object.assign(this, { tree, matches });
    const [start, width] = zoom.split(",").map(Number);
    this.#setRange(start || 0, width || Infinity);
  }

  // Scrolls to a box and puts the cursor on it. Returns the zoom at which it can be read.
  reveal(box) {
    this.cursor = box;
    const { start, width } = this.range;
    const inView = Math.min(box.start + box.amount, start + width) - Math.max(box.start, start);
    if ((inView / width) * this.width < LEGIBLE) {
      const wanted = Math.min(width, (box.amount * this.width) / (3 * LEGIBLE));
      this.#setRange(box.start + (box.amount - wanted) / 2, wanted);
    }
    this.scrollTo(box);
    return this.#zoomText();
  }

  scrollTo(box) {
    const top = box.depth * ROW, { scrollTop } = this.scroller;
    if (top < scrollTop || top + ROW > scrollTop + this.height)
      this.scroller.scrollTop = top - this.height / 2;
    this.#paint();
  }

  #setRange(start, wanted) {
    const total = this.tree.root.amount;
    const rounded = (amount) => Math.round(amount * 16) / 16; // keeps the URL short
    const width = Math.min(Math.max(rounded(wanted), 1), total);
    this.range = { start: Math.min(Math.max(rounded(start), 0), total - width), width };
    byId("reset").disabled = width === total;
    hideTip();
    this.#layOut();
  }

  #zoomText() {
    const { start, width } = this.range;
    return width < this.tree.root.amount ? `${start},${width}` : "";
  }

  #zoomTo(box) {
    this.cursor = box;
    this.#setRange(box.start, box.amount);
    this.#view.go({ zoom: this.#zoomText() });
  }

  #zoomAround(x, factor) {
    const { start, width } = this.range;
    this.#setRange(start + (x / this.width) * width * (1 - factor), width * factor);
  }

  // Browsers limit how often the URL may change, so it follows once the wheel rests.
  #wheel(event) {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!event.ctrlKey && !sideways) return;
    event.preventDefault();
    const { start, width } = this.range;
    if (event.ctrlKey) this.#zoomAround(event.offsetX, Math.exp(event.deltaY / 200));
    else this.#setRange(start + ((event.deltaX || event.deltaY) / this.width) * width, width);
    clearTimeout(this.#wheelTimer);
    this.#wheelTimer = setTimeout(() => this.#view.go({ zoom: this.#zoomText() }, "wheel"), 150);
  }

  #press(event) {
    const { cursor, tree } = this;
    const siblings = cursor.parent ? tree.childrenOf(cursor.parent) : [];
    const enter = () => {
      this.#zoomTo(cursor);
      this.#moveTo(cursor);
    };
    handleKeys(event, {
      ArrowUp: () => this.#moveTo(cursor.parent),
      ArrowDown: () => this.#moveTo(tree.childrenOf(cursor)[0]),
      ArrowLeft: () => this.#moveTo(siblings[siblings.indexOf(cursor) - 1]),
      ArrowRight: () => this.#moveTo(siblings[siblings.indexOf(cursor) + 1]),
      Enter: enter,
      " ": enter,
    });
  }

  #moveTo(box) {
    if (!box?.amount) return;
    this.#view.go({ zoom: this.reveal(box) }, "cursor");
    const cell = this.#cell(box.start, box.start + box.amount, { box });
    const area = this.canvas.getBoundingClientRect();
    showTip(area.left + cell.left, area.top + box.depth * ROW - this.scroller.scrollTop + 6,
            this.#describe(cell));
  }

  #leave() {
    hideTip();
    this.#paint();
  }

  #cellAt({ offsetX: x, offsetY: y }) {
    const row = this.rows[Math.floor((y + this.scroller.scrollTop) / ROW)];
    return row?.find(({ left, right }) => left <= x && x < right);
  }

  #click(event) {
    const cell = this.#cellAt(event);
    if (cell?.box) {
      this.#zoomTo(cell.box);
    } else if (cell) {
      this.#zoomAround(event.offsetX, 1 / 8);
      this.#view.go({ zoom: this.#zoomText() });
    }
  }

  #point(event) {
    const cell = this.#cellAt(event);
    if (cell) showTip(event.clientX, event.clientY, this.#describe(cell));
    else hideTip();
  }

  #cell(start, end, contents) {
    const x = (amount) => ((amount - this.range.start) / this.range.width) * this.width;
    return { ...contents, left: Math.max(x(start), 0), right: Math.min(x(end), this.width) };
  }

  #cellsBelow(box) {
    const children = this.tree.childrenOf(box);
    const least = (NARROWEST / this.width) * this.range.width;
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
    if (this.matches?.functions[fn.id] && this.#leadsToMatch({ box })) return "--match";
    if (box.cold) return "--cold";
    return fn.library ? "--library" : `--own-${fn.id % 5}`;
  }

  #leadsToMatch({ box, rest }) {
    const { contexts } = this.matches;
    return (rest ?? [box]).some((each) => each.contexts.some((context) => contexts[context]));
  }

  #labelOf({ box, rest }) {
    if (rest) return `${counted(rest.length, "function")} too narrow to draw`;
    if (box.function) return this.tree.profile.names.of(box.function);
    const { metric } = this.tree;
    return `${metric.compares ? "all that grew" : "all"}: ${amountText(metric, box.amount)}`;
  }

  // The font has one width, so a label is fitted by counting.
  #fittedLabel(cell, room) {
    const label = this.#labelOf(cell);
    return label.length <= room ? label : fitted(cell.box?.function?.shortName ?? label, room);
  }

  #paintCell(pen, cell, top, colour) {
    const width = cell.right - cell.left;
    pen.globalAlpha = !this.matches || this.#leadsToMatch(cell) ? 1 : 0.3;
    pen.fillStyle = colour(this.#colourOf(cell));
    pen.beginPath();
    pen.roundRect(cell.left, top, Math.max(width - 1, 0.5), ROW - 1, 2.5);
    pen.fill();
    if (cell.box === this.cursor && (this.canvas.matches(":focus-visible") || this.matches)) {
      pen.strokeStyle = colour("--text");
      pen.stroke();
    }
    const room = Math.floor((width - 9) / this.letterWidth);
    if (room < 4) return;
    pen.fillStyle = colour("--label");
    pen.fillText(this.#fittedLabel(cell, room), cell.left + 5, top + 14);
  }

  #paint() {
    const { pen, colour } = preparePen(this.canvas, this.width, this.height);
    pen.lineWidth = 2;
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
      element("p", { className: "faint" }, fn?.file),
      element("p", {}, `${metric.title}: `, element("strong", {}, amountText(metric, amount)),
              ` · ${percent(amount, root.amount)} · ${counted(contexts, "context")}`),
    ];
  }
}
