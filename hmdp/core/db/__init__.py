"""The database: connecting, migrating, and what all queries share.

A function that only reads takes the `Database`, and sees the latest commit. One that writes takes
the `Transaction` that its use case opened, and never commits it. `orm.py` has Flask-SQLAlchemy.
"""
