"""What a change does to make the suite easier to pass. Reported, never blocked: a reviewer decides."""

from collections import defaultdict
from collections.abc import Iterator

from evalkit.cases.case import Case, Suite
from evalkit.config import Config
from evalkit.gate.baseline import Baseline, CaseBaseline
from evalkit.gate.plan import SMOKE_SAMPLE, Plan
from evalkit.gate.words import counted, listed


def weakenings(plan: Plan) -> list[str]:
    baseline = plan.baseline
    if baseline is None:
        return []
    cases = {case.id: case for case in plan.suite.cases}
    changed: dict[str, list[str]] = defaultdict(list)
    for case_id, stored in baseline.cases.items():
        if case_id in cases or not plan.suite.partial:
            for change in _case_changes(stored, cases.get(case_id)):
                changed[change].append(case_id)
    sentences = []
    for change, ids in changed.items():
        named = [i for i in ids if not (baseline.cases[i].holdout or (i in cases and cases[i].holdout))]
        sentences.append(f"{change}: {listed(named, len(ids) - len(named))}.")
    return [*sentences, *_first_smoke_tags(baseline, plan.suite), *_looser_settings(baseline, plan.suite.config)]


def _case_changes(stored: CaseBaseline, case: Case | None) -> Iterator[str]:
    passed = "1" in stored.reference.outcomes or "1" in stored.latest.outcomes
    if case is None or case.draft:
        if passed or stored.must_pass:
            yield "Removed from the suite" if case is None else "Turned into a draft, which never gates"
        return
    if stored.must_pass and not case.must_pass:
        yield "No longer `must_pass`"
    if (passed or stored.must_pass) and stored.hash != case.hash:
        yield "Checks edited" if stored.task_hash == case.task_hash else "Edited"
    if passed and stored.smoke and "smoke" not in case.tags:
        yield "No longer tagged `smoke`"
    elif passed and case.holdout and not stored.holdout:
        yield "Now tagged `holdout`, and so left out of pull requests"


def _first_smoke_tags(baseline: Baseline, suite: Suite) -> Iterator[str]:
    if suite.partial or any(stored.smoke for stored in baseline.cases.values()):
        return
    sampled = min(SMOKE_SAMPLE, sum(not stored.holdout for stored in baseline.cases.values()))
    tagged = sum("smoke" in case.tags and not (case.draft or case.holdout) for case in suite.cases)
    if 0 < tagged < sampled:
        yield f"The first `smoke` tags leave pull requests with {counted(tagged, 'case')}, where they ran {sampled}."


def _looser_settings(baseline: Baseline, config: Config) -> Iterator[str]:
    if baseline.gate is None:
        return
    if (baseline.gate.policy, config.gate.policy) == ("strict", "confirm"):
        yield "`gate.policy` went from `strict` to `confirm`."
    for name in ("margin", "steps_tolerance", "cost_tolerance"):
        before, now = getattr(baseline.gate, name), getattr(config.gate, name)
        if now > before:
            yield f"`gate.{name}` rose from {before:g} to {now:g}."
    if config.watch is None:
        return
    if baseline.watch is None:
        yield "`watch` is new, so changes to other files will no longer be tested."
        return
    if dropped := [glob for glob in baseline.watch if glob not in config.watch and not glob.startswith("!")]:
        yield f"`watch` no longer lists {listed(dropped)}."
    if excluded := [glob for glob in config.watch if glob not in baseline.watch and glob.startswith("!")]:
        yield f"`watch` now leaves out {listed(excluded)}."
