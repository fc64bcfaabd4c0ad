// The selected case: what changed, its input, and the trial or the two trials that are open.

function caseDetail(c) {
  const trials = trialsOf(c);
  const chosen = trials[view.trial];
  const other = chosen && trials.find((trial) => trial.outcome === (chosen.outcome === "pass" ? "fail" : "pass"));
  const pair = other && view.compare && (chosen.outcome === "pass" ? [chosen, other] : [other, chosen]);
  const names = (verb, tools) =>
    tools.length > 0 &&
    el(
      "p.callout",
      c.outcomes.includes("pass") ? `When it fails, ${verb.toLowerCase()}` : verb,
      tools.map((name, i) => [i ? ", " : " ", el("code", name)]),
    );
  const messages = typeof c.input === "string" ? [{ role: "user", content: c.input }] : c.input;
  return [
    el("h2", c.id, badges(c)),
    el(
      "p.muted",
      dotted(`${c.file}:${c.line}`, c.category, c.tags),
      c.reproduce && [" · ", el("code.command", c.reproduce)],
    ),
    c.findings.map((finding) => el("p", sentence(finding.sentence))),
    names("No longer calls", c.tools_lost),
    names("Now calls", c.tools_gained),
    el(
      "div.picker",
      c.before && [
        el("span.muted", "baseline"),
        el(
          "span.before",
          [...c.before].map((sign) => mark(OUTCOMES[sign])),
        ),
        el("span.muted", "→ now"),
      ],
      cells(c, (i) => () => select(c, i)),
      other &&
        el(
          "button.compare",
          { onclick: switchCompare, "aria-pressed": view.compare },
          "Passing and failing side by side",
        ),
    ),
    messages.map(({ role, content }) =>
      el("div.event.user", el("span.who", `input · ${asText(role ?? "")}`), block(content ?? "", "p")),
    ),
    chosen ? drawTrials(pair || [chosen]) : el("p.empty", "No trial of this case was run."),
  ];
}

function highlight() {
  const found = new Highlight();
  const walker = document.createTreeWalker(byId("detail"), NodeFilter.SHOW_TEXT);
  const pattern = new RegExp(query().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  while (query() && found.size < 1000 && walker.nextNode()) {
    const node = walker.currentNode;
    for (const { index, 0: text } of node.data.matchAll(pattern))
      found.add(
        new StaticRange({
          startContainer: node,
          startOffset: index,
          endContainer: node,
          endOffset: index + text.length,
        }),
      );
  }
  CSS.highlights.set("found", found);
}
