// The grid of cases by trials: order, filters, search, the selected case and the keyboard.

const PAGE = 300; // rows drawn at a time

const findings = Map.groupBy(run.findings, (finding) => finding.case_id);
const cases = run.cases.map((result, position) => {
  const outcomes = [...(result.planned + result.extra)].map((sign) => OUTCOMES[sign]);
  const own = findings.get(result.id) ?? [];
  const regressed = own.some((finding) => finding.status === "regression");
  const share = outcomes.filter((outcome) => outcome === "pass").length / (outcomes.length || 1);
  return { ...result, position, outcomes, findings: own, regressed, share };
});
const rank = (c) => (c.regressed ? 0 : c.findings.length > 0 && c.share < 1 ? 1 : 2);
cases.sort((a, b) => rank(a) - rank(b) || a.share - b.share);

const FILTERS = {
  All: () => true,
  Regressed: (c) => c.regressed,
  Failed: (c) => c.outcomes.includes("fail"),
  Flaky: (c) => c.outcomes.includes("fail") && c.outcomes.includes("pass"),
  Errors: (c) => c.outcomes.includes("error"),
  Passed: (c) => c.share === 1,
};
const view = { filter: "All", listed: cases, drawn: 0, selected: null, trial: 0, compare: true };

const trialsOf = (c) => (c.trials ??= JSON.parse(lines[c.position + 1]));

const words = (value) => (value && typeof value === "object" ? Object.values(value).map(words).join("\n") : (value ?? ""));

/** What a reader sees of a trial, and not the names of the fields that it is stored in. */
function trialText(trial) {
  const events = trial.reply.trace.map((e) => [e.name, e.text, e.error, asText(e.input ?? ""), asText(e.output ?? "")]);
  const checks = trial.checks.map((result) => [result.label, result.message, result.evidence]);
  return words([trial.reason, asText(trial.reply.output), events, checks, trial.diff]);
}

const matchesItself = (c) => query() === "" || isFound(words([c.id, c.category, c.tags, c.input]));
const trialMatches = (c, i) => matchesItself(c) || isFound((trialsOf(c)[i].text ??= trialText(trialsOf(c)[i])));

function applyFilters() {
  const group = byId("group").value;
  view.listed = cases.filter(
    (c) =>
      FILTERS[view.filter](c) &&
      (!group || c.category === group || c.tags.includes(group)) &&
      (matchesItself(c) || c.outcomes.some((_, i) => trialMatches(c, i))),
  );
  for (const button of byId("filters").children) button.ariaPressed = button.value === view.filter;
  view.drawn = 0;
  fill(byId("grid"));
  drawRows(PAGE);
  select(view.listed.includes(view.selected) ? view.selected : view.listed[0]);
}

function drawRows(upTo) {
  const grid = byId("grid");
  grid.querySelector(".more")?.remove();
  for (const c of view.listed.slice(view.drawn, upTo)) grid.append((c.row = row(c)));
  view.drawn = upTo;
  const left = view.listed.length - upTo;
  if (left > 0) grid.append(el("button.more", { onclick: () => drawRows(upTo + PAGE) }, `Show more (${left} left)`));
}

function row(c) {
  const open = (trial) => () => {
    select(c, trial);
    if (byId("detail").offsetTop > byId("cases").offsetTop) byId("detail").scrollIntoView();
  };
  return el(
    `div.row.${c.regressed ? "regressed" : ""}`,
    el("button.name", { onclick: open(), title: c.id }, el("span", c.id), badges(c).slice(0, 1)),
    cells(c, open, -1),
  );
}

function badges(c) {
  const known = Object.keys(STATUSES).filter((status) => status !== "note" && c.findings.some((f) => f.status === status));
  return present([known.map((status) => badge(STATUSES[status])), (c.draft || c.change) && badge(["skipped", c.change ?? "draft"])]);
}

