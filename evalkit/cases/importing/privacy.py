"""Takes emails, phone numbers and keys out of production text."""

import re
from typing import Any

# Each pattern starts only at the edge of a word, so that a long word costs no more than its length.
# In text that is itself JSON, a written `\n` is such an edge.
_KEY = re.compile(
    r"""-----BEGIN[ A-Z]{0,30}PRIVATE\ KEY-----[\s\S]*?(?:-----END[ A-Z]{0,30}-----|\Z)
    | (?: (?<![\w-]) | (?<=\\[nrt]) )(?:
        (?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|whsec_|gsk_|xai-|AIza)[\w-]{12,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}
      | eyJ[\w-]{6,}+\.[\w-]++\.[\w-]*
      | (?=[\w-]*\d)(?=[\w-]*[a-z])(?=[\w-]*[A-Z])[\w-]{32,}
      | [0-9a-f]{32,}
      | (?<![/+.])(?=[\w/+]{0,39}\d)(?=[\w/+]{0,39}[A-Z]{2})[A-Za-z0-9/+]{40}(?![\w/+-])  # AWS's secret key
    )""",
    re.VERBOSE | re.ASCII,
)
_LABELLED_KEY = re.compile(
    r"""( (?:key|token|secret|password|passwd|pwd) \\?["']? \ ?[:=]\ {0,2} \\?["']?
        | (?:api[ _-]?key|token|secret|password)\ is\ (?=[^\s\d]{0,40}\d)
        | \b(?:bearer|basic)\ (?=[a-z]{0,40}[\d=._]|[a-z]{24})(?=\S{12})
        | ://[^\s/:@]{0,100}:(?=[^\s/@]{1,200}@)
    ) (?!\[key])[^\s"'\\,;&]{6,}""",
    re.VERBOSE | re.IGNORECASE,
)
_EMAIL = re.compile(r"(?<![\w.%+-])[\w.%+-]+(?:'[\w.%+-]+)?(?:@|%40)[\w-]++(?:\.[\w-]++)+")
_DATE_OR_DIGITS = re.compile(
    r"""(?P<date> \b\d{4}-\d\d-\d\d\b | \b\d\d?[./]\d\d?[./]\d{4}\b )
    | (?<![\w/-]) (?: \+\d[\d ()]{0,9} | 0\d{2,4} | \d{3}(?=/\d{3}-) ) \ ?/\ ? \d (?:[ -]?\d){4,}+  # 030/1234567
    | (?: (?<![A-Za-z0-9_])(?<![A-Za-z0-9]-) | (?<=\\[nrt]) | (?<!\d)(?=\d{3}-\d{3}-\d{4}\b) )
      \+?\(?\d (?:[ \xa0().\u2010-\u2013-]{0,3}\d){6,}+""",
    re.VERBOSE,
)


def _phone(found: re.Match[str]) -> str:
    text = found[0]
    short_forms = text.startswith("+") or re.fullmatch(r"\d{3}-\d{4}", text)
    is_phone = not found["date"] and (short_forms or sum(map(str.isdigit, text)) >= 9)
    return "[phone]" if is_phone else text


def redacted(value: Any) -> Any:
    match value:
        case str():
            text = value.encode(errors="replace").decode()  # half a surrogate pair could not be saved
            text = _LABELLED_KEY.sub(r"\1[key]", _KEY.sub("[key]", text))
            return _DATE_OR_DIGITS.sub(_phone, _EMAIL.sub("[email]", text))
        case list():
            return [redacted(item) for item in value]
        case dict():
            return {key: redacted(item) for key, item in value.items()}
    return value
