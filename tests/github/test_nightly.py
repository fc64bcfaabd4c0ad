"""The tracking issue and the webhook, beyond what the month shows."""

from tests.github.repository import prompt


def test_the_accept_input_closes_an_open_regression_and_its_issue(repo, hub):
    repo.commit(prompt("refunds"))
    hub.fail("POST .*/issues$", 502, times=1, stored=True)
    assert repo.on("schedule").verdict == "regression"
    assert repo.on("workflow_dispatch", accept="true").verdict == "pass"
    assert [issue["state"] for issue in hub.issues] == ["closed"]
    repo.commit(prompt("refunds", "returns"))
    step = repo.on("schedule", webhook=f"{hub.url}/webhook/secret-path")
    assert (step.report["regressed"], [issue["state"] for issue in hub.issues]) == (["returns"], ["open"])


def test_a_night_that_tries_another_model_leaves_baseline_and_issue_alone(repo, hub):
    step = repo.on("schedule", model="small")
    assert (step.verdict, step.outputs["baseline-path"], hub.issues) == ("regression", "", [])


def test_a_night_with_a_broken_config_tells_the_webhook_and_a_broken_webhook_is_a_warning(repo, hub):
    repo.commit({"evalkit.yaml": "agent: ["})
    repo.on("schedule", webhook=f"{hub.url}/webhook/secret-path", name="<!channel> @everyone")
    [text] = [sent["text"] for sent in hub.webhooks]
    assert "incomplete" in text
    assert "<" not in text
    assert "@everyone" not in text
    step = repo.on("schedule", webhook=f"{hub.url}/webhook/revoked-path")
    assert step.commands[-1].startswith("::warning title=evalkit::The webhook was not told (status 404)")
    assert "revoked-path" not in step.log
