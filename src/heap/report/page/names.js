// Short names for functions and places that still tell them apart.

// The brackets in operator<, operator<< and -> are not a template's.
function withoutTemplateArguments(name) {
  let depth = 0, kept = "", from = 0;
  for (const { 0: token, index } of name.matchAll(/operator[<>=-]+|->|[<>]/g)) {
    if (token === "<" && index > 0 && depth++ === 0) kept += `${name.slice(from, index)}<…>`;
    if (token === ">" && depth > 0 && --depth === 0) from = index + 1;
  }
  return depth ? kept : kept + name.slice(from);
}

const bareName = (name) => withoutTemplateArguments(name).replace(/<…>|\[abi:\w+\]|\.\.\.$/g, "");

// A name that is too long loses its template arguments, then its outer scopes, then its end.
function fitted(name, room) {
  if (name.length <= room) return name;
  const scopes = bareName(name).split("::");
  while (scopes.length > 1 && scopes.join("::").length > room) scopes.shift();
  const text = scopes.join("::");
  return text.length <= room ? text : `${text.slice(0, room - 1)}…`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// The words at which `words` parts from the `others`, which are lists of words too.
function distinguishingWords(words, others) {
  const kept = [];
  for (let at = 0; others.length && at < words.length; at++) {
    const alike = others.filter((other) => other[at] === words[at]);
    if (alike.length < others.length) kept.push(words[at]);
    others = alike;
  }
  return kept;
}

class Names {
  #byShortName;
  #byBaseName;
  #byLine;

  constructor({ functions, frames }) {
    for (const fn of functions)
      fn.shortName = fn.name.length > 48 ? withoutTemplateArguments(fn.name) : fn.name;
    this.#byShortName = groupBy(functions, (fn) => fn.shortName);
    this.#byBaseName = groupBy(new Set(functions.map((fn) => fn.file)), baseName);
    this.#byLine = groupBy(frames, (frame) => `${frame.function.id}:${frame.line}`);
  }

  // A long name without its template arguments, except those that differ from its namesakes'.
  of(fn) {
    fn.label ??= this.#label(fn);
    return fn.label;
  }

  #label(fn) {
    const wordsOf = (each) => (each.words ??= each.name.match(/[\w:#-]+|[*&]/g) ?? []);
    const others = this.#byShortName.get(fn.shortName).filter((other) => other.name !== fn.name);
    if (!others.length) return fn.shortName;
    const words = distinguishingWords(wordsOf(fn), others.map(wordsOf));
    return words.length ? `${fn.shortName} [${words.join(" … ")}]` : fn.shortName;
  }

  // The file's name and the line, with as many folders and a column as it takes to be unique.
  placeOf(frame) {
    const parts = frame.file.split("/");
    const others = this.#byBaseName.get(parts.at(-1)).filter((file) => file !== frame.file);
    let count = 1;
    const tail = () => parts.slice(-count).join("/");
    while (count < parts.length && others.some((file) => `/${file}`.endsWith(`/${tail()}`))) count++;
    const onLine = this.#byLine.get(`${frame.function.id}:${frame.line}`);
    const needsColumn = frame.line && onLine.some(({ column }) => column !== frame.column);
    return placeOf({ file: tail(), line: frame.line }) + (needsColumn ? `:${frame.column}` : "");
  }
}
