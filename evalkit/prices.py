"""What a model call costs. An unknown price is None, never 0."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from evalkit.cases.case import Case, Suite
from evalkit.config import Price
from evalkit.problems import Problem
from evalkit.trials.record import Trial

if TYPE_CHECKING:
    from genai_prices import Usage

    from evalkit.gate.plan import Plan

# Anthropic counts cached tokens apart from the input; OpenAI counts them within it.
COUNTS = (
    *("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"),
    *("prompt_tokens", "completion_tokens"),
)
DATE = r"[-@]\d{4}-?\d\d-?\d\d$"
# Claude ids with no date are pinned from the 4.6 generation on.
FLOATING = r"(.*-latest|default|best|(haiku|sonnet|opus|fable)\w*|claude-\w+-4-[0-5])(\[\w+\])?"
US_ONLY_SURCHARGE = 1.1
# For the ids whose provider genai-prices does not guess.
PROVIDER_MARKS = {"anthropic.": "aws", "/": "litellm", "text-embedding": "openai", "ft:": "openai"}


def tokens(usage: Mapping[str, Any]) -> int:
    """All that a call read and wrote, cached or not."""
    parts = (usage, *_side_calls(usage))
    return sum(count for part in parts for name in COUNTS if isinstance(count := part.get(name), int))


def _side_calls(usage: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What Anthropic bills on top of a call's own counts."""
    listed = usage.get("iterations")
    parts = (part for part in listed if isinstance(part, dict)) if isinstance(listed, list) else ()
    return [part for part in parts if part.get("type") in ("compaction", "advisor_message")]


def cost(model: str, usage: Mapping[str, Any], overrides: Mapping[str, Price], *, batch: bool = False) -> float | None:
    """The dollars for one call. `usage` is as Anthropic or OpenAI spells it; never a sum, since prices have tiers."""
    sides = ({"inference_geo": usage.get("inference_geo")} | part for part in _side_calls(usage))
    costs = [_cost(model, usage, overrides, batch)]
    costs += [_cost(str(part.get("model") or model), part, overrides, batch) for part in sides]
    return None if None in costs else sum(filter(None, costs), 0.0)


def _cost(model: str, usage: Mapping[str, Any], overrides: Mapping[str, Price], batch: bool) -> float | None:
    from genai_prices import calc_price

    context = {name: value for name in ("speed", "service_tier") if isinstance(value := usage.get(name), str)}
    try:
        counted = _counted(model, usage)
        if price := overrides.get(model) or overrides.get(re.sub(DATE, "", model)):
            return _at(price, counted) * (0.5 if batch else 1)
        provider = next((name for mark, name in PROVIDER_MARKS.items() if mark in model), None)
        listed = calc_price(
            counted, model, provider_id=provider, price_context={"processing": "batch"} if batch else context
        )
    except (LookupError, ValueError):
        return None
    return float(listed.total_price) * (US_ONLY_SURCHARGE if usage.get("inference_geo") == "us" else 1)


def _counted(model: str, usage: Mapping[str, Any]) -> "Usage":
    from genai_prices.data_snapshot import get_snapshot

    provider, flavor = "anthropic", "default"
    if "prompt_tokens" in usage:
        provider, flavor = "openai", "chat" if "completion_tokens" in usage else "embeddings"
    elif "input_tokens_details" in usage:
        provider, flavor = "openai", "responses"
    reader = get_snapshot().find_provider(None, provider, None)
    return reader.extract_usage({"model": model, "usage": usage}, api_flavor=flavor)[1]


def _at(price: Price, usage: "Usage") -> float:
    fresh, read, written, output = (
        float(usage.reported_value(f"{kind}_tokens")) for kind in ("input", "cache_read", "cache_write", "output")
    )
    return (
        (fresh - read - written) * price.input
        + read * (price.input if price.cache_read is None else price.cache_read)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + output * price.output
    ) / 1e6


def is_priced(model: str, overrides: Mapping[str, Price]) -> bool:
    served = re.sub(r"\[\w+\]$", "", model)  # Claude Code's mark for a long context
    return served in overrides or cost(served, {"input_tokens": 1, "output_tokens": 1}, overrides) is not None


def how_to_price(model: str) -> str:
    return f"Give its dollars per million tokens in the config: `prices: {{{model}: {{input: 3, output: 15}}}}`."


def cap_problems(suite: Suite, model: str | None) -> list[Problem]:
    """Refuses a cap in dollars on a model that evalkit would have to price, and cannot."""
    config = suite.config
    run_capped = any(budget.usd for budget in config.budget.values())
    capped = []
    if config.agent.measured and (run_capped or any(map(_has_cap, suite.cases))):
        capped.append(model)
    if run_capped and any(check.needs == "judge" for case in suite.cases for check in case.checks):
        capped += [config.judge.model, config.judge.escalate_to]
    return [
        Problem(f"A cap in dollars cannot be kept: `{name}` has no known price.", how_to_price(name), suite.config_file)
        for name in dict.fromkeys(capped)
        if name and not is_priced(name, config.prices)
    ]


def _has_cap(case: Case) -> bool:
    return bool(case.budget and case.budget.usd) or any(check.type == "max_usd" for check in case.checks)


def model_notes(plan: "Plan", trials: Sequence[Trial]) -> list[str]:
    """What the report's reader should know about the configured model."""
    return alias_notes(plan.model, {trial.reply.model or "" for trial in trials}) if plan.model else []


def alias_notes(asked_for: str, served: set[str]) -> list[str]:
    snapshots = sorted(name for name in served if name != asked_for and re.sub(DATE, "", name) == asked_for)
    if not (snapshots or re.fullmatch(FLOATING, asked_for)):
        return []
    pinned = f"`{snapshots[-1]}`" if snapshots else "an exact model id"
    return [f"`{asked_for}` is an alias, so the model behind it can change with no commit. Pin {pinned}."]
