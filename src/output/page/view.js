// What a page shows is a set of named texts after the "#" of its URL, and nothing else. Controls
// change those, and the page draws itself from them, so reload, Back and a copied link all work.
/* exported View */

class View {
  isReturning = false; // the state came from the URL, so the browser restores the scroll position
  #draw;
  #gesture = null;

  // `names` are the parts of the state; each is "" by default. `draw` gets the new state and the
  // one before it, which is empty the first time.
  constructor(names, draw) {
    this.blank = Object.fromEntries(names.map((name) => [name, ""]));
    this.state = {};
    this.#draw = draw;
    addEventListener("popstate", () => this.load());
  }

  // "#L12" is how other tools link to a line.
  parse(hash) {
    const given = new URLSearchParams(hash.slice(1).replace(/^L(?=\d+$)/, "line="));
    return Object.fromEntries(Object.keys(this.blank).map((name) => [name, given.get(name) ?? ""]));
  }

  load() {
    this.#gesture = null;
    this.isReturning = true;
    return this.#show(this.parse(location.hash));
  }

  href(state) {
    const encode = (value) => encodeURIComponent(value).replace(/%2F|%2C|%3A/g, decodeURIComponent);
    const parts = Object.keys(this.blank).filter((name) => state[name])
      .map((name) => `${name}=${encode(state[name])}`);
    return `#${parts.join("&").replace(/^line=(?=\d+$)/, "L")}`;
  }

  // Steps in a row with the same `gesture`, such as the letters of a search, are one step for Back.
  go(changes, gesture = null) {
    const state = { ...this.state };
    for (const name in changes) state[name] = String(changes[name] || "");
    const href = this.href(state);
    this.isReturning = false;
    if (href !== this.href(this.state)) {
      if (gesture && gesture === this.#gesture) history.replaceState(null, "", href);
      else history.pushState(null, "", href);
      this.#gesture = gesture;
    }
    return this.#show(state);
  }

  // Records what drawing has worked out for itself, as part of the same step.
  amend(changes) {
    Object.assign(this.state, changes);
    history.replaceState(null, "", this.href(this.state));
  }

  #show(state) {
    const before = this.state;
    this.state = state;
    return this.#draw(state, before);
  }
}
