// Turns a moment or a range of a timeline into a metric, which the graph and the table can show like
// any other. A point knows only its largest contexts.

// The most that a context can have held at a point that does not list it.
function unlistedBound(point, isMapping) {
  const shares = point.shares.filter((share) => share.isMapping === isMapping).map(({ bytes }) => bytes);
  const rest = (isMapping ? point.mapped : point.live) - shares.reduce((sum, bytes) => sum + bytes, 0);
  return Math.max(Math.min(rest, ...shares), 0);
}

// Its highestOf() gives the most that a site held at any one of the points.
function emptyTimeMetric(profile, title, points) {
  const zeros = () => new Float64Array(profile.contextStacks.length);
  const shares = points.flatMap((point) => point.shares.map((share) => ({ ...share, point })));
  const bySite = groupBy(shares, ({ site }) => site);
  const highestOf = (site, matches) => {
    if (!bySite.has(site)) return 0;
    const counting = bySite.get(site).filter(({ context }) => !matches || matches.contexts[context]);
    const byPoint = [...groupBy(counting, ({ point }) => point).values()];
    return Math.max(0, ...byPoint.map((each) => totalOf(each.map(({ bytes }) => bytes))));
  };
  return { key: "time", title, inBytes: true, amounts: zeros(), before: zeros(), highestOf };
}

function metricOfMoment(profile, point) {
  const metric = emptyTimeMetric(profile, `At ${inTime(point.ms)}`, [point]);
  for (const { context, bytes } of point.shares) metric.amounts[context] = bytes;
  metric.note = `The largest stacks of this moment hold ${inBytes(totalOf(metric.amounts))} ` +
                `of its ${inBytes(point.live + point.mapped)}.`;
  return metric;
}

// Where an end of the range does not list a context, it is given the amount that makes its change
// smallest, so that no growth is invented.
function metricOfRange(profile, points) {
  const metric = Object.assign(emptyTimeMetric(profile, "Growth", points), { compares: true });
  const ends = [points[0], points.at(-1)];
  let isEstimate = false;
  for (const { context, isMapping } of points.flatMap(({ shares }) => shares)) {
    const known = ends.map(({ shares }) => shares.find((share) => share.context === context)?.bytes);
    const [before, after] = ends.map((point, end) => {
      const bound = unlistedBound(point, isMapping);
      isEstimate ||= known[end] === undefined && bound > 0;
      return known[end] ?? Math.min(bound, known[1 - end] ?? 0);
    });
    metric.before[context] = before;
    metric.amounts[context] = after - before;
  }
  metric.note = `From ${inTime(ends[0].ms)} to ${inTime(ends[1].ms)}.` + (isEstimate ?
    " The timeline keeps only the largest stacks, so a small one's change can be more than is shown." : "");
  return metric;
}
