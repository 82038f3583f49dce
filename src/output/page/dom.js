// Elements, packed data and numbers.
/* exported all, element, unpack, grouped, counted, showSort, start */

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Children that are strings become text, never markup. Those that are false or null are left out.
function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children.filter(Boolean));
  return made;
}

// The bytes that page_data() stored under `id`, as a Response.
function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

// Marks `sorted` as the one of a table's headings that decides its order.
function showSort(headings, sorted, ascends) {
  for (const heading of headings) heading.removeAttribute("aria-sort");
  sorted?.setAttribute("aria-sort", ascends ? "ascending" : "descending");
}

// Builds the page. A failure is put in front of the reader, who would otherwise see a blank.
function start(build) {
  window.page = build();
  window.page.catch((error) => {
    document.body.prepend(element("p", { className: "note", role: "alert" },
                                  `This page cannot be shown: ${error}`));
    throw error;
  });
}
