// Connects the controls to the graph and the table.

class Page {
  sitesFirst = false;
  matches = null;

  constructor(profile) {
    this.profile = profile;
    this.flame = new Flame();
    this.table = new SiteTable(profile, (name) => this.#find(name));
    this.#describe();
    byId("metrics").append(...profile.metrics.map((metric) => this.#card(metric)));
    byId("callers-first").onclick = () => this.#turn(false);
    byId("sites-first").onclick = () => this.#turn(true);
    byId("reset").onclick = () => this.flame.reset();
    byId("only").onchange = () => this.#plant();
    byId("search").oninput = () => this.#search();
    onkeydown = (event) => this.#press(event);
    document.querySelector("main").hidden = false;
    this.#choose(profile.metrics.find(({ id }) => id === profile.rankedBy));
  }

  #describe() {
    const { title, advice, runs, sites, contextStacks, compares } = this.profile;
    document.title = `${title} · heap profile`;
    byId("title").textContent = title;
    byId("advice").textContent = advice;
    byId("overview").textContent = [
      counted(runs, "run"),
      counted(sites.length, "site"),
      counted(contextStacks.length, "context"),
      ...(compares ? ["all figures are growth since the base"] : []),
    ].join(" · ");
  }

  #card(metric) {
    const { compares } = this.profile;
    const figure = amountText(metric, metric.total - metric.baseTotal, compares);
    const base = element("span", {}, `from ${amountText(metric, metric.baseTotal)}`);
    metric.card = element("button", { onclick: () => this.#choose(metric) },
                          element("span", {}, metric.title), element("strong", {}, figure),
                          ...(compares ? [base] : []));
    return metric.card;
  }

  #choose(metric) {
    this.metric = metric;
    for (const each of this.profile.metrics) each.card.setAttribute("aria-pressed", each === metric);
    this.table.showMetric(metric);
    this.#plant();
  }

  #turn(sitesFirst) {
    this.sitesFirst = sitesFirst;
    byId("sites-first").setAttribute("aria-pressed", sitesFirst);
    byId("callers-first").setAttribute("aria-pressed", !sitesFirst);
    this.#plant();
  }

  #plant() {
    const included = byId("only").checked ? this.matches?.contexts : null;
    this.tree = new Tree(this.profile, this.metric, this.sitesFirst, included);
    this.#draw();
  }

  #draw() {
    this.flame.show(this.tree, this.matches);
    byId("matched").value = this.matches ? this.#matchedShare() : "";
  }

  #matchedShare() {
    let matched = 0, total = 0;
    this.metric.amounts.forEach((amount, context) => {
      total += Math.max(amount, 0);
      matched += Math.max(amount, 0) * this.matches.contexts[context];
    });
    return `${amountText(this.metric, matched)} (${percent(matched, total)}) matches`;
  }

  #search() {
    const query = byId("search").value.trim();
    this.matches = query ? findMatches(this.profile, query) : null;
    this.table.showMatches(this.matches);
    if (byId("only").checked) this.#plant();
    else this.#draw();
  }

  #find(name) {
    byId("search").value = name;
    this.#search();
    byId("graph").scrollIntoView({ behavior: "smooth" });
  }

  #press(event) {
    if (event.target === byId("search")) return;
    if (event.key === "Escape") this.flame.reset();
    if (event.key !== "/") return;
    event.preventDefault();
    byId("search").focus();
  }
}

const page = readProfile(byId("profile").textContent).then((profile) => new Page(profile));
page.catch((error) => (byId("overview").textContent = `This page cannot be shown: ${error}`));
