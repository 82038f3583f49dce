// Which tests ran which lines. html_tests.c describes the data.

const TESTS_AT_ONCE = 200;

// `ranges` holds the first and the last line of each range in turn, in order.
function rangesHold(ranges, line) {
  let low = 0, high = ranges.length / 2;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ranges[2 * middle + 1] < line) low = middle + 1;
    else high = middle;
  }
  return ranges[2 * low] <= line;
}

class Tests {
  #ofFile = new Map();

  constructor(view, files) {
    this.view = view;
    this.files = files;
  }

  async load() {
    this.list ??= unpack("test-list").json().then((list) => list.map(
      ([name, lines, changed, files], index) => ({ name, lines, changed, files, id: String(index + 1) })));
    return this.list;
  }

  // For each set of lines that tests ran in the section's file: those tests, and its ranges.
  #rangesIn(section) {
    const id = `tests-${section.dataset.file}`;
    if (!this.#ofFile.has(id)) this.#ofFile.set(id, unpack(id).json());
    return this.#ofFile.get(id);
  }

  #link(test, state) {
    return element("a", { href: this.view.href({ ...state, test: test.id }) }, test.name);
  }

  // A button adds the next items, since there can be many thousands.
  #appendInBatches(parent, items, make) {
    parent.append(...items.slice(0, TESTS_AT_ONCE).map(make));
    const rest = items.slice(TESTS_AT_ONCE);
    if (!rest.length) return;
    const more = element("button", {}, `Show ${grouped(rest.length)} more`);
    more.onclick = () => {
      const last = more.previousElementSibling;
      more.remove();
      parent.append(...rest.map(make));
      last.nextElementSibling.querySelector("a").focus();
    };
    parent.append(more);
  }

  // Those that reach the patch come first.
  async showList(state) {
    const tests = [...await this.load()].sort((a, b) => b.changed - a.changed);
    const chosen = tests.find(({ id }) => id === state.test);
    byId("test-rows").replaceChildren();
    this.#appendInBatches(byId("test-rows"), chosen ? [chosen] : tests, (test) => element("li", {},
      this.#link(test, { view: "tests" }),
      test.changed > 0 && element("span", { className: "tag" }, counted(test.changed, "changed line")),
      element("span", { className: "faint push" },
              `${counted(test.lines, "line")} in ${counted(test.files.length / 2, "file")}`)));
    for (let i = 0; i < chosen?.files.length; i += 2) {
      const { path } = this.files.get(chosen.files[i]);
      byId("test-rows").append(element("li", { className: "reached" },
        element("a", { href: this.view.href({ file: path, test: chosen.id }) }, path),
        element("span", { className: "faint push" }, counted(chosen.files[i + 1], "line"))));
    }
  }

  async showChoice(state) {
    const test = state.test && (await this.load())[state.test - 1];
    byId("chosen-test").hidden = !test;
    if (test)
      byId("chosen-test").replaceChildren(
        "Lines that ", element("strong", {}, test.name), " did not run are dimmed and have no count. ",
        element("button", { onclick: () => this.view.go({ test: "" }) }, "Show all tests"));
  }

  async dimOthers(listing, state) {
    if ((listing.test ?? "") === state.test) return;
    listing.test = state.test;
    for (const section of all(".file", listing.container)) {
      const sets = await this.#rangesIn(section);
      const ranges = sets.find(([tests]) => tests.includes(state.test - 1))?.[1] ?? [];
      for (const row of all(".block > :is(.hit, .part)", section))
        row.classList.toggle("other", !!state.test && !rangesHold(ranges, numberOf(row)));
    }
  }

  async showForLine(row, state) {
    byId("line-tests")?.remove();
    if (!row?.matches(".hit, .part")) return;
    const tests = await this.load();
    const ran = (await this.#rangesIn(sectionOf(row)))
      .filter(([, ranges]) => rangesHold(ranges, numberOf(row)))
      .flatMap(([indexes]) => indexes).sort((a, b) => a - b).map((index) => tests[index]);
    const list = element("ul", {});
    this.#appendInBatches(list, ran, (test) => element("li", {}, this.#link(test, state)));
    const last = row.nextElementSibling?.matches(".aside") ? row.nextElementSibling : row;
    last.after(element("div", { id: "line-tests", className: "aside" },
                       `Run by ${counted(ran.length, "test")}`, list));
  }
}
