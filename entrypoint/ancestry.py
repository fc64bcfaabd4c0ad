"""How far behind one commit others lie, asking GitHub little."""

from collections.abc import Iterable

from entrypoint.api import PAGE
from entrypoint.commits import Commits

PAGES = 2


class Ancestry:
    def __init__(self, commits: Commits, tip: str) -> None:
        self.commits, self.api, self.tip = commits, commits.api, tip
        self.stretch = {tip: 0}  # unbroken from the tip, so any commit here is nearer than any that is not
        self.beyond: dict[str, int | None] = {}  # None: no ancestor
        self.pages = iter(range(1, PAGES + 1))
        self.whole = commits.checkout.has_history(tip)
        if self.whole:
            self._extend(commits.checkout.text("rev-list", "--date-order", "--max-count=100000", tip).split())

    def distance(self, sha: str) -> int | None:
        """None unless it is known to be an ancestor."""
        return self.stretch.get(sha, self.beyond.get(sha))

    def place(self, candidates: list[str], calls: int) -> None:
        """Learns the distance of the nearest of these, given likeliest first, if that many calls allow."""
        limit = self.api.calls + calls

        def open_question() -> bool:
            return not self.whole and self.api.calls < limit and self.stretch.keys().isdisjoint(candidates)

        while candidates and open_question() and (page := next(self.pages, None)):
            listed = self.commits.history(self.tip, page)
            if listed is None:
                self.pages = iter(())
            else:
                self._extend(commit.sha for commit in listed)
                self.whole = len(listed) < PAGE and not (listed and listed[-1].parents)
        for sha in candidates:
            if self.beyond.get(sha) or not open_question():
                return
            compared = self.commits.compare(sha, self.tip)
            self.beyond[sha] = compared.ahead_by if compared and compared.status == "ahead" else None
            if self.beyond[sha]:
                return

    def _extend(self, shas: Iterable[str]) -> None:
        for sha in shas:
            self.stretch.setdefault(sha, len(self.stretch))
