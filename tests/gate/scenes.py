"""Small baselines and scripted agents for the gate's tests."""

from random import Random

from benchmarks.gate_worlds import make_case, make_plan, make_suite, on_base_branch
from evalkit.gate.baseline import Baseline, CaseBaseline, Sample
from evalkit.gate.decide import decide
from evalkit.gate.decision import More
from evalkit.gate.simulation import Behaviour, Played, Spend, play
from evalkit.trials.record import CheckResult, Reply, Trial

IDS = [f"case-{number}" for number in range(15)]
SUITE = make_suite(map(make_case, IDS))


def suite_with(case_id="case-0", **fields):
    return make_suite(make_case(each, **(fields if each == case_id else {})) for each in IDS)


def baseline_of(outcomes=None, others="11111", ids=IDS, **fields):
    samples = {each: Sample(outcomes=(outcomes or {}).get(each, others)) for each in ids}
    cases = {each: CaseBaseline(hash=each, task_hash=each, reference=s, latest=s) for each, s in samples.items()}
    return Baseline(recorded_at="2027-01-01T00:00:00Z", cases=cases, **fields)


def trial_of(letter, case_id, index, purpose="planned", **reply):
    """1 passes, 0 fails a free check, J fails a judged one, C crashes, E is an error."""
    checks = {"0": "code", "J": "a-judge"}
    return Trial(
        case_id=case_id,
        index=index,
        purpose=purpose,
        outcome={"1": "pass", "E": "error"}.get(letter, "fail"),
        answered=letter not in "CE",
        checks=[CheckResult(type="", label="", outcome="fail", graded_by=checks[letter])] if letter in checks else [],
        reply=Reply(**reply),
    )


def scripted(plan, scripts=None, others="1", **reply):
    """Each case follows its script of letters, whose last one repeats."""
    trials, tried, waves = [], dict.fromkeys(plan.runs, 0), 0
    wave = [More(case_id, runs, "planned") for case_id, runs in plan.runs.items()]
    while True:
        for more in wave:
            script = (scripts or {}).get(more.case_id, others)
            for index in range(tried[more.case_id], tried[more.case_id] + more.count):
                trials.append(trial_of(script[min(index, len(script) - 1)], more.case_id, index, more.purpose, **reply))
            tried[more.case_id] += more.count
        decision = decide(plan, trials)
        if not decision.more:
            return Played(decision, trials, waves)
        wave, waves = decision.more, waves + 1
        assert waves < 50


def statuses(decision):
    return {finding.key: finding.status for finding in decision.findings}


def steady(rate=1.0, steps=10, usd=0.01, spread=0.0, ids=IDS, but=None):
    agent = dict.fromkeys(ids, Behaviour(rate, Spend(steps, spread), Spend(usd, spread)))
    return agent | {
        case_id: Behaviour(own, Spend(steps, spread), Spend(usd, spread)) for case_id, own in (but or {}).items()
    }


class Team:
    """A repository over time: runs on the base branch carry its baseline, pull requests are held against it."""

    def __init__(self, agent, nights=1, suite=SUITE, seed=0):
        self.suite, self.random, self.baseline = suite, Random(seed), None
        for _ in range(nights):
            self.night(agent)

    def night(self, agent, k=5, **fields):
        decision, self.baseline = on_base_branch(self.suite, agent, self.random, self.baseline, k, **fields)
        return decision

    def push(self, agent, **fields):
        return self.night(agent, k=2, **fields)

    def pull_request(self, agent, k=2, **fields):
        return play(make_plan(self.suite, k, self.baseline, **fields), agent, self.random).decision

    def reference(self, case_id="case-0"):
        return self.baseline.cases[case_id].reference
