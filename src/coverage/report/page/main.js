// Connects the keys and links to the view, and shows the part of the report that it names. The same
// script serves the report in one file, an index among many pages, and the page of one source file.

const STATE = ["view", "file", "line", "test", "q", "sort", "reverse", "flat", "fold", "at", "regions",
               "branches"];
const TOGGLES = { regions: "Region counts", branches: "All branches" };
const PLACE = { view: "", file: "", line: "", q: "", at: "" };

class Page {
  listing = null;
  #listings = new Map();
  #drawn = Promise.resolve();
  #pressed = Promise.resolve();

  constructor() {
    const view = this.view = new View(STATE, (state, before) => this.#drawInTurn(state, before));
    document.body.classList.add("scripted");
    this.defaults = new Set(document.querySelector("main").classList);
    if (byId("tree")) {
      this.tree = new FileTree(view);
      this.search = new FunctionSearch(this.tree.filesById, (file, line) => this.#linkToFile(file, line));
      this.tests = byId("test-list") && new Tests(view, this.tree.filesById);
    }
    this.holdsFiles = !!document.querySelector("#files .file, script[id^=file-]");
    this.#detachFiles();
    if (this.tree) this.#completeLinks(byId("tree"));
    document.addEventListener("click", (event) => this.#click(event));
    bindKeys([...(this.tree ? this.#indexKeys() : []),
              this.#pairOfKeys(["j", "k"], "Down or up", (by) => this.#step(by)),
              ...(this.holdsFiles ? this.#lineKeys() : [])]);
  }

  // Drawing may wait for data to unpack, so views are drawn one after the other.
  #drawInTurn(state, before) {
    const done = this.#drawn.then(() => this.#draw(state, before));
    this.#drawn = done.catch(reportError);
    return done;
  }

  // A key acts once the keys before it have had their effect.
  #inTurn(step) {
    this.#pressed = this.#pressed.then(() => this.#drawn).then(step).catch(reportError);
  }

  // Resolves once all that has been asked for is on the screen.
  async drawn() {
    await this.#pressed;
    await this.#drawn;
  }

  // Files that stand in the page as markup are shown one at a time, like those that are packed.
  #detachFiles() {
    this.markup = new Map(all("#files > .file").map((section) => [`file-${section.dataset.file}`, section]));
    for (const section of this.markup.values()) section.remove();
  }

  #indexKeys() {
    const box = byId("search"), tab = (name) => () => this.view.go({ ...PLACE, view: name });
    box.hidden = false;
    const toResult = (act) => () => this.#inTurn(() => {
      const first = all("#tree tbody a, #functions a").find((link) => !link.closest("[hidden]"));
      if (first) act(first);
    });
    box.addEventListener("keydown", (event) => handleKeys(event, {
      Enter: toResult((link) => link.click()),
      ArrowDown: toResult((link) => link.focus()),
    }));
    return [
      bindSearch(box, this.view, PLACE),
      [["←", "↑", "↓", "→"], "Move among the folders and files, and fold them"],
      ...(byId("patch-data") ? [[["c"], "Show the changed lines", tab("patch")]] : []),
      ...(this.tests ? [[["t"], "Show the tests", tab("tests")]] : []),
    ];
  }

  // `step` gets 1 for the first key and -1 for the second.
  #pairOfKeys(keys, does, step) {
    return [keys, does, ({ key }) => this.#inTurn(() => step(key === keys[0] ? 1 : -1))];
  }

  #lineKeys() {
    const both = this.#pairOfKeys.bind(this);
    return [
      both(["n", "p"], "Next or previous uncovered line", (by) => this.#goToStop("miss", by)),
      both(["b", "B"], "Next or previous line that ran only in part", (by) => this.#goToStop("part", by)),
      ...(this.tree ? [both(["]", "["], "Next or previous file", (by) => this.#stepFile(by))] : []),
      [["u"], "Up to the list of files", () => this.#inTurn(() => this.#goUp())],
      [["r"], "Show or hide the counts of regions", () => this.#toggle("regions")],
      [["a"], "Show or hide the branches that went both ways", () => this.#toggle("branches")],
    ];
  }

  #linkToFile(file, line) {
    if (this.holdsFiles) return this.view.href({ file: file.path, line });
    return `${file.control.getAttribute("href")}#L${line}`;
  }

  // The markup links to files and lines as it must without a script.
  #completeLinks(within) {
    for (const link of all("a[href^='#source-']", within))
      link.href = this.#linkToFile(this.tree.filesById.get(Number(link.hash.split("-")[1])));
    for (const link of all("a[href^='#L']", within))
      link.href = this.view.href({ file: sectionOf(link).dataset.path, line: link.hash.slice(2) });
  }

  #placeOf(row) {
    return { file: this.tree ? sectionOf(row).dataset.path : "", line: numberOf(row) };
  }

  // A link within the page changes the place, and keeps the order, the folds and the toggles.
  #click(event) {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const target = this.view.parse(link.hash), changes = { test: target.test || this.view.state.test };
    for (const name in PLACE) changes[name] = target[name];
    if (link.closest("#tabs")) changes.test = "";
    this.view.go(changes);
  }

  #toggle(name) {
    this.view.go({ [name]: +!this.view.state[name] });
  }

  #select(row) {
    if (row) this.view.go(this.#placeOf(row), "line");
  }

  #step(by) {
    if (this.listing) this.#select(this.listing.neighbour(by));
    else this.tree.step(by);
  }

  // The files in the order of the tree, from the one after the present one round to that one.
  #filesFromHere(by) {
    const files = by > 0 ? this.tree.files : [...this.tree.files].reverse();
    const next = files.findIndex(({ path }) => path === this.view.state.file) + 1;
    return [...files.slice(next), ...files.slice(0, next)];
  }

  #stepFile(by) {
    this.view.go({ ...PLACE, file: this.#filesFromHere(by)[0]?.path });
  }

  // Past the last stop, it goes on in the next file that has one, or else starts again.
  async #goToStop(kind, by) {
    const next = this.listing?.nextStop(kind, by), end = by > 0 ? 0 : -1;
    if (next) return this.#select(next);
    if (!this.tree || this.view.state.view === "patch") return this.#select(this.listing.stops(kind).at(end));
    for (const file of this.#filesFromHere(by).filter(({ row }) => kind in row.dataset)) {
      const row = (await this.#listingOf(`file-${file.id}`)).stops(kind).at(end);
      if (row) return this.view.go({ ...PLACE, ...this.#placeOf(row) });
    }
  }

  #goUp() {
    if (this.tree) this.view.go({ ...PLACE, at: this.view.state.file });
    else document.querySelector(".heading .up").click();
  }

  async #listingOf(id) {
    if (this.#listings.has(id)) return this.#listings.get(id);
    const isPatch = id === "patch-data", container = element("div", isPatch ? { id: "patch" } : {});
    if (this.markup.has(id)) container.append(this.markup.get(id));
    else container.innerHTML = await unpack(id).text(); // markup that the tool wrote, its text escaped
    if (this.tree) this.#completeLinks(container);
    const linkTo = (row) => this.view.href({ view: isPatch ? "patch" : "", ...this.#placeOf(row) });
    const listing = new Listing(container, linkTo);
    container.querySelector(".tools")?.append(...this.#tools(listing));
    this.#listings.set(id, listing);
    return listing;
  }

  #tools({ container }) {
    const next = (kind, label, key) => container.querySelector(`.block > .${kind}`) &&
      element("button", { onclick: () => this.#inTurn(() => this.#goToStop(kind, 1)) },
              `${label} `, element("kbd", {}, key));
    const toggle = (name, needs) => container.querySelector(needs) &&
      element("button", { "data-toggle": name, onclick: () => this.#toggle(name) }, TOGGLES[name]);
    return [next("miss", "Next uncovered", "n"), next("part", "Next partial", "b"),
            toggle("regions", "code [title]"), toggle("branches", ".taken")].filter(Boolean);
  }

  // The id of the listing that a state asks for, or null.
  #listingId({ view, file }) {
    if (!this.tree) return [...this.markup.keys()][0];
    if (view === "patch" && byId("patch-data")) return "patch-data";
    const id = this.holdsFiles && this.tree.files.find(({ path }) => path === file)?.id;
    return id ? `file-${id}` : null;
  }

  async #draw(state, before) {
    const changed = (...names) => names.some((name) => state[name] !== before[name]);
    const id = this.#listingId(state), listing = id ? await this.#listingOf(id) : null;
    const showsTests = !listing && state.view === "tests" && !!this.tests;
    const isNewPlace = listing !== this.listing || changed("view");
    if (listing !== this.listing) this.#attach(listing, state);
    if (this.tree) this.#drawFrame(state, !listing && !showsTests, showsTests);
    if (isNewPlace && before.view !== undefined && !this.view.isReturning) scrollTo(0, 0);
    await this.tests?.showChoice(listing ? state : {});
    if (listing) await this.#drawListing(state, isNewPlace || changed("file", "line"));
    else if (showsTests) await this.tests.showList(state);
    else await this.#drawIndex(state, isNewPlace || changed("at"));
    // Back leads to a selected line, and not to wherever the reader had scrolled from there.
    history.scrollRestoration = listing?.selected ? "manual" : "auto";
  }

  #attach(listing, { view, file }) {
    const node = listing && view !== "patch" && this.tree?.files.find(({ path }) => path === file);
    const nearby = node && this.tree.nearby(node);
    this.listing = listing;
    byId("files")?.replaceChildren(listing?.container ?? "", nearby || "");
    const current = nearby && nearby.querySelector("[aria-current=true]");
    if (current) nearby.scrollTop = current.offsetTop - nearby.clientHeight / 2;
  }

  #drawFrame(state, showsIndex, showsTests) {
    byId("index").hidden = !showsIndex;
    if (this.tests) byId("tests").hidden = !showsTests;
    if (byId("search").value !== this.view.state.q) byId("search").value = this.view.state.q;
    for (const tab of all("#tabs a"))
      tab.setAttribute("aria-current", this.view.parse(tab.hash).view === state.view);
    this.title ??= document.title;
    document.title = this.listing && !state.view ? `${state.file} · ${this.title}` : this.title;
  }

  async #drawIndex(state, hasMoved) {
    const words = wordsOf(state.q);
    this.tree.show(state, words);
    if (hasMoved) this.tree.marked?.control.focus();
    await this.search.show(words);
  }

  async #drawListing(state, hasMoved) {
    const { listing } = this;
    for (const name in TOGGLES) {
      const isOn = this.defaults.has(name) !== !!state[name];
      document.querySelector("main").classList.toggle(name, isOn);
      listing.container.querySelector(`[data-toggle=${name}]`)?.setAttribute("aria-pressed", isOn);
    }
    listing.select(listing.find(state.file, Number(state.line)));
    await this.tests?.dimOthers(listing, state);
    await this.tests?.showForLine(listing.selected, state);
    if (hasMoved && listing.selected) listing.reveal();
    else if (hasMoved && document.activeElement === byId("search")) byId("search").blur();
  }
}

start(async () => {
  const page = new Page();
  await page.view.load();
  return page;
});
