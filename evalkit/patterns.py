"""Tells which lines are patterns as in a .gitignore."""

import re


def is_pattern(line: str) -> bool:
    """Git skips a line such as `!` or `docs\\`, where pathspec raises."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
