// Turns a moment or a range of a timeline into a metric, which the graph and the table can show like
// any other. A point knows only its largest contexts.

// The most that a context can have held at a point that does not list it.
function unlistedBound(point, isMapping) {
  const shares = point.shares.filter((share) => share.isMapping === isMapping).map(({ bytes }) => bytes);
  const rest = (isMapping ? point.mapped : point.live) - shares.reduce((sum, bytes) => sum + bytes, 0);
  return Math.max(Math.min(rest, ...shares), 0);
}

function emptyTimeMetric(profile, title) {
  const zeros = () => new Float64Array(profile.contextStacks.length);
  return { key: "time", title, inBytes: true, amounts: zeros(), before: zeros(), highest: zeros() };
}

function metricOfMoment(profile, point) {
  const metric = emptyTimeMetric(profile, `At ${inTime(point.ms)}`);
  for (const { context, bytes } of point.shares) metric.amounts[context] = metric.highest[context] = bytes;
  metric.note = `The largest stacks of this moment hold ${inBytes(totalOf(metric.amounts))} ` +
                `of its ${inBytes(point.live + point.mapped)}.`;
  return metric;
}

// Where an end of the range does not list a context, it is given the amount that makes its change
// smallest, so that no growth is invented.
function metricOfRange(profile, points) {
  const metric = Object.assign(emptyTimeMetric(profile, "Growth"), { compares: true });
  const ends = [points[0], points.at(-1)];
  let isEstimate = false;
  for (const { context, bytes, isMapping } of points.flatMap(({ shares }) => shares)) {
    const known = ends.map(({ shares }) => shares.find((share) => share.context === context)?.bytes);
    const [before, after] = ends.map((point, end) => {
      const bound = unlistedBound(point, isMapping);
      isEstimate ||= known[end] === undefined && bound > 0;
      return known[end] ?? Math.min(bound, known[1 - end] ?? 0);
    });
    metric.before[context] = before;
    metric.amounts[context] = after - before;
    metric.highest[context] = Math.max(metric.highest[context], bytes);
  }
  metric.note = `From ${inTime(ends[0].ms)} to ${inTime(ends[1].ms)}.` + (isEstimate ?
    " The timeline keeps only the largest stacks, so a small one's change can be more than is shown." : "");
  return metric;
}
