// One trial, or two side by side: checks, trace, answer and workspace diff.

const DIFF_LINES = 500;
const MOST_PAIRS = 4e6; // longer traces than this are paired by position

function drawTrials(trials) {
  const section = (title, draw) => {
    const parts = trials.map(draw);
    return parts.some(Boolean) && [el("h3", title), sides(parts)];
  };
  const traces = trials.map((trial) => trial.reply.trace);
  const rows = traces.length === 2 ? align(...traces) : traces[0].map((event) => [event]);
  return el(
    `div.trials.${trials.length === 2 ? "pair" : ""}`,
    sides(trials.map(heading)),
    section("Checks", (trial) => trial.checks.length > 0 && el("ul.checks", trial.checks.map(check))),
    rows.length > 0 && [el("h3", "Trace"), rows.map(traceRow)],
    section(
      "Answer",
      (trial) => trial.answered && block(trial.reply.output === "" ? "(empty)" : trial.reply.output, "pre.prose"),
    ),
    section("Workspace diff", (trial) => trial.diff && trial.diff.split(/^(?=diff --git )/m).map(fileDiff)),
  );
}

const sides = (parts) =>
  el(
    "div.sides",
    parts.map((part) => el("div", part)),
  );

function heading(trial) {
  const { steps, tokens, usd, model } = trial.reply;
  const spent = dotted(
    steps != null && count(steps, "step"),
    tokens != null && count(tokens, "token"),
    usd != null && dollars(usd),
    duration(trial.seconds),
    trial.retries > 0 && count(trial.retries, "retry", "retries"),
    trial.purpose !== "planned" && "confirmation",
    model,
  );
  const word = { pass: "passed", fail: "failed", error: "could not be graded" }[trial.outcome];
  return el(
    `div.heading.${trial.outcome}`,
    el("b", mark(trial.outcome), `Trial ${trial.index + 1} ${word}`),
    el("span.muted", spent),
    trial.checks.length === 0 && trial.reason && block(trial.reason),
  );
}

function check(result) {
  const about = dotted(
    !result.critical && "not required",
    result.outcome === "skipped" && "skipped",
    result.score != null && `score ${result.score}`,
    result.graded_by !== "code" && `graded by ${result.graded_by}`,
  );
  return el(
    "li",
    mark(result.outcome),
    el(
      "div",
      el("code", result.label),
      about && el("span.muted", ` ${about}`),
      result.message && el("p", sentence(result.message)),
      result.evidence && block(result.evidence, "blockquote"),
    ),
  );
}

/** Pairs the events of two traces, keeping their order, so that a call that only one side made stands alone. */
function align(left, right) {
  if (left.length * right.length > MOST_PAIRS)
    return Array.from({ length: Math.max(left.length, right.length) }, (_, i) => [left[i], right[i]]);
  const [leftInputs, rightInputs] = [left, right].map((trace) => trace.map((event) => JSON.stringify(event.input)));
  const likeness = (i, j) => {
    if (left[i].kind !== right[j].kind || left[i].name !== right[j].name) return 0;
    return left[i].kind !== "tool" ? 1 : leftInputs[i] === rightInputs[j] ? 8 : 4;
  };
  const best = Array.from({ length: left.length + 1 }, () => new Uint32Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--)
    for (let j = right.length - 1; j >= 0; j--)
      best[i][j] = Math.max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(i, j));
  const rows = [];
  for (let i = 0, j = 0; i < left.length || j < right.length;) {
    const like = i < left.length && j < right.length && likeness(i, j);
    if (like && best[i][j] === best[i + 1][j + 1] + like) rows.push([left[i++], right[j++]]);
    else if (i < left.length && best[i][j] === best[i + 1][j]) rows.push([left[i++], undefined]);
    else rows.push([undefined, right[j++]]);
  }
  return rows;
}

function traceRow(events) {
  const [left, right] = events;
  let note = "";
  if (events.length === 2 && (left ?? right).kind === "tool") {
    if (!left || !right) note = "only here";
    else if (JSON.stringify(left.input) !== JSON.stringify(right.input)) note = "other arguments";
  }
  return sides(events.map((event) => event && (event.kind === "tool" ? toolCall(event, note) : message(event))));
}

function message(event) {
  if (event.kind === "user") return el("div.event.user", el("span.who", "user"), block(event.text, "p"));
  const usage = Object.entries(event.usage ?? {}).filter(([, tokens]) => typeof tokens === "number" && tokens);
  const spent = dotted(
    usage.map(
      ([name, tokens]) => `${tokens.toLocaleString("en")} ${name.replace(/_tokens$/, "").replaceAll("_", " ")}`,
    ),
    event.usd != null && dollars(event.usd),
  );
  const who = el("span.who", { title: event.model }, dotted("model", spent));
  return el("div.event.model", who, event.text && block(event.text, "p"));
}

function toolCall(event, note) {
  const parts = Object.entries({ input: event.input, output: event.output, error: event.error });
  const shown = parts.filter(([, value]) => value != null);
  return fold(
    `details.event.tool.${note && "differs"}`,
    event.error || shown.some(([, value]) => isFound(asText(value))),
    [
      el("b", event.name),
      el("span.arguments", event.input != null && asText(event.input, 0).slice(0, 200)),
      event.error && badge(["fail", "error"]),
      note && badge(["error", note]),
    ],
    shown.map(([name, value]) => [el("span.who", name), block(value)]),
  );
}

function fileDiff(text, position) {
  const all = text.replace(/\n$/, "").split("\n");
  const start = all.findIndex((line) => line.startsWith("@@"));
  const body = start < 0 ? [] : all.slice(start);
  const [head, binary] = [start < 0 ? all : all.slice(0, start), all.includes("GIT binary patch")];
  const paths = all[0].replace("diff --git ", "");
  const name = paths.slice(Math.ceil(paths.length / 2)).replace(/^("?)b\//, "$1"); // "a/NAME b/NAME"
  const total = (sign) => body.filter((line) => line[0] === sign).length;
  const draw = (part) =>
    part.map((line) => el(`span.${{ "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? ""}`, `${line}\n`));
  const more = el(
    "button.more",
    { onclick: () => (fill(listing, draw(body)), highlight()) },
    `Show all ${count(body.length, "line")}`,
  );
  const from = windowStart(body.findIndex(isFound), DIFF_LINES);
  const listing = el(
    "pre.diff",
    start < 0 && (binary ? "A binary file." : head.slice(1).join("\n")),
    body.length <= DIFF_LINES ? draw(body) : [from > 0 && "…", draw(body.slice(from, from + DIFF_LINES)), more],
  );
  const change = head.map((line) => /^(new|deleted) file/.exec(line)?.[1]).find(Boolean);
  return fold(
    "details.event.tool",
    position < 5 || isFound(text),
    [el("b", name), el("span.arguments", change), el("span.pass", `+${total("+")}`), el("span.fail", `−${total("-")}`)],
    listing,
  );
}
