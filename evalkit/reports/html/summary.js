// The top of the page: the verdict, the metrics, the findings, categories, skills and the trend.

const VERDICTS = {
  pass: ["pass", "Passed"],
  regression: ["fail", "Regression"],
  incomplete: ["error", "Incomplete"],
  null: ["skipped", "Shard"],
};
const STATUSES = {
  regression: ["fail", "regression"],
  undecided: ["error", "undecided"],
  open: ["error", "already failing"],
  unconfirmed: ["error", "not confirmed"],
  accepted: ["skipped", "accepted"],
  improvement: ["pass", "improved"],
  note: ["skipped", "note"],
};
const METRICS = [
  ["pass_at_1", "pass@1", percent],
  ["pass_hat_k", `pass^${run.metrics.k}`, percent, `all ${run.metrics.k} pass`],
  ["pass_at_k", `pass@${run.metrics.k}`, percent, `any of ${run.metrics.k}`],
  ["steps", "steps", number],
  ["usd", "cost per trial", dollars],
  ["usd_per_success", "cost per success", dollars],
].filter(([key]) => run.metrics.k > 1 || !key.endsWith("_k"));

const badge = ([tone, text]) => el(`span.badge.${tone}`, text);

function drawSummary() {
  const [tone, word] = VERDICTS[run.verdict];
  const roomy = run.verdict !== "regression"; // else the regressed cases get the first screen
  const skillsFell = run.skills.some((skill) => skill.no_longer_load.length + skill.now_load.length > 0);
  document.title = `${word} · evalkit`;
  fill(
    byId("summary"),
    el(
      `div.verdict.${tone}`,
      el("h1", mark(tone), word),
      el("p", sentence(run.headline)),
      el("button.theme", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, "◐"),
    ),
    el("p.facts", facts()),
    el("dl.tiles", METRICS.map(tile), run.holdout && holdoutTile()),
    remarks(),
    run.trend.length > 1 && fold("details.section", roomy, `Trend over ${run.trend.length} runs`, trend()),
    run.skills.length > 0 && fold("details.section", roomy || skillsFell, "Skills", skills()),
    Object.keys(run.categories).length > 0 && fold("details.section", false, "By category", categories()),
  );
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

function facts() {
  const { context, baseline, metrics } = run;
  const extra = run.trials_run - metrics.trials;
  const text = dotted(
    `${run.set}: ${metrics.cases} of ${count(run.suite_size, "case")} × ${run.k}`,
    extra > 0 && count(extra, "extra trial"),
    run.retries > 0 && count(run.retries, "retry", "retries"),
    baseline?.model && baseline.model !== run.model ? `${baseline.model} → ${run.model ?? "unknown"}` : run.model,
    shortSha(context.commit),
    baseline ? `baseline ${shortSha(baseline.commit) ?? ""} from ${baseline.recorded_at.slice(0, 10)}` : "no baseline",
    run.agent_usd != null && `agent ${dollars(run.agent_usd)}${run.unpriced_trials ? " or more" : ""}`,
    run.judge_usd != null && `judge ${dollars(run.judge_usd)}`,
    duration(context.seconds),
    `${context.ran_at.slice(0, 16).replace("T", " ")} UTC`,
  );
  return [text, /^https?:\/\//.test(context.run_url) && [" · ", el("a", { href: context.run_url }, "workflow run")]];
}

function tile([key, name, format, meaning]) {
  const before = run.baseline_metrics?.[key];
  // Like for like: beside the baseline's figure stands this run's over the same cases.
  const metrics = before == null ? run.metrics : run.compared_metrics;
  const some = metrics.cases < run.metrics.cases && `${metrics.cases} of ${run.metrics.cases} cases`;
  // pass@1 is a mean over cases, so where their trials differ in number the plain count may not match it.
  const counted = key === "pass_at_1" && percent(metrics.passed / metrics.trials) === percent(metrics[key]);
  return el(
    "div",
    el("dt", dotted(name, meaning, counted && `${metrics.passed}/${metrics.trials}`, some)),
    el("dd.value", before != null && el("small", `${format(before)} → `), format(metrics[key])),
    metrics[key] == null && el("dd", "unknown"),
    run.differences[key] && difference(run.differences[key], format, metrics[key]),
    key === "pass_at_1" && metrics.errors > 0 && el("dd", `${count(metrics.errors, "error")} counted as not passed`),
  );
}

/** It is coloured only when its interval leaves out zero. */
function difference({ value, low, high }, format, level) {
  const [scale, places, prefix, unit] = new Map([
    [percent, [100, 0, "", " pts"]],
    [number, [1, 1, "", ""]],
    [dollars, [1, dollarPlaces(level), "$", ""]],
  ]).get(format);
  const [change, from, to] = [value, low, high].map((x, i) => x != null && signed(x * scale, places, i ? "" : prefix));
  const tone = low * high > 0 ? (value > 0 === (format === percent) ? "pass" : "fail") : "";
  const interval = from && to && from !== to && el("span.interval", { title: "95% interval" }, `(${from} to ${to})`);
  return el("dd", el(`b.${tone}`, change, unit), " ", interval);
}

function holdoutTile() {
  return el(
    "div",
    el("dt", `holdout · ${count(run.holdout.cases, "case")}`),
    el("dd.value", percent(run.holdout.pass_at_1)),
    el("dd", `tuned cases ${percent(run.tuned?.pass_at_1)}`),
  );
}

/** Findings about a case in the grid are shown with that case. */
function remarks() {
  const inGrid = new Set(run.cases.map((c) => c.id));
  const items = [
    ...run.findings.filter((f) => !inGrid.has(f.case_id)).map((f) => [STATUSES[f.status], f.sentence]),
    ...run.gaps.map((text) => [["error", "missing"], text]),
    ...run.weakenings.map((text) => [["error", "weaker suite"], text]),
    ...run.notes.map((text) => [STATUSES.note, text]),
  ].filter(([, text]) => text !== run.headline);
  const list = (part) =>
    el(
      "ul.remarks",
      part.map(([status, text]) => el("li", badge(status), el("span", sentence(text)))),
    );
  return [
    items.length > 0 && list(items.slice(0, 8)),
    items.length > 8 && fold("details.section", false, `${items.length - 8} more`, list(items.slice(8))),
  ];
}

function categories() {
  return table(
    ["category", "cases", "passed", ...METRICS.map(([, name]) => name)],
    Object.entries(run.categories).map(([name, metrics]) => [
      name,
      metrics.cases,
      `${metrics.passed}/${metrics.trials}`,
      ...METRICS.map(([key, , format]) => format(metrics[key])),
    ]),
  );
}

function skills() {
  const moved = (before, now) =>
    before == null || percent(before) === percent(now)
      ? percent(now)
      : [`${percent(before)} → `, el(`b.${now < before ? "fail" : "pass"}`, percent(now))];
  const prompts = (skill, verb, list) =>
    list.length > 0 && [
      el("p", el("code", skill), ` ${verb}:`),
      el(
        "ul",
        list.map((prompt) => el("li", prompt)),
      ),
    ];
  return [
    table(
      ["skill", "precision", "recall", "loaded rightly", "missed", "loaded wrongly", "stayed out"],
      run.skills.map((s) => [
        s.skill,
        moved(s.baseline_precision, s.precision),
        moved(s.baseline_recall, s.recall),
        s.true_positives,
        s.false_negatives,
        s.false_positives,
        s.true_negatives,
      ]),
    ),
    run.skills.map((s) => [
      prompts(s.skill, "no longer loads for", s.no_longer_load),
      prompts(s.skill, "now loads, and should not, for", s.now_load),
    ]),
  ];
}

function trend() {
  const known = (key) => run.trend.some((point) => point[key] != null);
  const charts = [
    ["pass@1", percent, "pass_at_1"],
    ["tuned and holdout (dashed)", percent, "tuned_pass_at_1", "holdout_pass_at_1"],
    ["median steps", number, "steps"],
    ["cost per success", dollars, "usd_per_success"],
  ];
  return el(
    "div.charts",
    charts.filter(([, , key]) => known(key)).map((spec) => chart(...spec)),
  );
}

function chart(name, format, ...keys) {
  const values = keys.flatMap((key) => run.trend.map((point) => point[key])).filter((value) => value != null);
  const high = Math.max(...values);
  const low = Math.min(...values, high * 0.75); // so that noise does not look like a cliff
  const x = (i) => 48 + (i / (run.trend.length - 1)) * 266;
  const y = (value) => (high === low ? 38 : 68 - ((value - low) / (high - low)) * 60);
  const day = (point) => point.ran_at.slice(0, 10);
  const label = (anchor, left, top, text) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  const series = (key, dashed) => {
    const drawn = run.trend.flatMap((point, i) => (point[key] == null ? [] : [{ point, cx: x(i), cy: y(point[key]) }]));
    return [
      svg(`polyline.${dashed ? "dashed" : ""}`, { points: drawn.map(({ cx, cy }) => `${cx},${cy}`).join(" ") }),
      drawn.map(({ point, cx, cy }) =>
        svg(
          `circle.${VERDICTS[point.verdict]?.[0] ?? ""}`,
          { cx, cy, r: 3 },
          svg("title", dotted(day(point), format(point[key]), point.verdict, shortSha(point.commit), point.model)),
        ),
      ),
    ];
  };
  return el(
    "figure",
    el("figcaption", name, el("b", keys.map((key) => format(run.trend.at(-1)[key])).join(" / "))),
    svg(
      "svg",
      { viewBox: "0 0 320 88", role: "img", "aria-label": `${name} over time` },
      [...new Set([low, high])].map((value) => [
        svg("line", { x1: 48, x2: 314, y1: y(value), y2: y(value) }),
        label("end", 42, y(value) + 3, format(value)),
      ]),
      label("start", 48, 85, day(run.trend[0])),
      label("end", 314, 85, day(run.trend.at(-1))),
      keys.map(series),
    ),
  );
}
