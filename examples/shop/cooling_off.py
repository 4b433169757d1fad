"""Delete an account after a cooling-off period.

`postpone` notes the day, logs the user out and refuses. Their next login cancels the request. An
admin's deletion is postponed too, so the user can cancel that unless they are banned.
"""

from datetime import date, timedelta

import click
from flask import Blueprint, Flask

from chinese import _
from hmdp import Refusal, Refused, users
from models import Leaver, db

blueprint = Blueprint("cooling_off", __name__, cli_group=None)
PERIOD = timedelta(days=7)


def postpone(app: Flask, user: users.UserRecord) -> None:
    leaver = db.session.get(Leaver, user.id) or Leaver(user_id=user.id, day=date.today() + PERIOD)
    db.session.add(leaver)
    db.session.commit()
    if date.today() < leaver.day:
        users.kick(user.id)  # so that whoever comes back must log in, which cancels it
        raise Refused(_("This account goes on {}, unless its owner logs in.", leaver.day))


def cancel(app: Flask, user: users.UserRecord, method: str) -> None:
    db.session.execute(db.delete(Leaver).filter_by(user_id=user.id))
    db.session.commit()


@blueprint.cli.command("delete-leavers")
def delete_leavers() -> None:
    """Delete the accounts whose cooling-off period is over. Run this every day."""
    due = db.select(Leaver.user_id).where(Leaver.day <= date.today())
    for user_id in db.session.scalars(due).all():
        try:
            users.delete(user_id)
            click.echo(f"User {user_id} is deleted.")
        except Refusal as refusal:  # such as for an open order, so try again tomorrow
            click.echo(f"User {user_id} stays: {refusal}")
