"""The action's inputs, checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Literal

from evalkit.problems import InvalidInput, Problem

FLAG = "(?i)true|false", "true or false"
COUNT = "[1-9][0-9]{0,8}", "a whole number above 0"
SHAPES = {
    "k": COUNT,
    "shard": ("[1-9][0-9]{0,3}/[1-9][0-9]{0,3}", "I/N, such as 1/4"),
    "accept": (
        r"(?i:true|false)|(?:(?:(?:case|judge):[^,\n]++|suite|model|steps|cost|judge) *+(?:[,\n][,\s]*+|$))+",
        "true, false, or findings such as `cost, case:late-parcel`",
    ),
    "plan-only": FLAG,
    "batch": FLAG,
    "pull-request": COUNT,
    "commit": ("[0-9a-f]{40}", "the full SHA that you reviewed, since a shorter one can be imitated"),
}


@dataclass(frozen=True, kw_only=True)
class Inputs:
    config: Path = Path("evalkit.yaml")
    out: Path = Path("evalkit-out")
    set_name: str | None = None
    k: int | None = None
    model: str | None = None
    setup: str = ""
    shard: tuple[int, int] | None = None
    merge: Path | None = None
    accept: frozenset[str] | Literal["all"] = frozenset()
    plan_only: bool = False
    batch: bool = False
    webhook: str = field(default="", repr=False)
    pull_request: int | None = None
    commit: str | None = None


def given(environ: Mapping[str, str], name: str) -> str:
    """The runner keeps the hyphens in a container's variables; a composite action's shell cannot."""
    variable = f"INPUT_{name.upper()}"
    return (environ.get(variable) or environ.get(variable.replace("-", "_"), "")).strip()


def suite_slug(name: str) -> str:
    """The `name` input, fit for an artifact's name and a hidden marker. Different names stay different."""
    slug = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)[:100]
    return slug if slug == name else f"{slug}-{sha256(name.encode()).hexdigest()[:6]}"


def read_inputs(environ: Mapping[str, str]) -> Inputs:
    def text(name: str) -> str:
        return given(environ, name)

    problems = [
        Problem(f"The input `{name}` is `{text(name)}`.", f"It must be {wanted}.")
        for name, (shape, wanted) in SHAPES.items()
        if text(name) and not re.fullmatch(shape, text(name))
    ]
    if text("shard") and text("merge"):
        problems.append(Problem("The inputs `shard` and `merge` are both set.", "Merge in a job of its own."))
    if bool(text("pull-request")) != bool(text("commit")):
        problems.append(Problem("The inputs `pull-request` and `commit` go together.", "Set both or neither."))
    if problems:
        raise InvalidInput(*problems)

    index, _, count = text("shard").partition("/")
    if index and int(index) > int(count):
        raise InvalidInput(Problem(f"There is no shard {index} of {count}.", "Number the shards from 1 to N."))
    keys = frozenset(filter(None, re.split(r"\s*[,\n]\s*", text("accept"))))
    accept = text("accept").lower()
    return Inputs(
        config=Path(text("config") or Inputs.config),
        out=Path(text("out") or Inputs.out),
        set_name=text("set") or None,
        k=int(text("k")) if text("k") else None,
        model=text("model") or None,
        setup=text("setup"),
        shard=(int(index), int(count)) if index else None,
        merge=Path(text("merge")) if text("merge") else None,
        accept="all" if accept == "true" else frozenset() if accept == "false" else keys,
        plan_only=text("plan-only").lower() == "true",
        batch=text("batch").lower() == "true",
        webhook=text("webhook"),
        pull_request=int(text("pull-request")) if text("pull-request") else None,
        commit=text("commit") or None,
    )
