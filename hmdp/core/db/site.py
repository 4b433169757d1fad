"""The one row of facts about the whole site."""

import time

from sqlalchemy import select, update

from hmdp.accounts.models import Site
from hmdp.core.db.engine import Database, Record
from hmdp.core.db.statements import insert_if_missing


def read(db: Database) -> Record:
    with db.reading() as connection:
        if row := connection.execute(select(Site)).first():
            return row
    with db.transaction() as tx:
        insert_if_missing(tx, Site, id=1)
        return tx.execute(select(Site)).one()


def longest_lifetime(db: Database, current: int) -> int:
    """Lowering SESSION_LIFETIME does not shorten the sessions that exist."""
    if (longest := read(db).longest_lifetime) < current:
        with db.transaction() as tx:
            longer = update(Site).where(Site.longest_lifetime < current)
            tx.execute(longer.values(longest_lifetime=current))
    return max(int(longest), current)


def strict_dormancy_since(db: Database, *, is_on: bool) -> int | None:
    """Record when it was turned on, or forget that when it is off, and return the record."""
    since: int | None = read(db).strict_dormancy_since
    if is_on != bool(since):
        since = int(time.time()) if is_on else None
        with db.transaction() as tx:
            tx.execute(update(Site).values(strict_dormancy_since=since))
    return since
