// Finds functions by name. Their list is unpacked only when somebody searches.

const FUNCTIONS_SHOWN = 100;

const wordsOf = (query) => query.toLowerCase().split(/\s+/).filter(Boolean);

function hasWords(text, words) {
  const lower = text.toLowerCase();
  return words.every((word) => lower.includes(word));
}

class FunctionSearch {
  section = byId("functions");

  // `files` are the tree's, by id. `linkTo` gives the URL of a line in one.
  constructor(files, linkTo) {
    this.linkTo = linkTo;
    this.files = files;
  }

  async show(words) {
    this.words = words;
    if (!words.length) this.section.hidden = true;
    if (!words.length || !byId("function-list")) return;
    this.list ??= unpack("function-list").json();
    const list = await this.list;
    if (words !== this.words) return;
    const found = list.filter(([name]) => hasWords(name, words));
    found.sort((a, b) => a[0].length - b[0].length);
    const shown = found.slice(0, FUNCTIONS_SHOWN);
    this.section.querySelector("tbody").replaceChildren(...shown.map((entry) => this.#row(entry)));
    this.section.querySelector("output").value =
      (shown.length < found.length ? `${shown.length} of ` : "") + `${grouped(found.length)} found`;
    this.section.hidden = false;
  }

  #row([name, id, line, hasRun]) {
    const file = this.files.get(id);
    return element("tr", {},
      element("td", {}, element("a", { href: this.linkTo(file, line) }, element("code", {}, name)),
              " ", element("span", { className: "faint" }, `${file.path}:${line}`)),
      element("td", { className: hasRun ? "number faint" : "number low" }, hasRun ? "ran" : "✗ never ran"));
  }
}
