// Builds elements and formats figures. Text only ever becomes a text node, so a case or an agent cannot add markup.

const OUTCOMES = { 1: "pass", 0: "fail", E: "error" };
const MARKS = { pass: "✓", fail: "✗", error: "!", skipped: "–", pending: "…" };
const CLIP = 3000;

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `spec` is "tag.class.class". A plain object among the children holds attributes, and on… listeners. */
function build(create, spec, children) {
  const [tag, ...classes] = spec.split(".");
  const node = create(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const child of present(children)) {
    if (child.constructor !== Object) node.append(child);
    else
      for (const [name, value] of Object.entries(child)) {
        if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
        else if (value != null) node.setAttribute(name, value);
      }
  }
  return node;
}

const el = (spec, ...children) => build((tag) => document.createElement(tag), spec, children);
const svg = (spec, ...children) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), spec, children);
const fill = (node, ...children) => node.replaceChildren(...present(children));
const fold = (spec, open, summary, ...body) => el(spec, { open: open ? "" : null }, el("summary", summary), body);
const mark = (outcome) => el(`span.mark.${outcome}`, { role: "img", "aria-label": outcome }, MARKS[outcome]);

/** evalkit's own sentences put names from users in backticks. */
const sentence = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", part) : part));

const asText = (value, indent = 2) => (typeof value === "string" ? value : JSON.stringify(value, null, indent));

/** Long text is drawn on request. Until then it shows its start, or the first place that the search finds. */
function block(value, spec = "pre") {
  const text = asText(value);
  if (text.length <= CLIP) return el(spec, text);
  const from = windowStart(text.toLowerCase().indexOf(query()), CLIP);
  const all = () => (fill(node, text), highlight());
  const more = el("button.more", { onclick: all }, `Show all ${count(text.length, "character")}`);
  const node = el(spec, from > 0 && "…", text.slice(from, from + CLIP), from + CLIP < text.length && "…", "\n", more);
  return node;
}

const windowStart = (found, size) => (found < size * 0.9 ? 0 : found - size / 10);
const query = () => byId("search").value.trim().toLowerCase();
const isFound = (text) => query() !== "" && text.toLowerCase().includes(query());

function table(headers, rows) {
  const head = el(
    "tr",
    headers.map((header) => el("th", { scope: "col" }, header)),
  );
  return el(
    "div.scroll",
    el(
      "table",
      head,
      rows.map((row) =>
        el(
          "tr",
          row.map((cell) => el("td", cell)),
        ),
      ),
    ),
  );
}

// These agree with reports/figures.py.
const orUnknown = (format) => (value) => (value == null ? "–" : format(value));
const formats = [];
function fixed(value, places) {
  const digits = { minimumFractionDigits: places, maximumFractionDigits: places, roundingMode: "halfEven" };
  return (formats[places] ??= new Intl.NumberFormat("en", digits)).format(Number(value).toFixed(30));
}
const percent = orUnknown((rate) =>
  (rate > 0.99 && rate < 1) || (rate > 0 && rate < 0.01)
    ? `${fixed(Math.min(Math.max(rate, 0.001), 0.999) * 100, 1)}%`
    : `${fixed(rate * 100, 0)}%`,
);
const number = orUnknown((value) => fixed(value, 1));
const dollarPlaces = (usd) => (usd > 0 && usd < 1 ? Math.min(Math.max(2, 1 - Math.floor(Math.log10(usd))), 8) : 2);
const dollars = orUnknown((usd) => `$${fixed(usd, dollarPlaces(usd))}`);
const duration = (s) => (s < 1 ? `${fixed(s * 1000, 0)} ms` : s < 120 ? `${number(s)} s` : `${number(s / 60)} min`);
const count = (n, noun, plural = `${noun}s`) => `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;
const signed = (value, places, prefix) =>
  (Number(value.toFixed(places)) === 0 ? "" : value < 0 ? "−" : "+") + prefix + fixed(Math.abs(value), places);
const dotted = (...parts) => present(parts).join(" · ");
const shortSha = (commit) => commit?.slice(0, 7);

/** Keeps every digit of a long id, which a JavaScript number would round. */
function parseExactly(line) {
  const keep = (_, value, { source }) =>
    typeof value === "number" && Math.abs(value) >= 2 ** 53 ? JSON.rawJSON(source) : value;
  return JSON.parse(line, /[:,[]-?\d{16}/.test(line) && JSON.rawJSON ? keep : undefined);
}

const lines = byId("data").textContent.split("\n");
const run = JSON.parse(lines[0]);
