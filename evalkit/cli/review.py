"""evalkit review: a person grades what the judge graded, and the answers become labels."""

import sys
from pathlib import Path

import click

from evalkit.cases.load import load_suite
from evalkit.cli.shared import PATH, config_option, out_option
from evalkit.gate.words import counted
from evalkit.history.queries import past_answers
from evalkit.history.review import Item, as_reviewed, review_queue
from evalkit.history.review_screen import judge_said, question, work
from evalkit.history.store import Answer, open_history, record_answer, record_review
from evalkit.judge.labels import append_label, labels_path
from evalkit.reports.escaping import one_line
from evalkit.reports.stored import read_run

PROMPT = "[p]ass or [f]ail, then any note; [m]ore, [s]kip, [q]uit"
VERDICTS = dict.fromkeys(("p", "pass", "y", "yes"), True) | dict.fromkeys(("f", "fail", "n", "no"), False)


@click.command()
@click.argument("folder", type=PATH, required=False)
@config_option
@out_option
@click.option("--labels", type=PATH, help="The labels file to add to. Default: labels.jsonl beside the config.")
@click.option("--again", is_flag=True, help="Ask again about answers that have been reviewed, to correct a verdict.")
def command(folder: Path | None, config: Path, out: Path, labels: Path | None, again: bool) -> None:
    """Grade what the judge graded, to make labels for it.

    Shows every judged failure and ten random passes of the run in FOLDER (default: evalkit-out).
    """
    suite = load_suite(config)
    run, trials = read_run(folder or out)
    labels = labels or labels_path(suite.root)
    queue, changed = review_queue(suite, run, trials)
    if changed:
        click.echo(one_line(f"Left out, as they were edited or removed after this run: {', '.join(changed)}"))
    if not queue:
        click.echo("Nothing to review: this run has no verdict of a judge on a current case outside the holdout.")
        return
    with open_history(suite.root) as db:
        answers = {} if again else past_answers(db)
    total = len({item.key for item in queue if not answers.keys() >= set(item.key)})
    shown: set[tuple[str, ...]] = set()
    try:
        for item in queue:
            unanswered = [i for i, key in item.questions.items() if key not in answers and item.key not in shown]
            if unanswered:
                shown.add(item.key)
                click.secho(f"\n── {len(shown)} of {total}: {one_line(item.case.id)}", bold=True)
                click.echo(work(item))
            for position in unanswered:
                if answer := _ask(item, position):
                    append_label(labels, item.case, item.trial, item.case.checks[position], *answer)
                    record_answer(suite.root, item.questions[position], answer)
                    answers[item.questions[position]] = answer
                    click.echo(judge_said(item.trial.checks[position], answer.passed))
            if answers.keys() >= set(item.key):
                record_review(suite.root, run, trials, as_reviewed(item, answers))
    except (click.Abort, KeyboardInterrupt):
        click.echo()
    click.echo(_tally(queue, answers, labels))


def _ask(item: Item, position: int) -> Answer | None:
    click.echo(question(item.case.checks[position]))
    while True:
        typed = one_line(click.prompt(PROMPT))
        if not sys.stdin.isatty():
            click.echo()
        word, _, note = typed.partition(" ")
        match word.lower():
            case verdict if verdict in VERDICTS:
                return Answer(VERDICTS[verdict], note)
            case "m" | "more":
                click.echo(work(item, whole=True) + "\n" + question(item.case.checks[position]))
            case "s" | "skip":
                return None
            case "q" | "quit":
                raise click.Abort


def _tally(queue: list[Item], answers: dict[str, Answer], labels: Path) -> str:
    judged = {key: item.trial.checks[i].outcome == "pass" for item in queue for i, key in item.questions.items()}
    agreed = [answers[key].passed == passed for key, passed in judged.items() if key in answers]
    text = f"\nReviewed {len(agreed)} of {counted(len(judged), 'verdict')}."
    if len(agreed) < len(judged):
        text += " Run `evalkit review` again for the rest."
    if agreed:
        text += f" You agreed with the judge on {sum(agreed)}.\n`evalkit judge calibrate` reads them from {labels}."
    return text
