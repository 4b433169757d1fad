"""How far a reader has come in the table of revocations, whose rows can commit out of order."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from hmdp.core.db import Database
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.queries import Revocation

PAGE_SIZE = 1000
SETTLED_AFTER = 60  # seconds, after which a missing id will not turn up any more


class Page(NamedTuple):
    after: int
    rows: list[Revocation]


class Progress(NamedTuple):
    """Every row up to the id `floor` is done, and so are the later ids in `beyond`."""

    floor: int = 0
    beyond: frozenset[int] = frozenset()

    @classmethod
    def from_text(cls, text: str) -> "Progress":
        floor, *beyond = [int(word) for word in text.split() if word.isdecimal()] or [0]
        return cls(floor, frozenset(beyond))

    @property
    def text(self) -> str:
        return " ".join(map(str, [self.floor, *sorted(self.beyond)]))

    def is_ahead_of(self, highest_id: int) -> bool:
        """Return whether the table has lost rows, as when it was restored from a backup."""
        return max(self.beyond, default=self.floor) > highest_id

    def pages(self, db: Database, highest_id: int) -> Iterator[Page]:
        after = self.floor
        while after < highest_id and (rows := revocations.after(db, after, PAGE_SIZE)):
            yield Page(after, rows)
            after = rows[-1].id

    def left_in(self, page: Page) -> list[Revocation]:
        return [row for row in page.rows if row.id not in self.beyond]

    def advance(self, page: Page, done: list[Revocation]) -> "Progress":
        """Return the progress once these rows of the page are done."""
        floor, done_ids = self.floor, self.beyond | {row.id for row in done}
        if page.after == floor:  # otherwise an earlier page is unfinished, and the floor stays
            for row in page.rows:
                # A missing id before a recent row may belong to a transaction that is still open.
                may_skip_a_row = row.id > floor + 1 and row.at > time.time() - SETTLED_AFTER
                if row.id not in done_ids or may_skip_a_row:
                    break
                floor = row.id
        return Progress(floor, frozenset(each for each in done_ids if each > floor))


class Follower:
    """Reads each new revocation once, beginning with those of the last `seconds`."""

    def __init__(self, db: Database, seconds: int) -> None:
        self._db, self._seconds = db, seconds
        self._progress: Progress | None = None

    def news(self, highest_id: int) -> Iterator[list[Revocation]]:
        """Yield the rows in pages. If the caller fails at one, it comes again next time."""
        if self._progress is None or self._progress.is_ahead_of(highest_id):
            first = revocations.first_id_since(self._db, time.time() - self._seconds)
            self._progress = Progress(first - 1 if first else highest_id)
        for after, rows in self._progress.pages(self._db, highest_id):
            # `highest_id` may be a moment old. Going past it would look like a restored table.
            page = Page(after, [row for row in rows if row.id <= highest_id])
            if news := self._progress.left_in(page):
                yield news
            self._progress = self._progress.advance(page, news)
