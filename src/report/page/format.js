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
