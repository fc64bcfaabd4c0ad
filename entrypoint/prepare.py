"""Gathers what GitHub knows about a change, and either settles it with no run or says what to run."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from entrypoint.api import GitHubTrouble
from entrypoint.checkout import Checkout
from entrypoint.extent import outgrown
from entrypoint.job import Job
from entrypoint.lookup import Found, LookupFailed, failure, find_baseline
from entrypoint.memo import LABEL, Memo, accepted_findings, adds_label, labelled, standing_verdict
from entrypoint.nightly import range_note
from entrypoint.outcome import Outcome
from entrypoint.pulls import acceptances, merged_pulls, queued_pulls
from entrypoint.route import Route, lacks_secrets
from entrypoint.watch import idle_patterns, through_links, touches
from evalkit.cases.case import Suite
from evalkit.pipeline.options import Options
from evalkit.skills.changed import cases_of_changed_skills


@dataclass
class Preparation:
    """Each fact is fetched when it is first needed, so a skipped pull request looks no baseline up."""

    job: Job
    suite: Suite
    route: Route
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def settled(self) -> Outcome | None:
        """The outcome, if there is nothing to run."""
        return self._repeated() or self._skipped()

    def options(self) -> Options:
        inputs, event, found = self.job.inputs, self.job.event, self.found
        first = not found and not self.gaps and self.route.unmerged and self._adds_config()
        if self.route.unmerged and not (found or first or self.gaps):
            self.gaps.append(
                f"`{self.route.branch}` has no baseline to compare with: none was recorded, or its artifact has "
                "expired. Record one by starting this workflow by hand on that branch, or commit the file that "
                "`evalkit run --save-baseline baselines/baseline.json` writes. Then re-run this job."
            )
        if self.route.nightly and found:
            self.notes += filter(None, [range_note(found.baseline, event.sha)])
        by_label = {}
        if event.pull and labelled(event.pull):
            by_label = accepted_findings(event.pull, self.memo, adds_label(event))
        accepted = self._inherited().union(by_label)
        bounded = {key: extent for key, extent in by_label.items() if key not in inputs.accept}
        out = inputs.out.absolute()
        return Options(
            out=out,
            set_name=self.route.set_name,
            also=self._skill_cases(),
            k=inputs.k,
            model=inputs.model,
            shard=inputs.shard,
            merge=self._shards(inputs.merge) if inputs.merge else (),
            batch=inputs.batch,
            baseline=found.baseline if found else None,
            baseline_source=found.source if found else None,
            save_baseline=out / "baseline.json" if self.route.carries and not self.gaps else None,
            first_measurement=first,
            accept="all" if inputs.accept == "all" else inputs.accept | accepted,
            outgrown=partial(outgrown, bounded, self.suite.config.gate) if bounded else None,
            commit=event.pull.head.sha if event.pull else event.sha,
            run_url=event.run_url,
            notes=tuple(self.notes),
            gaps=tuple(self.gaps),
        )

    @cached_property
    def base(self) -> str:
        """The newest commit whose baseline may count."""
        event = self.job.event
        if event.pull:
            return self.job.commits.tested_base(event.pull, self.job.inputs.commit or event.sha)
        return event.group.base_sha if event.group else event.sha

    @cached_property
    def found(self) -> Found | None:
        job = self.job
        try:
            return find_baseline(job.commits, job.event, self.route.branch, self.base, job.slug, job.folder)
        except LookupFailed as failed:
            self.gaps.append(str(failed))
            return None

    @cached_property
    def changed(self) -> list[Path] | None:
        """None if it is not known."""
        event, commits, names = self.job.event, self.job.commits, None
        if event.pull:
            names = commits.changed(self.base, self.job.inputs.commit or event.sha, event.pull)
        elif event.group:
            names = commits.queued_changes(self.route.branch, self.base, event.sha)
        # Not from the push's own `before`: the run for that commit may have been replaced before it started.
        # And a re-run, which finds its own baseline, must not turn its red into a skip.
        elif self.found and self.found.commit and self.found.commit != event.sha:
            names = commits.changed(self.found.commit, event.sha)
        return None if names is None else [self.job.checkout.root / name for name in names]

    @cached_property
    def memo(self) -> Memo | None:
        try:
            return self.job.comment.memo if self.job.comment else None
        except GitHubTrouble as trouble:
            if self.job.event.pull and labelled(self.job.event.pull):
                self._acceptances_unread(trouble)
            return None

    def _repeated(self) -> Outcome | None:
        event, pull = self.job.event, self.job.event.pull
        no_secrets = pull is not None and lacks_secrets(pull) and not self.job.inputs.commit
        if not pull or not (event.label or no_secrets):
            return None
        if not self.memo or not (verdict := standing_verdict(event, pull, self.memo, has_secrets=not no_secrets)):
            return None
        sentence = f"`{pull.head.sha[:7]}` has been run already, and its report is in the pull request's comment."
        if verdict != self.memo.verdict:
            sentence += f" The label `{LABEL}` " + ("accepts that." if verdict == "pass" else "has been removed.")
        return Outcome(verdict=verdict, sentence=sentence, repeated=True)

    def _skipped(self) -> Outcome | None:
        job, suite = self.job, self.suite
        if not self.route.may_skip or self.changed is None:
            return None
        changed = through_links(self.changed, job.checkout.links())
        if job.event.workflow and job.checkout.root / job.event.workflow in changed:  # it may set the model, or `setup`
            return None
        if touches(suite, changed) or cases_of_changed_skills(suite, changed):
            return None
        if job.inputs.model and not (self.found and self.found.baseline.model == job.inputs.model):
            return None
        since = " since the baseline" if self.route.carries else ""
        tracked = Checkout(suite.root).paths("ls-files")
        idle = idle_patterns(suite.config.watch or [], tracked) if tracked else []
        return Outcome(
            verdict="skipped",
            sentence=f"Nothing under `watch` changed{since}, nor a case, a fixture or the config, so no agent was run.",
            hints=tuple(f"`{pattern}` in `watch` matches no file." for pattern in idle[:5]),
        )

    def _skill_cases(self) -> frozenset[str]:
        if self.route.kind == "full":
            return frozenset()
        checkout, changed = self.job.checkout, self.changed
        if changed is None:  # any skill may have
            changed = [checkout.root / path for path in checkout.paths("ls-files", "*SKILL.md") or []]
        return cases_of_changed_skills(self.suite, changed)

    def _adds_config(self) -> bool:
        config = self.suite.config_file
        if self.changed is not None and not {config, config.resolve()} & set(self.changed):
            return False
        return self.job.commits.read(self.job.checkout.relative(config), self.base) is None

    def _inherited(self) -> frozenset[str]:
        """What was accepted in the pull requests that are in this commit and not yet in the baseline."""
        job, event = self.job, self.job.event
        if not self.found or not (self.route.carries or event.group):
            return frozenset()
        try:
            ahead = job.commits.between(self.found.commit, self.base) if self.found.commit else []
            if event.group:
                pulls = queued_pulls(job.api, event.group.head_ref or event.ref, ahead)
            else:
                pushed = [job.commits.local(event.sha)] if self.route.kind == "push" else []
                pulls = merged_pulls(job.api, self.route.branch, pushed + ahead[len(pushed) :])
            accepted = acceptances(job.posts, pulls)
        except GitHubTrouble as trouble:
            self._acceptances_unread(trouble)
            return frozenset()
        self.notes += [f"Adopts what `{LABEL}` accepted in pull request {number}." for number in accepted]
        return frozenset().union(*accepted.values())

    def _acceptances_unread(self, trouble: GitHubTrouble) -> None:
        if trouble.refused:
            self.notes.append(f"The label `{LABEL}` could not be read. Give the job `pull-requests: read`.")
        else:  # going on would report an accepted change as a regression
            self.gaps.append(failure("Accepted changes could not be looked up", trouble))

    def _shards(self, folder: Path) -> tuple[Path, ...]:
        shards = tuple(sorted(file.parent for file in folder.absolute().rglob("run.json")))
        if not shards:
            self.gaps.append(f"`{folder}` holds no shard. Download the shards' artifacts there before this step.")
        return shards
