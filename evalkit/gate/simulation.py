"""Plays agents of known quality against the real gate, for `evalkit power` and the benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

from evalkit.gate.decide import decide
from evalkit.gate.decision import Decision, More
from evalkit.gate.plan import Plan
from evalkit.trials.record import Reply, Trial


@dataclass(frozen=True, slots=True)
class Spend:
    """A log-normal amount."""

    median: float
    spread: float  # the standard deviation of the log

    def draw(self, random: Random) -> float:
        return self.median * random.lognormvariate(0, self.spread)


@dataclass(frozen=True, slots=True)
class Behaviour:
    """What an agent truly does on one case."""

    rate: float
    steps: Spend | None = None
    usd: Spend | None = None

    def scaled(self, rate: float = 1, steps: float = 1, usd: float = 1) -> "Behaviour":
        return Behaviour(
            self.rate * rate,
            self.steps and Spend(self.steps.median * steps, self.steps.spread),
            self.usd and Spend(self.usd.median * usd, self.usd.spread),
        )


Agent = Mapping[str, Behaviour]


@dataclass(frozen=True, slots=True)
class Played:
    decision: Decision
    trials: list[Trial]
    waves: int  # of confirmation


def play(plan: Plan, agent: Agent, random: Random) -> Played:
    """Runs the planned trials, then whatever the gate asks for."""
    trials: list[Trial] = []
    tried = dict.fromkeys(plan.runs, 0)
    wave, waves = [More(case_id, runs, "planned") for case_id, runs in plan.runs.items()], 0
    while True:
        for more in wave:
            behaviour, first = agent[more.case_id], tried[more.case_id]
            tried[more.case_id] += more.count
            for index in range(first, first + more.count):
                reply = Reply(
                    steps=max(1, round(behaviour.steps.draw(random))) if behaviour.steps else None,
                    usd=behaviour.usd.draw(random) if behaviour.usd else None,
                )
                passed = random.random() < behaviour.rate
                trials.append(
                    Trial(
                        case_id=more.case_id,
                        index=index,
                        purpose=more.purpose,
                        outcome="pass" if passed else "fail",
                        reply=reply,
                    )
                )
        decision = decide(plan, trials)
        if not decision.more:
            return Played(decision, trials, waves)
        wave, waves = decision.more, waves + 1


def scaled(agent: Agent, rate: float = 1, steps: float = 1, usd: float = 1) -> Agent:
    return {case_id: behaviour.scaled(rate, steps, usd) for case_id, behaviour in agent.items()}


def points_worse(agent: Agent) -> Agent:
    """With its mean pass rate 15 points lower."""
    return scaled(agent, rate=max(0, 1 - 0.15 / max(fmean(each.rate for each in agent.values()), 0.15)))


def likely_rates(records: Sequence[str]) -> list[tuple[float, float]]:
    """For each case's recorded outcomes, the beta distribution of its true pass rate.

    The prior is fitted to all the cases by moments: 5 of 5 means more among steady cases than among flaky ones.
    """
    counts = [(record.count("1"), record.count("0")) for record in records]
    # Half a case that passes half the time keeps a spotless record from reading as a certainty.
    mean = (sum(passed / (passed + failed) for passed, failed in counts) + 0.25) / (len(counts) + 0.5)
    split = [passed * failed / (total * (total - 1)) for passed, failed in counts if (total := passed + failed) > 1]
    wavering = min((sum(split) + 0.05) / (len(split) + 0.5) / (mean * (1 - mean)), 0.95)
    strength = wavering / (1 - wavering)
    return [(mean * strength + passed, (1 - mean) * strength + failed) for passed, failed in counts]
