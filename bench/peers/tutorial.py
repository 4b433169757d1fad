"""examples/tutorial, on the benchmark's Redis and database."""

import os
import sqlite3

from redis import Redis
from sqlalchemy import Engine, event

from examples.tutorial import app as tutorial


@event.listens_for(Engine, "connect")
def _as_hmdp_does(connection: sqlite3.Connection, _: object) -> None:
    # Otherwise this side would be timing the disk.
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")


tutorial.redis = Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
app = tutorial.create_app(os.environ.get("DATABASE_URL", "sqlite://"))
