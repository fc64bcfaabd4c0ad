"""How long to wait before trying again after trouble that may pass."""

import random
from dataclasses import dataclass

from evalkit.trials.agents.base import Trouble

FIRST_WAIT = 0.25
FIRST_RATE_LIMIT_WAIT = 1.0  # six doublings outlast a limit that is counted by the minute
LONGEST_WAIT = 60


@dataclass
class Backoff:
    retries: int
    # One trial has waited the trouble out in vain, and none has got through since: the others need not wait too.
    given_up: bool = False

    def wait(self, trouble: Trouble, retried: int) -> float | None:
        if not trouble.passing or self.given_up:
            return None
        if retried >= self.retries:
            self.given_up = True
            return None
        doubled = (FIRST_RATE_LIMIT_WAIT if trouble.rate_limit else FIRST_WAIT) * 2**retried
        seconds = doubled if trouble.retry_after is None else max(trouble.retry_after, doubled / 20)
        return float(min(LONGEST_WAIT, seconds * random.uniform(1, 1.1)))
