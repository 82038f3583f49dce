// The table of sites. It holds only the first rows of its order, however many sites there are.

const ROWS_AT_ONCE = 50;
const VERDICTS = ["gone", "not cold", "unknown", "partly cold", "cold"];

class SiteTable {
  matches = null;

  // `onSearch` is called with a function's name.
  constructor(profile, onSearch) {
    Object.assign(this, { profile, onSearch });
    this.columns = [
      { title: "Site", key: (site) => this.#topFrame(site).function.name, ascends: true },
      ...profile.metrics.map((metric) => ({
        title: metric.title,
        key: (site) => site.amounts[metric.index],
        metric,
      })),
      { title: "For clang", key: (site) => VERDICTS.indexOf(site.verdict) },
    ];
    for (const column of this.columns) {
      const button = element("button", { onclick: () => this.#sortBy(column) }, column.title);
      column.heading = element("th", { className: column.metric ? "number" : "" }, button);
      byId("columns").append(column.heading);
    }
    byId("more").onclick = () => this.#addRows();
  }

  showMetric(metric) {
    this.column = null;
    this.#sortBy(this.columns.find((column) => column.metric === metric));
  }

  showMatches(matches) {
    this.matches = matches;
    this.#fill();
  }

  #topFrame(site) {
    return this.profile.frames[this.profile.stacks.frame[site.stack]];
  }

  #sortBy(column) {
    this.ascends = column === this.column ? !this.ascends : !!column.ascends;
    this.column = column;
    this.metric = column.metric ?? this.metric;
    for (const { heading } of this.columns) heading.removeAttribute("aria-sort");
    column.heading.setAttribute("aria-sort", this.ascends ? "ascending" : "descending");
    const sign = this.ascends ? 1 : -1;
    this.sorted = this.profile.sites
      .map((site) => ({ site, key: column.key(site) }))
      .sort((a, b) => sign * ((a.key > b.key) - (a.key < b.key)))
      .map(({ site }) => site);
    this.#fill();
  }

  #fill() {
    const matched = (site) => this.matches.contexts.subarray(site.first, site.end).includes(1);
    this.listed = this.matches ? this.sorted.filter(matched) : this.sorted;
    this.largest = this.sorted.reduce((most, s) => Math.max(most, s.amounts[this.metric.index]), 1);
    this.shown = 0;
    byId("sites").replaceChildren();
    this.#addRows();
  }

  #addRows() {
    const sites = this.listed.slice(this.shown, this.shown + ROWS_AT_ONCE);
    this.shown += sites.length;
    byId("sites").append(...sites.map((site) => this.#row(site)));
    byId("more").hidden = this.shown === this.listed.length;
    byId("listed").value = `${grouped(this.shown)} of ${grouped(this.listed.length)}` +
                           (this.matches ? " with a matching stack" : "");
  }

  #nameCell(site) {
    const [frame, ...outer] = framesOf(this.profile, site.stack, site.depth);
    const chain = outer.slice(0, 4).map((each) => ` ‹ ${shortName(each.function)}`).join("");
    const bar = element("div", { className: "share" });
    bar.style.width = percent(Math.max(site.amounts[this.metric.index], 0), this.largest);
    const name = element("div", { title: frame.function.name },
                         element("code", {}, shortName(frame.function)),
                         element("span", { className: "place" }, placeOf(frame) + chain));
    return element("td", {}, name, bar);
  }

  #row(site) {
    const amounts = this.profile.metrics.map((metric) => {
      const amount = site.amounts[metric.index];
      const className = `number ${amount < 0 ? "shrank" : amount ? "" : "faint"}`;
      const text = amount ? amountText(metric, amount, this.profile.compares) : "–";
      return element("td", { className }, text);
    });
    const className = `verdict ${VERDICTS.indexOf(site.verdict) > 2 ? "is-cold" : ""}`;
    const verdict = element("span", { className, title: site.reason }, site.verdict);
    const row = element("tr", { className: "site", tabIndex: 0 }, this.#nameCell(site), ...amounts,
                        element("td", {}, verdict));
    row.onclick = () => this.#toggle(row, site);
    row.onkeydown = ({ key }) => key === "Enter" && row.click();
    return row;
  }

  #toggle(row, site) {
    const opens = row.getAttribute("aria-expanded") !== "true";
    row.setAttribute("aria-expanded", opens);
    if (opens) row.after(this.#detail(site));
    else row.nextSibling.remove();
  }

  #frameItem(frame) {
    const fn = frame.function, place = tidyPath(frame.file) + (frame.line ? `:${frame.line}` : "");
    return element("li", { className: fn.library ? "faint" : "" },
                   element("code", { title: fn.name }, shortName(fn)),
                   element("span", { className: "place" }, place, frame.inlined ? " (inlined)" : ""));
  }

  #detail(site) {
    const { amounts } = this.metric, count = site.end - site.first;
    let largest = site.first;
    for (let c = site.first; c < site.end; c++) if (amounts[c] > amounts[largest]) largest = c;
    const frames = framesOf(this.profile, this.profile.contextStacks[largest]);
    const share = amountText(this.metric, amounts[largest], this.profile.compares);
    const find = () => this.onSearch(this.#topFrame(site).function.name);
    const cell = element("td", { colSpan: this.columns.length },
      element("p", {}, element("strong", {}, `${site.verdict}: `), site.reason),
      element("p", { className: "faint" },
              count > 1 ? `The largest of ${grouped(count)} contexts (${share}):` : "Its stack:"),
      element("ol", {}, ...frames.map((frame) => this.#frameItem(frame))),
      element("button", { onclick: find }, "Find in the graph"));
    return element("tr", { className: "detail" }, cell);
  }
}
