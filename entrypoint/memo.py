"""What a comment remembers from run to run, and what the accept label makes of it. Pure."""

import re
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import TypeAdapter

from entrypoint.event import Event
from entrypoint.extent import Extent
from entrypoint.payloads import Pull
from evalkit.gate.decision import Verdict

LABEL = "evalkit-accept"
LIMIT = 30_000  # characters of a comment that the memo may take


@dataclass(frozen=True, kw_only=True)
class Memo:
    format: Literal[1] = 1
    commit: str  # the pull request's head
    tested: str = ""  # the commit that ran, usually its test merge
    run_id: int = 0
    verdict: Verdict | Literal["skipped"]
    reported: dict[str, Extent] = field(default_factory=dict)  # the findings that block, by key
    accepted: dict[str, Extent] = field(default_factory=dict)  # by the label
    labelled: bool = False  # the label was on already when this was written
    unseen: bool = False  # it was added during this run, so its own run, which comes next, must not accept `reported`
    firm: bool = False  # something blocks that no label lifts: missing evidence, or a `must_pass` case
    reviewed: bool = False  # written by a maintainer's run of a fork's commit


def encode(memo: Memo) -> str:
    """One hidden line. Packed, since keys hold case ids, which may be any text."""
    packed = b64encode(zlib.compress(TypeAdapter(Memo).dump_json(memo))).decode()
    if len(packed) > LIMIT:  # forgetting a key can only keep the check red
        reported, accepted = (dict([*found.items()][1::2]) for found in (memo.reported, memo.accepted))
        return encode(replace(memo, reported=reported, accepted=accepted, firm=True))
    return f"<!-- {packed} -->"


def decode(body: str) -> Memo | None:
    """Reads only the line after the marker, which nothing from a case or an agent precedes."""
    match = re.match(r"[^\n]*\n<!-- ([\w+/=]+) -->", body)
    try:
        return TypeAdapter(Memo).validate_json(zlib.decompress(b64decode(match[1]))) if match else None
    except (ValueError, zlib.error):
        return None


def labelled(pull: Pull) -> bool:
    return any(label.name.lower() == LABEL for label in pull.labels)


def accepted_findings(pull: Pull, memo: Memo | None, just_added: bool) -> dict[str, Extent]:
    """The label accepts what had been reported when it was added. Left on, it accepts nothing more."""
    if memo is None or not labelled(pull):
        return {}
    return memo.accepted | (memo.reported if _follows_report(memo, just_added) else {})


def accepted_keys(pull: Pull, memo: Memo, just_added: bool) -> frozenset[str]:
    """For the commit that the comment is about, where a finding may have outgrown its acceptance."""
    blocking = () if _follows_report(memo, just_added) else memo.reported
    return frozenset(accepted_findings(pull, memo, just_added)).difference(blocking)


def _follows_report(memo: Memo, just_added: bool) -> bool:
    return not memo.labelled or (just_added and not memo.unseen)


def adds_label(event: Event) -> bool:
    """A re-run repeats the event, not the maintainer's decision."""
    return event.action == "labeled" and (event.label or "").lower() == LABEL and event.attempt == 1


def standing_verdict(event: Event, pull: Pull, memo: Memo | None, has_secrets: bool) -> Verdict | None:
    """The comment's verdict, where running again would only cost money or could only say less."""
    if memo is None or memo.verdict == "skipped" or memo.commit != pull.head.sha:
        return None
    if memo.reviewed and not has_secrets:
        if memo.accepted and not labelled(pull):
            return "regression"
        lifted = memo.reported and accepted_keys(pull, memo, adds_label(event)) >= set(memo.reported)
        return "pass" if lifted and not memo.firm else memo.verdict
    other_label = event.action in ("labeled", "unlabeled") and (event.label or "").lower() != LABEL
    unchanged = memo.tested == event.sha and memo.labelled == labelled(pull) and event.attempt == 1
    return memo.verdict if other_label and unchanged and not memo.unseen and memo.verdict != "incomplete" else None
