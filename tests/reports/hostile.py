"""Text that tries to leave its place, and readers that would notice."""

import re
from html.parser import HTMLParser

import cmarkgfm
from hypothesis import strategies as st

PIECES = [
    *"`|\\*_~[]()<>&#@:$!-+=.'\" \n\r\t\x00\x1b\x85\u2028\u200b\u202e\ud800\uffffé日a1",
    *("```", "`" * 90, "\n\n", "\n```\n", "    ", "1. ", "---", "[x](y)", "![x](y)", "[^1]", "&#64;bob", "&lt;"),
    *("@octocat", "@acme/team", "pass@1", "#12", "GH-12", "acme/shop#12", "deadbeef1", ":tada:", "$x$", "$1"),
    *("https://example.com/a", "www.example.com", "a@example.com", "<img src=x>", "</details>", "</sub>", "<!--"),
    *("##[error]x", "##", "#\u200b#[", "::error::x", "\n::add-mask::x", "]]>", "\x1b[31m", "[!NOTE]", "[ ] "),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join)

# What GitHub turns into a mention, a reference, an emoji or math once the Markdown is parsed.
LIVE = re.compile(r"(?<!\w)@\w|#\d|\bGH-\d|://|\bwww\.|\b[0-9a-f]{7,40}\b|:\w+:|\$[^\s$]+\$(?!\d)", re.ASCII)


class Page(HTMLParser):
    """Markdown as GitHub's parser reads it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.live, self.in_code = [], "", [], False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.in_code = tag == "code"
        self.tags.append(tag)

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        self.text += data
        self.live += [] if self.in_code else LIVE.findall(data)

    @property
    def structure(self):
        return [tag for tag in self.tags if tag != "code"]


def assert_safe_to_log(text):
    text.encode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]", text)
    for line in text.replace("\u200b", "").splitlines():
        assert "##[" not in line
        assert not line.lstrip().startswith("::")
