// Unpacks the profile. heap/report/html.c describes the encoding.

class Reader {
  #decoder = new TextDecoder();
  #at = 0;

  constructor(bytes) {
    this.bytes = bytes;
  }

  // Shifts would wrap at 32 bits.
  number() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.#at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  numbers(...names) {
    return Object.fromEntries(names.map((name) => [name, this.number()]));
  }

  text() {
    const size = this.number();
    return this.#decoder.decode(this.bytes.subarray(this.#at, (this.#at += size)));
  }

  list(readItem) {
    return Array.from({ length: this.number() }, (_, index) => readItem(index));
  }
}

// Compilers name their own headers by way of several "..".
function tidyPath(path) {
  const shorter = path.replace(/\/(?!\.\.?\/)[^/]+\/\.\.\/|\/\.\//, "/");
  return shorter === path ? path : tidyPath(shorter);
}

// The graph shows functions. Static functions of several files can share a name, so the file is
// part of a function's identity.
function readFrames(reader) {
  const functions = new Map();
  const frames = reader.list(() => {
    const name = reader.text(), file = tidyPath(reader.text());
    const line = reader.number(), column = reader.number(), flags = reader.number();
    const key = `${name}\0${file}`;
    if (!functions.has(key))
      functions.set(key, { id: functions.size, name, file, library: !!(flags & 2) });
    return { function: functions.get(key), file, line, column, inlined: !!(flags & 1) };
  });
  return { frames, functions: [...functions.values()] };
}

// Stack 0 is the empty one.
function readStacks(reader) {
  const count = reader.number() + 1;
  const [caller, frame, depth] = [0, 1, 2].map(() => new Uint32Array(count));
  for (let stack = 1; stack < count; stack++) {
    caller[stack] = stack - reader.number();
    frame[stack] = reader.number();
    depth[stack] = depth[caller[stack]] + 1;
  }
  return { caller, frame, depth };
}

// A metric has an amount for each context. One that `compares` also has `before`, and its amounts
// are the growth since then.
function readMetric(reader, index, compares) {
  return {
    bit: 1 << index, // in the `unknown` of a site
    key: reader.text(),
    title: reader.text(),
    inBytes: !!reader.number(),
    perSecond: !!reader.number(),
    isUnknown: !!reader.number(),
    ...reader.numbers("total", "baseTotal"),
    compares,
    amounts: [],
    before: [],
  };
}

// A site's contexts are numbered from `first` to before `end`.
function readSite(reader, index, { metrics, contextStacks }) {
  const site = {
    index,
    stack: reader.number(),
    depth: reader.number(),
    process: reader.number(), // the stack of just its frame, where processes are kept apart
    wrapped: reader.number(),
    verdict: reader.text(),
    reason: reader.text(),
    unknown: reader.number(),
    first: contextStacks.length,
    end: contextStacks.length + reader.number(),
  };
  while (contextStacks.length < site.end) {
    contextStacks.push(reader.number());
    for (const metric of metrics) {
      const now = reader.number(), before = metric.compares ? reader.number() : 0;
      metric.amounts.push(now - before);
      if (metric.compares) metric.before.push(before);
    }
  }
  return site;
}

function readPoint(reader, { sites }) {
  const readShare = () => {
    const site = sites[reader.number()], context = reader.number();
    return { site, context, bytes: reader.number(), isMapping: !!reader.number() };
  };
  return { ...reader.numbers("ms", "live", "mapped", "rss"), shares: reader.list(readShare) };
}

const readProcess = (reader, profile) => ({
  name: reader.text(),
  end: reader.text(),
  ...reader.numbers("bytes", "peak", "mapped", "rss", "lost"),
  points: reader.list(() => readPoint(reader, profile)),
  spikes: reader.list(() => reader.numbers("point", "bytes", "isMapped")),
});

async function readProfile() {
  const reader = new Reader(new Uint8Array(await unpack("profile").arrayBuffer()));
  const profile = {
    title: reader.text(),
    advice: reader.text(),
    headline: reader.text(),
    notes: reader.text(),
    runs: reader.number(),
    compares: !!reader.number(),
    rankedBy: reader.text(),
    contextStacks: [],
  };
  profile.metrics = reader.list((index) => readMetric(reader, index, profile.compares));
  Object.assign(profile, readFrames(reader), { stacks: readStacks(reader) });
  profile.sites = reader.list((index) => readSite(reader, index, profile));
  profile.processes = reader.list(() => readProcess(reader, profile));
  return profile;
}

// Innermost first.
function framesOf(profile, stack, limit = Infinity) {
  const frames = [];
  for (; stack && frames.length < limit; stack = profile.stacks.caller[stack])
    frames.push(profile.frames[profile.stacks.frame[stack]]);
  return frames;
}

const topFrame = (profile, site) => profile.frames[profile.stacks.frame[site.stack]];

// The sum of `amounts` over a range of contexts. With `matches`, only those of the search count.
function sumOf(amounts, { first, end }, matches = null) {
  let sum = 0;
  for (let context = first; context < end; context++)
    if (!matches || matches.contexts[context]) sum += amounts[context];
  return sum;
}

const totalOf = (amounts) => sumOf(amounts, { first: 0, end: amounts.length });
