"""Keeps text from cases and agents inert in Markdown, XML, logs and shell commands."""

import re
import shlex

# Control characters but the newline, those that reorder text, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A runner obeys `##[` anywhere and `::` at a line's start, and its matching may skip invisible characters.
_COMMAND = re.compile(r"#[^\n -~]*+#[^\n -~]*+(?=\[)|^[^\n!-~]*+:[^\n -~]*+(?=:)", re.MULTILINE)
# GitHub finds mentions, references, links, commits, emoji and math after parsing, so only a code span stops them.
_LIVE = re.compile(
    r"(?<!(?-i:pass))@|@(?!(?:\d+|k)[.,;)]*+(?!\S))"  # any @ but those of pass@1 and pass@k
    r"|`|#\d|gh-\d|://|www\.|(?<![a-z\d])[a-f\d]{7,40}(?![a-z\d])|:[\w+-]+:|\$(?!\d)",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"[\\*~\[\]]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"\d+(?=[.)](?: |$))|(?=[-=#]|\+(?: |$))")
_BACKTICKS = re.compile("`+")


def log_text(text: str) -> str:
    """With no workflow command, and no control character but the newline."""
    if not text.isprintable():
        text = _UNPRINTABLE.sub(" ", _COLOUR.sub("", text))
    return _COMMAND.sub(r"\g<0> ", text) if "[" in text or ":" in text else text


def one_line(text: str, limit: int | None = None) -> str:
    """As `log_text`, on one line of at most `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return " ".join(log_text(text.replace("\n", " ")).split())


def markdown_code(text: str, *, in_table: bool = True) -> str:
    """A code span. Outside a table, `in_table=False` saves showing a backslash before each pipe."""
    text, fence = one_line(text) or " ", "`"
    if "`" in text:
        text = _BACKTICKS.sub(lambda run: run[0][:8], f" {text} ")  # parsers give up on very long fences
        fence *= max(map(len, _BACKTICKS.findall(text))) + 1
    return fence + (text.replace("|", r"\|") if in_table else text) + fence


def markdown_text(text: str, *, in_table: bool = True) -> str:
    """One line that shows as written. A word that GitHub would link becomes code."""
    text = one_line(text)
    escaped = " ".join(_word(word, in_table) for word in text.split(" ")) if _LIVE.search(text) else _plain(text)
    start = _BLOCK_START.match(escaped)
    return f"{start[0]}\\{escaped[start.end() :]}" if start else escaped


def _word(word: str, in_table: bool) -> str:
    if not _LIVE.search(word):
        return _plain(word)
    core = word.rstrip(".,;)\"'")
    return markdown_code(core, in_table=in_table) + word[len(core) :]


def _plain(text: str) -> str:
    return _entities(_MARKUP.sub(r"\\\g<0>", text)).replace("|", r"\|")


def _entities(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def xml_text(text: str) -> str:
    """For an element's content or a double-quoted attribute."""
    return _entities(log_text(text)).replace('"', "&quot;").replace("\n", "&#10;")


def shell_word(text: str) -> str:
    """One argument that a shell reads back exactly, even after `log_text`."""
    if text.isprintable() and not _COMMAND.search(f"'{text}"):
        return shlex.quote(text)
    data = text.encode(errors="replace")
    return "$'" + "".join(chr(byte) if byte < 128 and chr(byte).isalnum() else f"\\{byte:03o}" for byte in data) + "'"
