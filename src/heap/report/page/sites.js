// The table of sites. It holds only the first rows of its order, however many sites there are, and
// only the columns that fit. During a search, every figure counts the matching contexts alone.

const ROWS_AT_ONCE = 50;
const NAME_WIDTH = 440, COLUMN_WIDTH = 104; // pixels
const VERDICTS = ["", "not cold", "unknown", "partly cold", "cold"];

// The changes to the view that rank everything by another metric.
const choiceOf = ({ key }) => ({ by: key, time: "", zoom: "", sort: "", reverse: "", context: "" });

class SiteTable {
  matches = null;

  constructor(profile, view) {
    Object.assign(this, { profile, view, detail: new SiteDetail(profile, view) });
    byId("more").onclick = () => view.go({ rows: this.shown + ROWS_AT_ONCE }, "rows");
    addEventListener("resize", () => this.#room() !== this.room && this.#fill());
  }

  show(metric, matches, { sort, reverse }) {
    const order = [metric, matches, sort, reverse];
    if (order.some((part, i) => part !== this.order?.[i])) {
      Object.assign(this, { order, metric, matches });
      this.columns = this.#allColumns();
      this.sorted = this.columns.find(({ key }) => key === sort) ??
                    this.columns.find(({ key }) => key === metric.key);
      this.ascends = !!this.sorted.ascends !== !!reverse;
      this.#sort();
    }
    this.#fill();
  }

  #sum(amounts, site) {
    return sumOf(amounts, site, this.matches);
  }

