"""A suite's one comment on a pull request."""

from functools import cached_property

from entrypoint.memo import Memo, decode, encode
from entrypoint.payloads import Post
from entrypoint.posts import Posts

LIMIT = 65_536  # bytes
PAGES = 50


class Comment:
    def __init__(self, posts: Posts, pull_number: int) -> None:
        self.posts, self.path = posts, f"issues/{pull_number}/comments"

    def look(self) -> Post | None:
        return self.posts.first(self.path, PAGES)

    @cached_property
    def memo(self) -> Memo | None:
        """As the run found it."""
        post = self.look()
        return decode(post.body or "") if post else None

    def head(self, memo: Memo) -> str:
        return f"{self.posts.marker}\n{encode(memo)}\n\n"

    def write(self, memo: Memo, text: str, *, create: bool = True) -> None:
        fields = {"body": self.head(memo) + text}
        if post := self.look():
            present = decode(post.body or "")
            overtaken = present and present.run_id > memo.run_id and present.commit != memo.commit
            if not overtaken:  # by a later commit's run, as a re-run of an old one is
                self.posts.api.send("PATCH", f"issues/comments/{post.id}", fields)
        elif create:
            self.posts.create(self.path, fields, self.look)
