// Keyboard shortcuts, and the list of them that "?" opens.
/* exported bindKeys, handleKeys, bindSearch */

// Runs the action for the event's key, if there is one. Every other key, and every key with Ctrl,
// Alt or Meta, is left to the browser.
function handleKeys(event, actions) {
  const action = Object.hasOwn(actions, event.key) && actions[event.key];
  if (!action || event.ctrlKey || event.altKey || event.metaKey || event.defaultPrevented) return;
  event.preventDefault();
  action(event);
}

// Each of `keys` is [keys, what they do, action]. One without an action is handled elsewhere.
function bindKeys(keys) {
  const help = element("dialog", { id: "help", "aria-label": "Keys" });
  const listed = [...keys, [["?"], "Show this list", () => help.showModal()]];
  const entry = ([names, does]) => [
    element("dt", {}, ...names.map((name) => element("kbd", {}, name))),
    element("dd", {}, does),
  ];
  help.append(element("h2", {}, "Keys"), element("dl", {}, ...listed.flatMap(entry)),
              element("button", { onclick: () => help.close() }, "Close"));
  document.body.append(help);
  document.querySelector("body > header").append(
    element("button", { id: "keys", onclick: () => help.showModal() },
            "Keys ", element("kbd", {}, "?")));

  const actions = {};
  for (const [names, , action] of listed)
    if (action) for (const name of names) actions[name] = action;
  addEventListener("keydown", (event) => {
    if (!help.open && !event.target.matches("input[type=search], select"))
      handleKeys(event, actions);
  });
}

// Ties a search box to the view's "q". Returns the entry for bindKeys().
function bindSearch(box, view, changes = {}) {
  box.oninput = () => view.go({ ...changes, q: box.value }, "search");
  box.addEventListener("keydown", (event) => handleKeys(event, {
    Escape: () => (box.value ? view.go({ q: "" }) : box.blur()),
  }));
  const focus = () => {
    box.focus();
    box.select();
  };
  return [["/"], "Search", focus];
}
