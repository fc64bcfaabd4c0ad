"""Applies a case's free checks to a stored trial, in a workspace rebuilt from its diff."""

import os
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import cast

from evalkit.cases.case import Case
from evalkit.trials import process
from evalkit.trials.agents.base import Trouble
from evalkit.trials.checks.base import Check, Evidence, LiveWorkspace
from evalkit.trials.environment import inherited
from evalkit.trials.grading import result_of
from evalkit.trials.record import CheckResult, Trial, as_text
from evalkit.trials.redaction import MASK, Redactor
from evalkit.trials.workspace.pool import Workspaces


@dataclass(frozen=True)
class Replay:
    workspaces: Workspaces
    redactor: Redactor

    async def check(self, case: Case, trial: Trial, *, edited: bool) -> None:
        """Where the stored trial cannot answer a check, an unedited case keeps its result. Any other gets an error."""
        stored = {result.label: result for result in trial.checks}
        can_keep = not edited and len(stored) == len(trial.checks)
        doubts = [_doubt(check, trial) for check in case.checks]
        no_files = cast(LiveWorkspace, None)  # only checks that need the workspace read it
        evidence = Evidence(
            case=case, reply=trial.reply, seconds=trial.seconds, diff=trial.diff, changed=[], workspace=no_files
        )
        trial.checks = []
        async with AsyncExitStack() as stack:
            unbuilt = None
            if any(check.needs == "workspace" and not doubt for check, doubt in zip(case.checks, doubts, strict=True)):
                try:
                    evidence = await self._rebuilt(evidence, stack)
                except (Trouble, OSError) as trouble:
                    unbuilt = f"the workspace could not be rebuilt: {trouble}"
            for check, doubt in zip(case.checks, doubts, strict=True):
                if not (doubt := doubt or (unbuilt if check.needs == "workspace" else None)):
                    result = await result_of(check, evidence)
                elif can_keep and (kept := stored.get(self.redactor.text(check.label))):
                    result = kept
                else:
                    result = CheckResult(type=check.type, label=check.label, outcome="error", critical=check.critical)
                    result.message = f"cannot be regraded, since {doubt}"
                trial.checks.append(result)
        trial.settle()

    async def _rebuilt(self, evidence: Evidence, stack: AsyncExitStack) -> Evidence:
        workspace = await stack.enter_async_context(self.workspaces.fresh(evidence.case))
        if evidence.diff:
            # Outside any repository, and with no settings, git writes the bytes as they are.
            env = {**inherited(), "GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
            apply = ["git", "apply", "--whitespace=nowarn"]
            done = await process.run(apply, cwd=workspace.path, env=env, stdin=evidence.diff.encode())
            if done.code:
                raise Trouble(f"the stored diff does not apply ({done.stderr.strip()})")
        changed, diff = await self.workspaces.changes(workspace)
        if diff != evidence.diff:  # a diff holds the hash of each file that it changes
            raise Trouble("its files differ from those that the agent left")
        return replace(evidence, changed=changed, workspace=workspace)


def _doubt(check: Check, trial: Trial) -> str | None:
    """Why the stored trial may give this check another answer than the live one would have."""
    if trial.beyond_diff == "." and check.needs in ("diff", "workspace", "judge"):
        return "no diff was stored"
    if trial.beyond_diff and check.needs == "workspace":
        return f"the agent changed `{trial.beyond_diff}`, which a diff does not hold"
    reply = trial.reply
    said, calls = [reply.output, reply.earlier_outputs], [call.input for call in reply.tool_calls]
    reads = {"reply": said, "tools": calls, "diff": trial.diff, "workspace": trial.diff, "judge": ""}[check.needs]
    if check.type == "python":
        reads = [said, calls, trial.diff]
    if not check.type.startswith("max_") and MASK in as_text(reads):
        return "a secret was redacted from what it reads"
    return None
