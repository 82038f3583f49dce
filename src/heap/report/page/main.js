// Connects the controls to the view, and draws the timeline, the graph and the table from it.

const STATE = ["by", "process", "time", "sites-first", "q", "only", "zoom", "sort", "reverse", "rows",
               "site", "context"];

class Page {
  matches = null;

  constructor(profile) {
    this.profile = profile;
    profile.names = new Names(profile);
    const view = this.view = new View(STATE, (state, before) => this.#draw(state, before));
    this.timeline = new Timeline(profile, view);
    showProcesses(profile.processes);
    this.flame = new Flame(view);
    this.table = new SiteTable(profile, view);
    this.#describe();
    byId("metrics").append(...profile.metrics.map((metric) => this.#card(metric)));
    this.#bindControls(view);
    document.querySelector("main").hidden = false;
    view.load();
    if (view.state.site) document.querySelector(".site.open")?.scrollIntoView({ block: "center" });
  }

  #bindControls(view) {
    byId("callers-first").onclick = () => view.go({ "sites-first": "", zoom: "" });
    byId("sites-first").onclick = () => view.go({ "sites-first": 1, zoom: "" });
    byId("reset").onclick = () => view.go({ zoom: "" });
    byId("only").onchange = () => view.go({ only: +byId("only").checked, zoom: "" });
    byId("search").addEventListener("keydown", (event) => handleKeys(event, {
      Enter: () => this.#nextMatch(),
    }));
    bindKeys([
      bindSearch(byId("search"), view, { zoom: "", context: "" }),
      [["n"], "Go to the next match in the graph", () => this.#nextMatch()],
      [["t"], "Go to the timeline", () => this.timeline.canvas.focus()],
      [["g"], "Go to the graph", () => this.flame.canvas.focus()],
      [["s"], "Go to the sites", () => document.querySelector(".site button")?.focus()],
      [["←", "↑", "↓", "→"], "Move in the graph or the timeline; there, Shift chooses a range"],
      [["Enter"], "Zoom to a box, or open a site"],
      [["Escape"], "Reset the zoom", () => view.go({ zoom: "" })],
    ]);
  }

  #describe() {
    const { title, headline, notes, runs, sites, contextStacks, compares } = this.profile;
    byId("title").textContent = title;
    byId("headline").textContent = headline.trim();
    for (const note of notes.split("\n").filter(Boolean))
      byId("notes").append(element("p", { className: "note" }, note));
    byId("overview").textContent = [
      counted(runs, "run"),
      counted(sites.length, "site"),
      counted(contextStacks.length, "context"),
      ...(compares ? ["signed figures are growth since the base"] : []),
    ].join(" · ");
  }

  #card(metric) {
    const before = metric.baseTotal, amount = metric.total - before;
    const onclick = () => this.view.go(choiceOf(metric));
    metric.card = element("button", { className: "card", onclick },
      element("span", {}, metric.title),
      element("strong", {}, metric.isUnknown ? "unknown" : amountText(metric, amount, metric.compares)),
      metric.compares && !metric.isUnknown &&
        element("span", {}, `${amountText(metric, before)} → ` +
                                             amountText(metric, before + amount)));
    return metric.card;
  }

  #metricOf({ by }) {
    const { metrics, rankedBy } = this.profile;
    return metrics.find(({ key }) => key === by) ?? metrics.find(({ key }) => key === rankedBy);
  }

  #draw(state, before) {
    const changed = (...names) => names.some((name) => state[name] !== before[name]);
    const metric = this.timeline.show(state) ?? this.#metricOf(state), query = state.q.trim();
    if (changed("q")) this.matches = query ? findMatches(this.profile, query) : null;
    const isNewTree = metric !== this.tree?.metric || changed("sites-first", "only") ||
                      (state.only && changed("q"));
    if (isNewTree)
      this.tree = new Tree(this.profile, metric, !!state["sites-first"],
                           state.only ? this.matches?.contexts : null);
    this.#drawControls(state, metric);
    this.table.show(metric, this.matches, state);
    this.flame.show(this.tree, this.matches, state.zoom);
    if (isNewTree || changed("q")) {
      this.#findFirstMatch();
      if (this.match && !state.zoom) this.view.amend({ zoom: this.flame.reveal(this.match) });
      else if (this.match) this.flame.scrollTo(this.match);
    }
  }

  #drawControls(state, metric) {
    for (const each of this.profile.metrics) each.card.setAttribute("aria-pressed", each === metric);
    byId("sites-first").setAttribute("aria-pressed", !!state["sites-first"]);
    byId("callers-first").setAttribute("aria-pressed", !state["sites-first"]);
    byId("only").checked = !!state.only;
    if (byId("search").value !== state.q) byId("search").value = state.q;
    byId("matched").value = this.matches ? this.#matchedShare(metric) : "";
  }

  #matchedShare(metric) {
    const drawn = metric.amounts.map((amount) => Math.max(amount, 0));
    const matched = sumOf(drawn, { first: 0, end: drawn.length }, this.matches);
    return `${amountText(metric, matched)} (${percent(matched, totalOf(drawn))}) matches`;
  }

  #findFirstMatch() {
    this.laterMatches = this.matches && this.tree.matchingBoxes(this.matches);
    this.match = this.laterMatches?.next().value;
  }

  #nextMatch() {
    this.match = this.laterMatches?.next().value;
    if (!this.match) this.#findFirstMatch();
    if (!this.match) return;
    this.flame.show(this.tree, this.matches, "");
    this.view.go({ zoom: this.flame.reveal(this.match) }, "search");
    this.flame.canvas.scrollIntoView({ block: "nearest" });
  }
}

start(async () => new Page(await readProfile()));
