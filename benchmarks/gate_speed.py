"""How long the gate takes on large suites, against a full baseline with steps and cost.

python -m benchmarks.gate_speed
"""

from collections.abc import Callable
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time

from tabulate import tabulate

from benchmarks.gate_worlds import make_agent, make_plan, on_base_branch, plain_suite, synthetic_profile
from evalkit.gate.baseline import read_baseline, write_baseline
from evalkit.gate.carry import carry_forward
from evalkit.gate.decide import decide
from evalkit.gate.simulation import play


def milliseconds(work: Callable[[], object]) -> int:
    times = []
    for _ in range(3):
        began = process_time()
        work()
        times.append(process_time() - began)
    return round(1000 * min(times))


def measure(size: int, file: Path) -> list[int]:
    random, suite = Random(size), plain_suite(size)
    agent = make_agent(synthetic_profile(0)(random, size))
    _, baseline = on_base_branch(suite, agent, random, k=20)
    assert baseline
    plan = make_plan(suite, 5, baseline, carries=True)
    played = play(plan, agent, random)
    return [
        size,
        milliseconds(lambda: decide(plan, played.trials)),
        milliseconds(lambda: carry_forward(plan, played.trials, played.decision, commit=None, recorded_at="")),
        milliseconds(lambda: write_baseline(file, baseline)),
        milliseconds(lambda: read_baseline(file)),
        file.stat().st_size // 1000,
    ]


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        rows = [measure(size, Path(folder, "baseline.json")) for size in (100, 1000, 10_000)]
    print(tabulate(rows, ["Cases at k=5", "Decide, ms", "Carry, ms", "Write, ms", "Read, ms", "File, kB"], "github"))
