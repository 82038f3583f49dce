// The tree behind the flame graph. A box is a group of contexts that start with the same functions,
// and is split into its children only when it is drawn. So the cost follows what is visible, and
// not the millions of frames in a large profile.

// The functions of all contexts in one array, innermost first: those of context c start at start[c].
function flattenStacks({ stacks, frames, contextStacks }) {
  const start = new Uint32Array(contextStacks.length + 1);
  contextStacks.forEach((stack, c) => (start[c + 1] = start[c] + stacks.depth[stack]));
  const functionOf = Uint32Array.from(frames, (frame) => frame.function.id);
  const functions = new Uint32Array(start.at(-1));
  let at = 0;
  for (let stack of contextStacks)
    for (; stack; stack = stacks.caller[stack]) functions[at++] = functionOf[stacks.frame[stack]];
  return { start, functions };
}

// Sites first, a stack starts where the table's site does: past the standard library's frames.
function libraryDepths({ sites, stacks, contextStacks }) {
  const depths = new Uint32Array(contextStacks.length);
  for (const site of sites)
    for (let c = site.first; c < site.end; c++)
      for (let s = contextStacks[c]; stacks.frame[s] !== stacks.frame[site.stack]; depths[c]++)
        s = stacks.caller[s];
  return depths;
}

class Tree {
  // `included` has a flag for each context, or is null for all.
  constructor(profile, metric, sitesFirst, included) {
    Object.assign(this, { profile, metric, sitesFirst });
    this.flat = profile.flat ??= flattenStacks(profile);
    this.skipped = profile.libraryDepths ??= libraryDepths(profile);
    this.cold = profile.metrics.find(({ key }) => key === "cold_bytes")?.amounts ?? [];
    this.root = this.#newBox(null, null);
    metric.amounts.forEach((amount, context) => {
      if (amount > 0 && (!included || included[context])) this.#add(this.root, context);
    });
  }

  #newBox(fn, parent) {
    const depth = parent ? parent.depth + 1 : 0;
    return { function: fn, parent, depth, start: 0, amount: 0, contexts: [], cold: true };
  }

  #add(box, context) {
    box.contexts.push(context);
    box.amount += this.metric.amounts[context];
    box.cold &&= this.cold[context] > 0;
  }

  // The id of the context's function at a depth, or -1 past its end.
  #functionAt(context, depth) {
    const first = this.flat.start[context], end = this.flat.start[context + 1];
    const at = this.sitesFirst ? first + this.skipped[context] + depth : end - 1 - depth;
    return at >= first && at < end ? this.flat.functions[at] : -1;
  }

  // Largest first, each with its `start` on the axis of amounts.
  childrenOf(box) {
    if (box.children) return box.children;
    const byFunction = new Map();
    for (const context of box.contexts) {
      const id = this.#functionAt(context, box.depth);
      if (id < 0) continue;
      let child = byFunction.get(id);
      if (!child) byFunction.set(id, (child = this.#newBox(this.profile.functions[id], box)));
      this.#add(child, context);
    }
    box.children = [...byFunction.values()].sort((a, b) => b.amount - a.amount);
    let start = box.start;
    for (const child of box.children) [child.start, start] = [start, start + child.amount];
    return box.children;
  }

  // The first matching box on the way down each matching context, the largest contexts first.
  *matchingBoxes(matches) {
    const { amounts } = this.metric, found = new Set();
    const contexts = this.root.contexts.filter((context) => matches.contexts[context]);
    for (const context of contexts.sort((a, b) => amounts[b] - amounts[a])) {
      let box = this.root;
      while (box && !matches.functions[box.function?.id]) {
        const id = this.#functionAt(context, box.depth);
        box = this.childrenOf(box).find((child) => child.function.id === id);
      }
      if (box && !found.has(box)) yield box;
      found.add(box);
    }
  }
}
