// Draws one process's memory over time, and lets the reader choose a moment or a range of it. In the
// view, "time" is the number of a point from 1, or two such numbers.

const BANDS = 5; // sites that get a band of their own
const MARGIN = { left: 66, right: 10, top: 10, bottom: 22 };
const LINES = [
  { key: "rss", title: "Resident", colour: "--text", dash: [2, 3] },
  { key: "mapped", title: "Mapped", colour: "--info", dash: [7, 4] },
];

// Multiples of 1, 2 or 5 times a power of ten, about `count` of them up to `most`.
function ticksUpTo(most, count) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / count, 1)));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each * count >= most);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => i * step);
}

// The lows between maxima have their totals alone.
const namesItsSites = ({ shares, live, mapped }) => shares.length > 0 || live + mapped === 0;

class Timeline {
  canvas = byId("chart");
  chosen = []; // the indexes of the points at which the choice was begun and ended

  constructor(profile, view) {
    Object.assign(this, { profile, view });
    this.processes = profile.processes.filter(({ points }) => points.some(namesItsSites));
    byId("timeline").hidden = !this.processes.length;
    byId("process").hidden = this.processes.length < 2;
    byId("process").append(...this.processes.map(({ name }) => element("option", {}, name)));
    byId("process").onchange = () => view.go({ process: byId("process").selectedIndex, time: "", zoom: "" });
    byId("whole-run").onclick = () => this.#choose([]);
    this.canvas.onpointerdown = (event) => this.#startDrag(event);
    this.canvas.onpointermove = (event) => this.#point(event);
    this.canvas.onpointerup = () => this.isDragging && this.#choose(this.chosen);
    this.canvas.onlostpointercapture = () => (this.isDragging = false);
    this.canvas.onpointerleave = hideTip;
    this.canvas.addEventListener("keydown", (event) => this.#press(event));
    addEventListener("resize", () => this.#paint());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#paint());
  }

  // Returns the metric of the chosen time, if there is one.
  show(state) {
    const process = this.processes[state.process | 0] ?? this.processes[0];
    if (!process || (process === this.process && state.time === this.time)) return this.metric;
    if (process !== this.process) this.#showProcess(process);
    this.time = state.time;
    this.chosen = state.time.split(",", 2).map((number) => number - 1).filter((i) => this.stops.includes(i));
    const points = process.points.slice(Math.min(...this.chosen), Math.max(...this.chosen) + 1);
    this.metric = points.length > 1 ? metricOfRange(this.profile, points)
                                    : points[0] && metricOfMoment(this.profile, points[0]);
    byId("whole-run").disabled = !this.metric;
    byId("moment").value = this.#describeChoice(points);
    for (const { button, point } of process.spikes)
      button.setAttribute("aria-pressed", points.length === 1 && this.chosen[0] === point);
    this.#paint();
    return this.metric;
  }

  #describeChoice(points) {
    const [first, last] = [points[0], points.at(-1)];
    if (!first) return "Click a moment, or drag over a range";
    if (first === last) return `At ${inTime(first.ms)}: ${inBytes(first.live)} live`;
    return `${inTime(first.ms)} to ${inTime(last.ms)}: ${inBytes(first.live)} → ${inBytes(last.live)} live`;
  }

  #nameOf(site) {
    const frame = topFrame(this.profile, site);
    return `${fitted(frame.function.shortName, 36)} ${this.profile.names.placeOf(frame)}`;
  }