function cells(c, open, tabindex) {
  const cell = (outcome, i) =>
    el(
      `button.mark.${outcome}.${i < c.planned.length ? "" : "extra"}.${trialMatches(c, i) ? "" : "dim"}`,
      { onclick: open(i), tabindex, "aria-label": `Trial ${i + 1}: ${outcome}` },
      MARKS[outcome],
    );
  return el("span.cells", c.outcomes.map(cell));
}

/** The trial to open first: one that the search found, and that went wrong if any did. */
function telling(c) {
  const found = [...c.outcomes.keys()].filter((i) => trialMatches(c, i));
  return found.find((i) => c.outcomes[i] === "fail") ?? found.find((i) => c.outcomes[i] === "error") ?? found[0] ?? 0;
}

function select(c, trial = c && telling(c)) {
  Object.assign(view, { selected: c, trial });
  for (const node of document.querySelectorAll("[aria-current]")) node.ariaCurrent = null;
  if (!c) return fill(byId("detail"), el("p.empty", cases.length ? "No case matches." : "There is no case to show."));
  if (view.listed.indexOf(c) >= view.drawn) drawRows(view.listed.indexOf(c) + PAGE);
  const hadFocus = byId("detail").contains(document.activeElement);
  fill(byId("detail"), caseDetail(c));
  if (hadFocus) byId("detail").focus({ preventScroll: true });
  c.row.ariaCurrent = true;
  for (const parent of [c.row, byId("detail")]) parent.querySelector(".cells").children[trial]?.setAttribute("aria-current", true);
  history.replaceState(null, "", `#${new URLSearchParams({ case: c.id, trial: trial + 1 })}`);
  highlight();
}

function caseDetail(c) {
  const trials = trialsOf(c);
  const chosen = trials[view.trial];
  const other = chosen && trials.find((trial) => trial.outcome === (chosen.outcome === "pass" ? "fail" : "pass"));
  const pair = other && view.compare && (chosen.outcome === "pass" ? [chosen, other] : [other, chosen]);
  const names = (verb, tools) => tools.length > 0 && el("p.callout", verb, tools.map((name) => [" ", el("code", name)]));
  const messages = typeof c.input === "string" ? [{ role: "user", content: c.input }] : c.input;
  return [
    el("h2", c.id, badges(c)),
    el("p.muted", dotted(`${c.file}:${c.line}`, c.category, c.tags), c.reproduce && [" · ", el("code.command", c.reproduce)]),
    c.findings.map((finding) => el("p", sentence(finding.sentence))),
    names("No longer calls", c.tools_lost),
    names("Now calls", c.tools_gained),
    el(
      "div.picker",
      c.before && [el("span.muted", "baseline"), el("span.before", [...c.before].map((sign) => mark(OUTCOMES[sign]))), el("span.muted", "→ now")],
      cells(c, (i) => () => select(c, i)),
      other && el("button.compare", { onclick: switchCompare, "aria-pressed": view.compare }, "Passing and failing side by side"),
    ),
    messages.map(({ role, content }) => el("div.event.user", el("span.who", `input · ${asText(role ?? "")}`), block(content ?? "", "p"))),
    chosen ? drawTrials(pair || [chosen]) : el("p.empty", "No trial of this case was run."),
  ];
}

function switchCompare() {
  view.compare = !view.compare;
  select(view.selected, view.trial);
}

function switchFolds() {
  const folds = [...byId("detail").querySelectorAll("details")];
  const open = folds.some((node) => !node.open);
  for (const node of folds) node.open = open;
}

function highlight() {
  const found = new Highlight();
  const walker = document.createTreeWalker(byId("detail"), NodeFilter.SHOW_TEXT);
  const pattern = new RegExp(query().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  while (query() && found.size < 1000 && walker.nextNode()) {
    const node = walker.currentNode;
    for (const { index, 0: text } of node.data.matchAll(pattern))
      found.add(new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: index + text.length }));
  }
  CSS.highlights.set("found", found);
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
    if (event.key === "Enter" && event.target.matches("input")) moveCase(0), event.preventDefault();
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
  fill(byId("group"), el("option", { value: "" }, "Any group"), groups.map((name) => el("option", { value: name }, name)));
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
