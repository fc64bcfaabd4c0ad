"""How numbers are written, the same way in every report."""

from datetime import datetime
from math import floor, log10

UNKNOWN = "–"
_MARKS = str.maketrans("10E", "✓✗!")


def percent(rate: float | None) -> str:
    """Never rounds up to 100% or down to 0%."""
    if rate is None:
        return UNKNOWN
    if 0.99 < rate < 1 or 0 < rate < 0.01:
        return f"{min(max(rate, 0.001), 0.999):.1%}"
    return f"{rate:.0%}"


def dollars(usd: float | None) -> str:
    """Cents, or two significant digits where cents would say too little."""
    return UNKNOWN if usd is None else f"${usd:,.{dollar_places(usd)}f}"


def dollar_places(usd: float) -> int:
    return min(max(2, 1 - floor(log10(usd))), 8) if 0 < usd < 1 else 2


def steps(mean: float | None) -> str:
    return UNKNOWN if mean is None else f"{mean:,.1f}"


def signed(value: float, places: int) -> str:
    """A change. One that rounds to nothing has no sign."""
    size = f"{abs(value):,.{places}f}"
    return size if round(value, places) == 0 else ("+" if value > 0 else "−") + size


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def marks(outcomes: str, most: int = 20) -> str:
    """Trials as ticks and crosses, or as a count when there are too many to read."""
    if len(outcomes) > most:
        return f"{outcomes.count('1')}/{len(outcomes)} ✓"
    return outcomes.translate(_MARKS)


def days_between(earlier: str, later: str) -> int | None:
    """Whole days between two ISO 8601 times in UTC, or None if one is not a time."""
    try:
        start, end = (datetime.fromisoformat(time).replace(tzinfo=None) for time in (earlier, later))
    except ValueError:
        return None
    return max((end - start).days, 0)
