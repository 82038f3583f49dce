// Amounts, times and places for people, and what the two charts share.

const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

// A tie goes to the even digit, as in the terminal's table.
const DECIMALS = [0, 1, 2].map((digits) => new Intl.NumberFormat("en-US", {
  minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven", useGrouping: false,
}));

function inBytes(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  let value = bytes / 1024, unit = 0;
  for (; value >= 1023.5; unit++) value /= 1024;
  return `${DECIMALS[(value < 99.95) + (value < 9.995)].format(value)} ${"KMGTPE"[unit]}iB`;
}

function inTime(ms) {
  if (ms < 1000) return `${ms} ms`;
  return ms < 600000 ? `${+(ms / 1000).toFixed(2)} s` : `${+(ms / 60000).toFixed(1)} min`;
}

function amountText(metric, amount, signed = false) {
  const sign = amount < 0 ? "−" : signed && amount > 0 ? "+" : "";
  return sign + (metric.inBytes ? inBytes : grouped)(Math.abs(amount)) + (metric.perSecond ? "/s" : "");
}

const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const placeOf = ({ file, line }) => file + (line ? `:${line}` : "");

// Clears a canvas and gives it the screen's resolution. `colour` looks up a variable of the style.
function preparePen(canvas, width, height) {
  const style = getComputedStyle(canvas), colours = {};
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11.5px ${style.getPropertyValue("--mono")}`;
  return { pen, colour: (name) => (colours[name] ??= style.getPropertyValue(name)) };
}

// Shows the tip beside a point of the window.
function showTip(x, y, contents) {
  const tip = byId("tip");
  tip.hidden = false;
  tip.replaceChildren(...contents);
  tip.style.left = "0"; // or the window's edge would squeeze it while it is measured
  const below = y + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(Math.min(x + 12, innerWidth - tip.offsetWidth - 24), 0)}px`;
  tip.style.top = `${below ? y + 18 : y - tip.offsetHeight - 14}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}
