// What an opened site shows: all its figures, and the stack of each of its contexts in turn.

// The contexts that make up the row's figure, those that add most to it first. For a site that
// shrank, those are the ones that shrank most.
function contextsByWeight(site, metric, matches) {
  const { amounts } = metric, contexts = [];
  for (let context = site.first; context < site.end; context++)
    if (!matches || matches.contexts[context]) contexts.push(context);
  const sign = Math.sign(sumOf(amounts, site, matches));
  const weight = (context) => (sign ? sign * amounts[context] : Math.abs(amounts[context]));
  return contexts.sort((a, b) => weight(b) - weight(a));
}

// "+1 KiB (2 KiB → 3 KiB)" in a comparison.
function figureOf(metric, contexts, matches) {
  const amount = sumOf(metric.amounts, contexts, matches);
  if (!metric.compares) return amountText(metric, amount);
  const before = sumOf(metric.before, contexts, matches);
  return `${amountText(metric, amount, true)} (${amountText(metric, before)} → ` +
         `${amountText(metric, before + amount)})`;
}

class SiteDetail {
  constructor(profile, view) {
    Object.assign(this, { profile, view });
  }

  // `position` is that of the context to show, from 0.
  contents(site, metric, matches, position) {
    const fn = topFrame(this.profile, site).function;
    const contexts = contextsByWeight(site, metric, matches);
    const at = Math.min(Math.max(position, 0), contexts.length - 1), context = contexts[at];
    const figure = figureOf(metric, { first: context, end: context + 1 });
    const which = `${matches ? "Matching context" : "Context"} ${at + 1} of ${grouped(contexts.length)}`;
    const find = () => {
      this.view.go({ q: this.profile.names.of(fn) });
      byId("graph").scrollIntoView();
    };
    const frames = framesOf(this.profile, this.profile.contextStacks[context]);
    return [
      fn.shortName !== fn.name && element("p", { className: "full-name" }, element("code", {}, fn.name)),
      element("dl", {}, ...this.profile.metrics.map((each) => element("div", {},
        element("dt", {}, each.title),
        element("dd", {}, site.unknown & each.bit ? "unknown" : figureOf(each, site, matches))))),
      site.reason && element("p", {}, element("strong", {}, `${site.verdict}: `), site.reason),
      element("div", { className: "bar" },
              contexts.length > 1 && this.#stepper(at, contexts.length),
              element("output", { id: "context" }, `${which}: ${figure}`),
              element("button", { id: "find", className: "push", onclick: find }, "Find in the graph")),
      element("ol", {}, ...frames.map((frame) => this.#frameItem(frame, matches))),
    ];
  }

  #stepper(at, count) {
    const button = (id, label, step) => element("button", {
      id, onclick: () => this.view.go({ context: (at + step + count) % count }, "context"),
    }, label);
    return element("div", { className: "segments" },
                   button("previous-context", "‹ Previous", -1), button("next-context", "Next ›", 1));
  }

  #frameItem(frame, matches) {
    const fn = frame.function;
    const parts = [
      element("code", { title: fn.name }, this.profile.names.of(fn)),
      element("span", { className: "place" }, placeOf(frame), frame.inlined && " (inlined)"),
    ];
    return element("li", { className: fn.library ? "faint" : "" },
                   ...(matches?.frames.has(frame) ? [element("mark", {}, ...parts)] : parts));
  }
}
