// The grid of cases by trials: their order, what a filter or a search keeps, and which one is selected.

const PAGE = 200; // rows drawn at a time

const findings = Map.groupBy(run.findings, (finding) => finding.case_id);
const cases = run.cases.map((result, position) => {
  const outcomes = [...(result.planned + result.extra)].map((sign) => OUTCOMES[sign]);
  const own = findings.get(result.id) ?? [];
  const regressed = own.some((finding) => finding.status === "regression");
  const share = outcomes.filter((outcome) => outcome === "pass").length / (outcomes.length || 1);
  const rate = (signs) => signs.replaceAll("0", "").length / signs.length;
  const fall = Math.max(rate(result.before) - rate((result.planned + result.extra).replaceAll("E", "")), 0) || 0;
  return { ...result, position, outcomes, findings: own, regressed, share, fall };
});
// What explains the verdict comes before what has always failed.
const isGap = (c) => run.verdict === "incomplete" && c.outcomes.includes("error");
const rank = (c) => (c.regressed ? 0 : isGap(c) ? 1 : c.findings.length > 0 && c.share < 1 ? 2 : 3);
cases.sort((a, b) => rank(a) - rank(b) || b.fall - a.fall || a.share - b.share);

const FILTERS = {
  All: () => true,
  Regressed: (c) => c.regressed,
  Failed: (c) => c.outcomes.includes("fail"),
  Flaky: (c) => c.outcomes.includes("fail") && c.outcomes.includes("pass"),
  Errors: (c) => c.outcomes.includes("error"),
  Passed: (c) => c.share === 1,
};
const view = { filter: "All", listed: cases, drawn: 0, selected: null, trial: 0, compare: true };

const trialsOf = (c) => (c.trials ??= parseExactly(lines[c.position + 1]));

const words = (value) =>
  value && typeof value === "object" ? Object.values(value).map(words).join("\n") : (value ?? "");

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
  const known = Object.keys(STATUSES).filter(
    (status) => status !== "note" && c.findings.some((f) => f.status === status),
  );
  return present([
    known.map((status) => badge(STATUSES[status])),
    (c.draft || c.change) && badge(["skipped", c.change ?? "draft"]),
  ]);
}

function cells(c, open, tabindex) {
  const label = (i) => `Trial ${i + 1}${i < c.planned.length ? "" : " (confirmation)"}: ${c.outcomes[i]}`;
  const cell = (outcome, i) =>
    el(
      `button.mark.${outcome}.${i < c.planned.length ? "" : "extra"}.${trialMatches(c, i) ? "" : "dim"}`,
      { onclick: open(i), tabindex, title: label(i), "aria-label": label(i) },
      MARKS[outcome],
    );
  return el("span.cells", c.outcomes.map(cell));
}

/** The trial to open first: one that the search found, and that went wrong if any did. */
function telling(c) {
  const found = [...c.outcomes.keys()].filter((i) => trialMatches(c, i));
  const first = (outcome) => found.find((i) => c.outcomes[i] === outcome);
  return first(isGap(c) ? "error" : "fail") ?? first("fail") ?? first("error") ?? found[0] ?? 0;
}

function select(c, trial = c && telling(c)) {
  Object.assign(view, { selected: c, trial });
  for (const node of document.querySelectorAll("[aria-current]")) node.ariaCurrent = null;
  if (!c) return fill(byId("detail"), el("p.empty", cases.length ? "No case matches." : "There is no case to show."));
  if (view.listed.indexOf(c) >= view.drawn) drawRows(view.listed.indexOf(c) + PAGE);
  const hadFocus = byId("detail").contains(document.activeElement);
  fill(byId("detail"), caseDetail(c));
  if (hadFocus) byId("detail").focus({ preventScroll: true });
  if (byId("detail").getBoundingClientRect().top < 0) byId("detail").scrollIntoView();
  c.row.ariaCurrent = true;
  for (const parent of [c.row, byId("detail")])
    parent.querySelector(".cells").children[trial]?.setAttribute("aria-current", true);
  history.replaceState(null, "", `#${new URLSearchParams({ case: c.id, trial: trial + 1 })}`);
  highlight();
}
