// The filters, the keyboard and links to a trial. This comes last, and starts the page.

function switchCompare() {
  view.compare = !view.compare;
  select(view.selected, view.trial);
}

function switchFolds() {
  const folds = [...byId("detail").querySelectorAll("details")];
  const open = folds.some((node) => !node.open);
  for (const node of folds) node.open = open;
}

function moveCase(by) {
  const next = view.listed[view.listed.indexOf(view.selected) + by];
  if (!next) return;
  select(next);
  next.row.firstChild.focus();
}

function moveTrial(by) {
  if (view.selected?.outcomes[view.trial + by]) select(view.selected, view.trial + by);
}

const KEYS = {
  j: () => moveCase(1),
  k: () => moveCase(-1),
  l: () => moveTrial(1),
  h: () => moveTrial(-1),
  c: switchCompare,
  e: switchFolds,
  t: switchTheme,
  "/": () => byId("search").select(),
};
const ARROWS = { ArrowDown: "j", ArrowUp: "k", ArrowRight: "l", ArrowLeft: "h" };

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Enter" && event.target.matches("input")) (moveCase(0), event.preventDefault());
    return;
  }
  // Outside the grid the arrows scroll, as they do on any page.
  const action = KEYS[byId("grid").contains(event.target) ? (ARROWS[event.key] ?? event.key) : event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function follow(hash) {
  const link = new URLSearchParams(hash.slice(1));
  const c = view.listed.find(({ id }) => id === link.get("case"));
  const trial = c?.outcomes[link.get("trial") - 1] ? link.get("trial") - 1 : undefined;
  if (c) select(c, trial);
}

function drawControls() {
  const button = ([name, keep]) => {
    const total = cases.filter(keep).length;
    const onclick = () => ((view.filter = name), applyFilters());
    return total > 0 && el("button", { value: name, onclick }, `${name} `, el("span.muted", total));
  };
  fill(byId("filters"), Object.entries(FILTERS).map(button));
  const groups = [...new Set(cases.flatMap((c) => present([c.category, c.tags])))].sort();
  fill(
    byId("group"),
    el("option", { value: "" }, "Any group"),
    groups.map((name) => el("option", { value: name }, name)),
  );
  byId("group").hidden = groups.length === 0;
  byId("group").addEventListener("change", applyFilters);
  byId("search").addEventListener("input", applyFilters);
}

const linked = location.hash;
drawSummary();
drawControls();
applyFilters();
follow(linked);
addEventListener("hashchange", () => follow(location.hash));
addEventListener("keydown", onKey);