  #showProcess(process) {
    this.process = process;
    byId("process").selectedIndex = this.processes.indexOf(process);
    this.stops = [...process.points.keys()].filter((index) => namesItsSites(process.points[index]));
    this.bands = this.#largestSites(process.points);
    this.lines = LINES.filter(({ key }) => process.points.some((point) => point[key]));
    byId("series").replaceChildren(
      ...this.bands.map(({ site }, i) => element("span", { className: `band-${i}` }, this.#nameOf(site))),
      element("span", { className: "library" }, this.bands.length ? "Other live blocks" : "Live blocks"),
      ...this.lines.map(({ key, title }) => element("span", { className: key }, title)));
    for (const spike of process.spikes)
      spike.button = element("button", { onclick: () => this.#choose([spike.point]) }, inBytes(spike.bytes),
                             spike.isMapped && " mapped", ` at ${inTime(process.points[spike.point].ms)}`);
    byId("spikes").replaceChildren("Spikes", ...process.spikes.map(({ button }) => button));
    byId("spikes").hidden = !process.spikes.length;
  }

  // Each with its live bytes at every point.
  #largestSites(points) {
    const series = new Map();
    points.forEach(({ shares }, index) => {
      for (const { site, bytes } of shares.filter(({ isMapping }) => !isMapping)) {
        if (!series.has(site)) series.set(site, new Float64Array(points.length));
        series.get(site)[index] += bytes;
      }
    });
    const highest = Math.max(...points.map(({ live }) => live));
    return [...series].map(([site, bytes]) => ({ site, bytes, most: Math.max(...bytes) }))
      .filter(({ most }) => most >= highest / 100).sort((a, b) => b.most - a.most).slice(0, BANDS)
      .sort((a, b) => totalOf(b.bytes) / b.most - totalOf(a.bytes) / a.most); // the steadiest lowest
  }

  #choose(chosen, gesture = null) {
    const time = [...new Set(chosen)].map((index) => index + 1).join();
    this.view.go({ time, zoom: "", sort: "", reverse: "", context: "" }, gesture);
  }

