"""What a full run of the base branch tells the team: one tracking issue, and a webhook."""

import requests

from entrypoint.comment import LIMIT
from entrypoint.event import Event
from entrypoint.outcome import Outcome
from entrypoint.payloads import Post
from entrypoint.posts import Posts
from evalkit.gate.baseline import Baseline
from evalkit.reports.escaping import one_line

PAGES = 10


def last_good(baseline: Baseline) -> str | None:
    """Pushes run only the smoke cases, so the last commit known to be good is the last full run's that passed."""
    commits = [point.commit for point in reversed(baseline.trend) if point.verdict == "pass"]
    commits += [case.reference.commit for case in baseline.cases.values() if case.open or baseline.open]
    return next(filter(None, commits), baseline.commit)


def range_note(baseline: Baseline, sha: str) -> str | None:
    good = last_good(baseline)
    outside = "so any difference comes from outside it: the model, a service or chance."
    if good == sha:
        return f"Nothing in the repository changed since the last good full run, at `{sha[:7]}`, {outside}"
    commits = f"Commits since the last good full run: `{good[:7]}..{sha[:7]}`." if good else None
    if baseline.commit == sha and not is_open(baseline):
        return f"{commits} Nothing in the repository changed since the last run, which found no regression."
    return commits


def is_open(baseline: Baseline) -> bool:
    return bool(baseline.open) or any(case.open for case in baseline.cases.values())


def track(posts: Posts, event: Event, outcome: Outcome, name: str, before: Baseline | None) -> bool:
    """Opens, updates or closes the suite's issue. True if it closed it."""
    red, good = outcome.verdict == "regression", last_good(before) if before else None

    def look() -> Post | None:
        return posts.first("issues", PAGES, state="all" if red else "open", sort="updated")

    link = (
        f"\n[The commits in question]({event.url}/compare/{good}...{event.sha})"
        if good not in (None, event.sha)
        else ""
    )
    fields = {"body": f"{posts.marker}\n\n{outcome.markdown(name, LIMIT - 1000)}{link * red}"}
    issue = look()
    if issue and (red or issue.state == "open"):
        state = {"state": "open"} if red else {"state": "closed", "state_reason": "completed"}
        posts.api.send("PATCH", f"issues/{issue.number}", fields | state)
        return not red
    if red:
        posts.create("issues", fields | {"title": f"{_title(name)}: the agent has regressed on {event.branch}"}, look)
    return False


def notify(webhook: str, event: Event, outcome: Outcome, name: str, note: str | None) -> str | None:
    """Returns what went wrong, without the address, which is a secret."""
    state = "recovered" if outcome.verdict == "pass" else outcome.verdict
    said = one_line(f"{_title(name)}, {event.repository}: {state}. {outcome.sentence} {note or ''}", 2000)
    # Slack's three escapes stop links and mentions; other services also act on a bare @everyone.
    inert = said.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u200b")
    try:
        sent = requests.post(webhook, json={"text": f"{inert}\n{event.run_url or event.url}"}, timeout=15)
    except requests.RequestException as error:
        return type(error).__name__
    return None if sent.ok else f"status {sent.status_code}"


def _title(name: str) -> str:
    return f"evalkit ({one_line(name, 100)})" if name else "evalkit"
