// Numbers and names for people, and the one way in which text enters the page.

const byId = (id) => document.getElementById(id);

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

function inBytes(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  let value = bytes / 1024, unit = 0;
  for (; value >= 1023.5; unit++) value /= 1024;
  return `${value.toFixed((value < 99.95) + (value < 9.995))} ${"KMGTPE"[unit]}iB`;
}

function amountText(metric, amount, signed = false) {
  const sign = amount < 0 ? "−" : signed && amount > 0 ? "+" : "";
  return sign + (metric.inBytes ? inBytes : grouped)(Math.abs(amount));
}

function placeOf({ file, line }) {
  return file.slice(file.lastIndexOf("/") + 1) + (line ? `:${line}` : "");
}

// Compilers name their own headers by way of several "..".
function tidyPath(path) {
  const shorter = path.replace(/\/(?!\.\.?\/)[^/]+\/\.\.\//, "/");
  return shorter === path ? path : tidyPath(shorter);
}

// The brackets in operator<, operator<< and -> are not a template's.
function withoutTemplateArguments(name) {
  let depth = 0;
  return name.replace(/operator[<>=-]+|->|[^]/g, (token, at) => {
    if (token === "<" && at > 0) return depth++ ? "" : "<…>";
    if (depth === 0) return token;
    depth -= token === ">";
    return "";
  });
}

const shortName = (fn) =>
  (fn.shortName ??= fn.name.length > 48 ? withoutTemplateArguments(fn.name) : fn.name);

// A name that is too long loses its template arguments, then its outer scopes, then its end.
function fitted(name, room) {
  if (name.length <= room) return name;
  const scopes = withoutTemplateArguments(name).replace(/<…>|\[abi:\w+\]|\.\.\.$/g, "").split("::");
  while (scopes.length > 1 && scopes.join("::").length > room) scopes.shift();
  const text = scopes.join("::");
  return text.length <= room ? text : `${text.slice(0, room - 1)}…`;
}
