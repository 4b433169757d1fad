"""The database: connecting, migrating, and what all queries share.

A function that only reads takes the `Database`, and sees the latest commit. One that writes takes
the `Transaction` that its use case opened, and never commits it. `orm.py` has Flask-SQLAlchemy.
"""

from hmdp.core.db.engine import Database, Record, Transaction
from hmdp.core.db.models import Id
from hmdp.core.db.orm import Model
from hmdp.core.db.statements import insert_if_missing, upsert

__all__ = ["Database", "Id", "Model", "Record", "Transaction", "insert_if_missing", "upsert"]
