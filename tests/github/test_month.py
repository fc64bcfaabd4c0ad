"""A month in the life of a repository, each event through the action as a process."""

from tests.github.repository import prompt


def test_a_month(empty, hub):
    repo, webhook = empty, f"{hub.url}/webhook/secret-path"

    # The pull request that installs evalkit is a first measurement, and its merge records the baseline.
    install = repo.open_pull(repo.files(needs=["MODEL_KEY"]))
    step = repo.check(install, "opened")
    assert (step.verdict, step.calls, step.outputs["baseline-path"]) == ("pass", 8, "")
    assert "first measurement" in repo.comments(install)[0]
    repo.merge(install)
    step = repo.on("push")
    assert (step.verdict, step.calls, step.outputs["baseline-name"]) == ("pass", 20, "evalkit-baseline")

    # Nothing watched: no agent call, no comment.
    docs = repo.open_pull({"README.md": "A good agent."})
    step = repo.check(docs, "opened")
    assert (step.verdict, step.calls, repo.comments(docs)) == ("skipped", 0, [])
    assert "Nothing under `watch` changed" in step.summary
    good = repo.merge(docs)
    step = repo.on("push")
    assert (step.verdict, step.calls, step.outputs["baseline-path"]) == ("skipped", 0, "")

    # A quiet night is quiet.
    step = repo.on("schedule", webhook=webhook)
    assert (step.verdict, step.calls, hub.issues, hub.webhooks) == ("pass", 20, [], [])

    # The provider changes something. One issue opens and stays while the nights are red.
    repo.forgotten = {"returns"}
    assert repo.on("schedule", webhook=webhook).verdict == "regression"
    assert "Nothing in the repository changed" in hub.issues[0]["body"]
    assert "Nothing in the repository changed" in hub.webhooks[0]["text"]
    unrelated = repo.open_pull(prompt(more="Be kind."))
    assert repo.check(unrelated).verdict == "pass"
    assert "already failing on main" in repo.comments(unrelated)[0]
    latest = repo.merge(unrelated)
    step = repo.on("schedule", webhook=webhook)
    assert (step.verdict, [issue["state"] for issue in hub.issues]) == ("regression", ["open"])
    assert f"{good[:7]}..{latest[:7]}" in hub.issues[0]["body"]
    assert f"/compare/{good}...{latest}" in hub.issues[0]["body"]
    repo.forgotten = set()
    step = repo.on("schedule", webhook=webhook)
    assert (step.verdict, [issue["state"] for issue in hub.issues]) == ("pass", ["closed"])
    assert "recovered" in hub.webhooks[-1]["text"]
    assert "secret-path" not in step.log + step.summary

    # A regression is caught, and accepted. A second one is red in spite of the label.
    change = repo.open_pull(prompt("invoices"))
    step = repo.check(change, "opened")
    assert (step.verdict, step.report["regressed"]) == ("regression", ["invoices"])
    assert repo.accept(change).verdict == "pass"
    assert "Accepted with the label `evalkit-accept`" in repo.comments(change)[0]
    step = repo.check(repo.update(change, prompt("invoices", "refunds")))
    assert (step.verdict, step.report["regressed"]) == ("regression", ["refunds"])
    assert repo.check(repo.update(change, prompt("invoices"))).verdict == "pass"
    assert len(repo.comments(change)) == 1
    repo.merge(change)
    step = repo.on("push")
    assert (step.verdict, step.baseline["cases"]["invoices"]["reference"]["outcomes"]) == ("pass", "00000")
    assert repo.on("schedule").verdict == "pass"

    # A worse model is blocked, whether the config names it or the agent's code does.
    for files in ({"evalkit.yaml": repo.config(model="small")}, prompt("invoices", more="model=small")):
        bump = repo.open_pull(files)
        step = repo.check(bump, "opened")
        assert (step.verdict, step.report["k"], step.report["regressed"]) == ("regression", 5, ["tracking"])
        assert "Old: `large`" in repo.comments(bump)[0]
        assert "New: `small`" in repo.comments(bump)[0]

    # A fork gets no secrets. A maintainer's run of its commit satisfies the check and supplies no baseline.
    fork = repo.open_pull(prompt("invoices", more="Be quick."), fork=True)
    first = repo.check(fork, "opened")
    assert (first.verdict, first.calls, repo.comments(fork)) == ("incomplete", 0, [])
    assert fork["head"]["sha"] in first.summary
    step = repo.review(fork)
    assert (step.verdict, step.outputs["baseline-path"], len(repo.comments(fork))) == ("pass", "", 1)
    assert [(each["name"], each["head_sha"], each["conclusion"]) for each in hub.checks] == [
        ("evalkit", fork["head"]["sha"], "success")
    ]
    step = repo.rerun(first)
    assert (step.verdict, step.calls) == ("pass", 0)

    # Every artifact expires. Pull requests say how to record a baseline, and work again once there is one.
    for artifact in hub.artifacts:
        artifact["expired"] = True
    late = repo.open_pull(prompt("invoices", more="Be brief."))
    first = repo.check(late, "opened")
    assert (first.verdict, first.calls) == ("incomplete", 0)
    assert "Record one" in repo.comments(late)[0]
    assert repo.on("workflow_dispatch").outputs["baseline-path"] == "evalkit-out/baseline.json"
    assert repo.rerun(first).verdict == "pass"
    assert len(repo.comments(late)) == 1
