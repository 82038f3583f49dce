// Unpacks the profile. heap/report/html.c describes the encoding.

const COLD = 5; // of enum heap_metric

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

  text() {
    const size = this.number();
    return this.#decoder.decode(this.bytes.subarray(this.#at, (this.#at += size)));
  }

  list(readItem) {
    return Array.from({ length: this.number() }, (_, index) => readItem(index));
  }
}

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// The graph shows functions, so frames of the same name share one.
function readFrames(reader) {
  const functions = new Map();
  const frames = reader.list(() => {
    const name = reader.text(), file = reader.text(), line = reader.number();
    const flags = reader.number();
    if (!functions.has(name))
      functions.set(name, { id: functions.size, name, file, library: !!(flags & 2) });
    return { function: functions.get(name), file, line, inlined: !!(flags & 1) };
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

// A site's contexts are numbered from `first` to before `end`. In a comparison, amounts are growth.
function readSite(reader, profile) {
  const { metrics, contextStacks } = profile;
  const site = {
    stack: reader.number(),
    depth: reader.number(),
    verdict: reader.text(),
    reason: reader.text(),
    first: contextStacks.length,
    end: contextStacks.length + reader.number(),
    amounts: metrics.map(() => 0),
  };
  while (contextStacks.length < site.end) {
    contextStacks.push(reader.number());
    for (const metric of metrics) {
      const now = reader.number(), base = profile.compares ? reader.number() : 0;
      metric.amounts.push(now - base);
      metric.total += now;
      metric.baseTotal += base;
      site.amounts[metric.index] += now - base;
    }
  }
  return site;
}

async function readProfile(base64) {
  const reader = new Reader(await inflate(base64));
  const profile = {
    title: reader.text(),
    advice: reader.text(),
    runs: reader.number(),
    compares: !!reader.number(),
    rankedBy: reader.number(),
    metrics: reader.list((index) => ({
      index,
      id: reader.number(),
      title: reader.text(),
      inBytes: !!reader.number(),
      amounts: [],
      total: 0,
      baseTotal: 0,
    })),
    ...readFrames(reader),
    stacks: readStacks(reader),
    contextStacks: [],
  };
  profile.sites = reader.list(() => readSite(reader, profile));
  return profile;
}

// Innermost first.
function framesOf(profile, stack, limit = Infinity) {
  const frames = [];
  for (; stack && frames.length < limit; stack = profile.stacks.caller[stack])
    frames.push(profile.frames[profile.stacks.frame[stack]]);
  return frames;
}

// Which functions have `query` in their name or file, and which contexts pass through one.
function findMatches(profile, query) {
  const wanted = query.toLowerCase();
  const functions = new Uint8Array(profile.functions.length);
  const frames = Uint8Array.from(profile.frames, (frame) => {
    frame.searchText ??= `${frame.function.name} ${placeOf(frame)}`.toLowerCase();
    const matches = frame.searchText.includes(wanted);
    functions[frame.function.id] |= matches;
    return matches;
  });
  const { caller, frame } = profile.stacks;
  const stacks = new Uint8Array(caller.length);
  for (let stack = 1; stack < stacks.length; stack++)
    stacks[stack] = stacks[caller[stack]] | frames[frame[stack]];
  return { functions, contexts: Uint8Array.from(profile.contextStacks, (stack) => stacks[stack]) };
}
