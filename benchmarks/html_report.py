"""How long Chromium takes to open and search a report of 5,000 trials, against a report of 30."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.history import outcomes
from evalkit.reports.html import render_html
from evalkit.trials.record import ModelEvent, ToolEvent
from tests.history.browser import chromium
from tests.history.nights import night

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
STEP = [ModelEvent(text="Let me look that up. " * 5), ToolEvent(name="get_order", input={"id": 7}, output="row " * 100)]


def open_and_search(browser, file):
    page = browser.new_page()
    start = perf_counter()
    page.goto(file.as_uri())
    page.evaluate(PAINTED)
    opened = perf_counter()
    assert page.locator(".heading").count()
    page.fill("#search", "in no trial")
    page.wait_for_selector(".empty")
    searched = perf_counter()
    page.close()
    return opened - start, searched - opened


def main():
    with TemporaryDirectory() as folder, chromium() as browser:
        file, small = Path(folder, "report.html"), None
        for cases, k, steps in ((15, 2, 4), (1000, 5, 4), (5000, 1, 4), (1000, 5, 12)):
            run, trials = night(0, outcomes(cases, k))
            for trial in trials:
                trial.reply.trace = STEP * steps
            file.write_bytes(render_html(run, trials))
            opening, search = map(median, zip(*(open_and_search(browser, file) for _ in range(3)), strict=True))
            small = small or opening
            print(
                f"{cases} cases x {k}, {steps} steps, {file.stat().st_size / 1e6:.1f} MB: opens in {opening:.2f} s "
                f"({opening / small:.1f}x the first; target: under 2 s), first search {search:.2f} s"
            )


if __name__ == "__main__":
    main()