  #xOf(ms) {
    const duration = Math.max(this.process.points.at(-1).ms, 1);
    return MARGIN.left + (ms / duration) * (this.canvas.clientWidth - MARGIN.left - MARGIN.right);
  }

  // The point that holds under the pointer, or a much higher one close by, since a spike can be a
  // pixel wide. One that names no sites gives way to the nearest that does.
  #indexAt({ offsetX }) {
    const { points } = this.process, sizeOf = (index) => points[index].live + points[index].mapped;
    const distance = (index) => Math.max(this.#xOf(points[index].ms) - offsetX, 0,
                                         offsetX - this.#xOf((points[index + 1] ?? points[index]).ms));
    const nearest = this.stops.reduce((best, index) => (distance(index) < distance(best) ? index : best));
    return this.stops.filter((index) => distance(index) < 4)
      .reduce((best, index) => (sizeOf(index) > 1.1 * sizeOf(best) ? index : best), nearest);
  }

  #startDrag(event) {
    if (event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.isDragging = true;
    this.dragStart = event.offsetX;
    this.chosen = [this.#indexAt(event)];
  }

  #point(event) {
    const index = this.#indexAt(event), point = this.process.points[index];
    if (this.isDragging && (this.chosen.length > 1 || Math.abs(event.offsetX - this.dragStart) > 3)) {
      this.chosen = [this.chosen[0], index];
      this.#paint();
    }
    const figure = (title, bytes) => element("p", {}, `${title}: `, element("strong", {}, inBytes(bytes)));
    showTip(event.clientX, event.clientY, [
      element("code", {}, inTime(point.ms)),
      figure("Live", point.live),
      ...this.lines.filter(({ key }) => point[key]).map(({ key, title }) => figure(title, point[key])),
      ...this.bands.filter(({ bytes }) => bytes[index])
        .map(({ site, bytes }) => figure(this.#nameOf(site), bytes[index])),
    ]);
  }

  // The first arrow chooses the highest point. With Shift, the start of the choice stays.
  #press(event) {
    const { stops, process: { points } } = this;
    const at = stops.indexOf(this.chosen.at(-1)), stride = Math.ceil(stops.length / 10);
    const heights = stops.map((index) => points[index].live);
    const moveTo = (stop) => {
      const index = stops[Math.min(Math.max(stop, 0), stops.length - 1)];
      this.#choose(event.shiftKey ? [this.chosen[0] ?? index, index] : [index], "time");
    };
    const moveBy = (by) => () => moveTo(at < 0 ? heights.indexOf(Math.max(...heights)) : at + by);
    handleKeys(event, {
      ArrowLeft: moveBy(-1),
      ArrowRight: moveBy(1),
      PageUp: moveBy(-stride),
      PageDown: moveBy(stride),
      Home: () => moveTo(0),
      End: () => moveTo(Infinity),
      Escape: () => this.#choose([]),
    });
  }

  #paint() {
    if (!this.process) return;
    const { clientWidth: width, clientHeight: height } = this.canvas, { points } = this.process;
    const { pen, colour } = preparePen(this.canvas, width, height);
    const most = Math.max(...points.flatMap(({ live, mapped, rss }) => [live, mapped, rss]), 1);
    const bottom = height - MARGIN.bottom, yOf = (bytes) => bottom - (bytes / most) * (bottom - MARGIN.top);
    this.#paintAxes(pen, colour, most, yOf);

    const fill = (amounts, name) => {
      this.#trace(pen, amounts, yOf);
      pen.lineTo(this.#xOf(points.at(-1).ms), bottom);
      pen.lineTo(this.#xOf(points[0].ms), bottom);
      pen.fillStyle = colour(name);
      pen.fill();
    };
    fill(points.map(({ live }) => live), "--library");
    for (let count = this.bands.length; count > 0; count--)
      fill(this.#topOfBands(count), `--band-${count - 1}`);
    pen.lineWidth = 1.5;
    for (const line of this.lines) {
      let known = 0; // resident memory is not measured at every point
      const amountAt = ({ rss, mapped }) => (line.key === "rss" ? (known = rss || known) : mapped);
      this.#trace(pen, points.map(amountAt), yOf);
      pen.setLineDash(line.dash);
      pen.strokeStyle = colour(line.colour);
      pen.stroke();
    }
    pen.setLineDash([]);
    this.#paintChoice(pen, colour, bottom);
  }

  // A figure holds until the next point. One that then falls is drawn at least a pixel wide, so that
  // the briefest spike shows.
  #trace(pen, amounts, yOf) {
    const { points } = this.process;
    pen.beginPath();
    let left = this.#xOf(points[0].ms);
    amounts.forEach((amount, i) => {
      const falls = amount > 1.1 * (amounts[i + 1] ?? 0);
      const right = Math.max(this.#xOf((points[i + 1] ?? points[i]).ms), left + falls);
      pen.lineTo(left, yOf(amount));
      pen.lineTo((left = right), yOf(amount));
    });
  }

  // The top of the lowest `count` bands. Across a low, each band keeps to the lower of its sides.
  #topOfBands(count) {
    return this.process.points.map((point, index) => {
      const sides = namesItsSites(point) ? [index] : [index - 1, index + 1];
      const heightOf = ({ bytes }) => Math.min(...sides.map((side) => bytes[side] ?? Infinity));
      return Math.min(totalOf(this.bands.slice(0, count).map(heightOf)), point.live);
    });
  }

  #paintAxes(pen, colour, most, yOf) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const unit = 1024 ** Math.floor(Math.log2(Math.max(most / 4, 1)) / 10);
    pen.textAlign = "right";
    for (const bytes of ticksUpTo(most / unit, 5).map((tick) => tick * unit)) {
      pen.fillStyle = colour("--line");
      pen.fillRect(MARGIN.left, Math.round(yOf(bytes)), width - MARGIN.left - MARGIN.right, 1);
      pen.fillStyle = colour("--faint");
      pen.fillText(inBytes(bytes).replace(/\.0+ /, " "), MARGIN.left - 6, yOf(bytes) + 4);
    }
    for (const ms of ticksUpTo(this.process.points.at(-1).ms, width / 120)) {
      pen.textAlign = this.#xOf(ms) > width - 40 ? "right" : "center";
      pen.fillText(inTime(ms), this.#xOf(ms), height - 5);
    }
  }

  #paintChoice(pen, colour, bottom) {
    if (!this.chosen.length) return;
    const { points } = this.process;
    const [from, to = from] = this.chosen.map((index) => this.#xOf(points[index].ms));
    pen.fillStyle = colour("--text");
    pen.globalAlpha = 0.5;
    for (const x of [from, to]) {
      pen.fillRect(x, 0, 1, bottom);
      pen.fillRect(x - 3, 0, 7, 5);
    }
    pen.globalAlpha = 0.1;
    pen.fillRect(from, 0, to - from, bottom);
  }
}