  #amountColumn(metric, key, title, valueOf, signed) {
    const cell = (site) => {
      const amount = valueOf(site), className = amount < 0 ? "shrank" : amount ? "" : "faint";
      if (site.unknown & metric.bit) return element("td", { className: "number faint" }, "unknown");
      return element("td", { className: `number ${className}` },
                     amount ? amountText(metric, amount, signed) : "–");
    };
    return { key, title, valueOf, cell };
  }

  #metricColumn(metric) {
    // Mappings can reach their maxima at different times, but never pass the total together.
    const most = metric.compares ? Infinity : metric.total ?? Infinity;
    return this.#amountColumn(metric, metric.key, metric.title,
                              (site) => Math.min(this.#sum(metric.amounts, site), most), metric.compares);
  }

  // In the order in which they stand. Those that a narrow window keeps come first by `rank`.
  #allColumns() {
    const { profile, metric } = this;
    const columns = [{
      key: "site", title: "Site", ascends: true, rank: -3,
      valueOf: (site) => topFrame(profile, site).function.name,
      cell: (site) => this.#nameCell(site),
    }];
    if (metric.compares) {
      const before = (site) => this.#sum(metric.before, site);
      const after = (site) => before(site) + this.#sum(metric.amounts, site);
      columns.push({ ...this.#amountColumn(metric, "before", "Before", before), rank: -1 },
                   { ...this.#amountColumn(metric, "after", "After", after), rank: -1 });
    }
    if (metric.highestOf) return [...columns, ...this.#timeColumns()];
    for (const each of new Set(metric.compares ? [metric, ...profile.metrics] : profile.metrics)) {
      if (each === metric) columns.push({ ...this.#metricColumn(each), rank: -2 });
      else if (each.amounts.some(Boolean))
        columns.push({ ...this.#metricColumn(each), rank: 1, isOtherMetric: true });
    }
    if (profile.sites.some((site) => site.reason))
      columns.push({ key: "verdict", title: "For clang", rank: 0,
                     valueOf: (site) => VERDICTS.indexOf(site.verdict),
                     cell: (site) => this.#verdictCell(site) });
    return columns;
  }

  // The figures of the whole run would mislead beside those of a moment or a range.
  #timeColumns() {
    const { metric } = this, highest = (site) => metric.highestOf(site, this.matches);
    const columns = [{ ...this.#metricColumn(metric), rank: -2 }];
    if (metric.compares)
      columns.push({ ...this.#amountColumn(metric, "highest", "Highest", highest), rank: 0 });
    return columns;
  }

  #room() {
    return Math.max(Math.floor((byId("table").clientWidth - NAME_WIDTH) / COLUMN_WIDTH), 1);
  }

  #fittingColumns() {
    const rankOf = (column) => (column === this.sorted ? Math.min(column.rank, -2.5) : column.rank);
    const kept = [...this.columns].sort((a, b) => rankOf(a) - rankOf(b)).slice(0, 1 + this.room);
    return this.columns.filter((column) => kept.includes(column));
  }

  #sort() {
    const { matches, metric, sorted } = this, sign = this.ascends ? 1 : -1;
    const isListed = (site) => {
      if (metric.highestOf) return metric.highestOf(site, matches) > 0;
      return !matches || matches.contexts.subarray(site.first, site.end).includes(1);
    };
    this.listed = this.profile.sites.filter(isListed)
      .map((site) => ({ site, value: sorted.valueOf(site) }))
      .sort((a, b) => sign * ((a.value > b.value) - (a.value < b.value)))
      .map(({ site }) => site);
    this.largest = this.listed.reduce((most, s) => Math.max(most, this.#sum(metric.amounts, s)), 1);
  }

  // The rows are made anew, and the focus passes to the control that has the same id as before.
  #fill() {
    const { state } = this.view, focused = document.activeElement.id;
    this.room = this.#room();
    const columns = this.#fittingColumns();
    const open = state.site ? this.listed.findIndex(({ index }) => index === state.site - 1) : -1;
    const sites = this.listed.slice(0, Math.max(state.rows | 0, ROWS_AT_ONCE));
    if (open >= sites.length) sites.push(this.listed[open]);
    this.shown = sites.length;

    const headings = columns.map((column) => this.#heading(column));
    showSort(headings, headings[columns.indexOf(this.sorted)], this.ascends);
    byId("columns").replaceChildren(...headings);
    byId("sites").replaceChildren(...sites.flatMap((site) => this.#rows(site, columns)));
    byId("advice").textContent = this.metric.note ?? this.profile.advice;
    byId("more").hidden = this.shown === this.listed.length;
    byId("listed").value = `${grouped(this.shown)} of ${grouped(this.listed.length)}` +
                           (this.matches ? ", counting only stacks that match" : "");
    if (document.activeElement.id !== focused) byId(focused)?.focus({ preventScroll: true });
  }

  #heading(column) {
    const onclick = () => {
      if (column === this.sorted) this.view.go({ reverse: +!this.view.state.reverse });
      else if (column.isOtherMetric) this.view.go(choiceOf(column));
      else this.view.go({ sort: column.key, reverse: "" });
    };
    return element("th", { className: column.key === "site" ? "" : "number" },
                   element("button", { id: `sort-${column.key}`, className: "plain", onclick },
                           column.title));
  }

  #isOpen(site) {
    return this.view.state.site === String(site.index + 1);
  }

  #rows(site, columns) {
    const isOpen = this.#isOpen(site);
    const row = element("tr", { className: isOpen ? "site open" : "site" },
                        ...columns.map((column) => column.cell(site)));
    const { metric, matches } = this, lacksAfter = !columns.some(({ key }) => key === "after");
    if (metric.compares && lacksAfter && !(site.unknown & metric.bit))
      row.firstChild.append(element("div", { className: "chain" }, figureOf(metric, site, matches)));
    row.onclick = (event) => {
      const isSelecting = event.detail && !getSelection().isCollapsed;
      if (!isSelecting) this.view.go({ site: isOpen ? "" : site.index + 1, context: "" }, "site");
    };
    if (!isOpen) return [row];
    const contents = this.detail.contents(site, metric, matches, this.view.state.context | 0);
    return [row, element("tr", { className: "detail" },
                         element("td", { colSpan: columns.length }, ...contents))];
  }

  #tagsOf(site) {
    const { metric } = this, tags = [];
    if (metric.compares && !(site.unknown & metric.bit)) {
      const before = sumOf(metric.before, site), after = before + sumOf(metric.amounts, site);
      if (!before !== !after) tags.push(before ? "gone" : "new");
    }
    const growth = this.profile.metrics.find(({ perSecond }) => perSecond);
    const rate = growth && sumOf(growth.amounts, site) + (growth.compares ? sumOf(growth.before, site) : 0);
    if (rate > 0) tags.push(`↗ growing ${amountText(growth, rate)}`);
    if (site.wrapped) tags.push(`wrapper of ${grouped(site.wrapped)} callers`);
    return tags.map((tag) => element("span", { className: "tag" }, tag));
  }

  #nameCell(site) {
    const { names } = this.profile;
    const [frame, ...outer] = framesOf(this.profile, site.stack, site.depth);
    const chain = outer.map((each) =>
      `‹\u00a0${fitted(each.function.shortName, 32)} ${names.placeOf(each)}`);
    if (site.process) chain.push(`in ${framesOf(this.profile, site.process)[0].function.name}`);
    const bar = element("div", { className: "share" });
    bar.style.width = percent(Math.max(this.#sum(this.metric.amounts, site), 0), this.largest);
    const name = element("button", { id: `site-${site.index + 1}`, className: "plain",
                                     title: frame.function.name, "aria-expanded": this.#isOpen(site) },
                         element("code", {}, names.of(frame.function)));
    return element("td", {}, name, element("span", { className: "place" }, names.placeOf(frame)),
                   ...this.#tagsOf(site),
                   chain.length > 0 && element("div", { className: "chain" }, chain.join(" ")), bar);
  }

  #verdictCell(site) {
    const className = VERDICTS.indexOf(site.verdict) > 2 ? "verdict tag" : "verdict";
    return element("td", { className: "number" },
                   element("span", { className, title: site.reason }, site.verdict));
  }
}
