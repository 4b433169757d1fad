"""Run by Alembic, on the connection that `hmdp.core.db.schema.upgrade` hands it."""

from alembic import context

from hmdp.core.db.schema import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    version_table=VERSION_TABLE,
)
with context.begin_transaction():
    context.run_migrations()
