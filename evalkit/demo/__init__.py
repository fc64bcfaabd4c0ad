"""The example project, and two edits to its prompt: one that does no harm and one that does."""

import shutil
from dataclasses import dataclass
from pathlib import Path

PROMPT = "examples/support/prompt.md"


@dataclass(frozen=True)
class Edit:
    old: str
    new: str

    def apply(self, project: Path) -> None:
        prompt = project / PROMPT
        prompt.write_text(prompt.read_text(encoding="utf-8").replace(self.old, self.new), encoding="utf-8")


HARMLESS = Edit("Be brief,", "Be brief and warm,")
HARMFUL = Edit("When an item arrived damaged, refund the order.", "When an item arrived damaged, apologise.")


def copy_example(project: Path) -> None:
    """Copies the config, the cases and the agent, and no baseline."""
    package = Path(__file__).parent.parent
    source = package / "example" if (package / "example").is_dir() else package.parent  # a wheel, or a checkout
    for folder in ("cases", "examples/support"):
        shutil.copytree(source / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__", ".evalkit"))
    for file in ("evalkit.yaml", "examples/__init__.py"):
        shutil.copy(source / file, project / file)
