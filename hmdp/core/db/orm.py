"""hmdp's Flask-SQLAlchemy, which makes the engines, the base of the models and `db.session`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from flask import Flask, current_app
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import Engine, Result, event
from sqlalchemy.orm import DeclarativeBase, ORMExecuteState

from hmdp.core.db.failures import reading

Engines = Mapping[str | None, Engine]


class _SQLAlchemy(SQLAlchemy):
    """Flask-SQLAlchemy allows one instance in an application, and that must stay the host's."""

    def make_engines(self, binds: dict[str | None, dict[str, Any]], instance_path: str) -> Engines:
        """Create an engine for each bind, on a private application that no host can see."""
        private = Flask(__name__, instance_path=instance_path)
        private.config["SQLALCHEMY_BINDS"] = binds
        self.init_app(private)
        with private.app_context():
            return super().engines

    @property
    def engines(self) -> Engines:
        engines: Engines = current_app.extensions["hmdp"].db.engines
        return engines


# Without autobegin, a write outside `Database.session_transaction` raises instead of getting lost.
orm = _SQLAlchemy(session_options={"autobegin": False, "expire_on_commit": False})
if TYPE_CHECKING:  # mypy cannot take a base class from an object's attribute
    Model = DeclarativeBase
else:
    Model = orm.Model


@event.listens_for(orm.session, "do_orm_execute")
def _read_and_close(state: ORMExecuteState) -> Result[Any] | None:
    """Outside a transaction, fetch all of the rows and then close the session.

    Otherwise the request would keep the connection while it waits for a second one, and the
    models that it has loaded would hide later commits.
    """
    if state.session.in_transaction() or not state.is_select:
        return None

    def read() -> Result[Any]:
        with state.session:
            state.session.begin()
            return state.invoke_statement().freeze()()

    return reading(read)
