"""Chooses the cases of a run and how often each is tried."""

from collections.abc import Sequence
from hashlib import sha256
from math import ceil

from evalkit.cases.case import Case, Suite
from evalkit.config import RunBudget
from evalkit.gate.baseline import Baseline
from evalkit.gate.models import model_changed
from evalkit.gate.plan import SMOKE_SAMPLE, Plan
from evalkit.pipeline.options import Options
from evalkit.problems import InvalidInput, Problem, did_you_mean
from evalkit.trials.record import Trial

SMOKE_K = 2
FULL_K = 5


def make_plan(suite: Suite, options: Options, trials: Sequence[Trial] = ()) -> Plan:
    """Given the trials so far, a smoke plan grows into the model gate if they name another model."""
    baseline, model = options.baseline, options.model or suite.config.agent.model
    carries = options.save_baseline is not None
    model_gate = baseline is not None and model_changed(baseline, model, trials)
    set_name = options.set_name
    if set_name == "smoke" and not options.case_ids:
        needs_references = carries and not options.recording and (baseline is None or bool(options.accept))
        set_name = "full" if model_gate or needs_references else set_name
    cases = _select(suite, set_name, options)
    k = options.k or (SMOKE_K if set_name == "smoke" and not options.recording else FULL_K)

    def runs(case: Case) -> int:
        if options.k or set_name != "smoke":
            return options.k or case.runs or k
        return FULL_K if carries and _is_unmeasured(case, baseline) else k

    return Plan(
        suite=suite,
        set_name=set_name,
        k=k,
        cases=cases,
        runs={case.id: runs(case) for case in cases},
        baseline=baseline,
        model=model,
        model_gate=model_gate,
        carries=carries,
        whole=is_whole(suite, cases),
        first_measurement=options.first_measurement,
        accept=options.accept,
    )


def is_whole(suite: Suite, chosen: Sequence[Case]) -> bool:
    """Whether they leave out nothing but drafts."""
    ids = {case.id for case in chosen}
    return not suite.partial and all(case.id in ids or case.draft for case in suite.cases)


def shard_of(plan: Plan, shard: tuple[int, int] | None) -> tuple[Case, ...]:
    """Dealt in turn, so that slow neighbours spread over the shards."""
    if shard is None:
        return plan.cases
    number, total = shard
    return tuple(sorted(plan.cases, key=lambda case: case.id)[number - 1 :: total])


def budget_of(plan: Plan, shard: tuple[int, int] | None) -> RunBudget | None:
    """A shard gets a share as large as its share of the trials, so that together they keep to the budget."""
    budget = plan.suite.config.budget.get(plan.set_name)
    if budget is None or shard is None:
        return budget
    share = sum(plan.runs[case.id] for case in shard_of(plan, shard)) / sum(plan.runs.values())
    shares = {name: limit * share if name == "usd" else ceil(limit * share) for name, limit in budget if limit}
    return budget.model_copy(update=shares)


def _select(suite: Suite, set_name: str, options: Options) -> tuple[Case, ...]:
    approved = [case for case in suite.cases if not case.draft]
    tuned = [case for case in approved if not case.holdout]
    known_sets = sorted({"smoke", "full", "draft", *(tag for case in suite.cases for tag in case.tags)})
    if set_name not in known_sets:
        fix = did_you_mean(set_name, known_sets) or f"The sets are {', '.join(known_sets)}."
        raise InvalidInput(Problem(f"No case is tagged `{set_name}`.", fix, suite.config_file))
    if options.case_ids:
        chosen = _named(suite, options.case_ids)
    elif set_name == "full":
        chosen = {case.id for case in approved}
    elif set_name == "smoke":
        chosen = _smoke(tuned, options.baseline) | options.also.intersection(case.id for case in tuned)
    elif set_name == "draft":
        chosen = {case.id for case in suite.cases if case.draft}
    else:
        chosen = {case.id for case in (approved if set_name == "holdout" else tuned) if set_name in case.tags}
    if not chosen:
        fix = "Drafts run with `--set draft`, and holdout cases in full runs."
        raise InvalidInput(Problem(f"The set `{set_name}` selects no case.", fix, suite.config_file))
    return tuple(case for case in suite.cases if case.id in chosen)


def _named(suite: Suite, ids: Sequence[str]) -> set[str]:
    known = {case.id for case in suite.cases}
    if unknown := [name for name in ids if name not in known]:
        fix = "Give `--case` once for each `id`."
        raise InvalidInput(*(Problem(f"No case has the id `{id}`.", did_you_mean(id, known) or fix) for id in unknown))
    return set(ids)


def _smoke(cases: list[Case], baseline: Baseline | None) -> set[str]:
    tagged = [case for case in cases if "smoke" in case.tags]
    # Ordered by hash, the sample loses at most one member when a case is added.
    chosen = tagged or sorted(cases, key=lambda case: sha256(case.id.encode()).digest())[:SMOKE_SAMPLE]
    if baseline:
        chosen += [case for case in cases if _is_unmeasured(case, baseline) or baseline.cases[case.id].open]
    return {case.id for case in chosen}


def _is_unmeasured(case: Case, baseline: Baseline | None) -> bool:
    """New, or edited since the baseline."""
    return baseline is None or case.id not in baseline.cases or baseline.cases[case.id].hash != case.hash
