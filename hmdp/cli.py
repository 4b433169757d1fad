"""Commands: `hmdp …` once installed, and the same under `flask hmdp …`."""

import click
from flask import Flask
from flask.cli import ScriptInfo, run_command

import hmdp
from hmdp.admin.commands import service_keys
from hmdp.admin.commands.support import blocks, phones
from hmdp.admin.commands.users import sessions, users
from hmdp.core.commands import COMMANDS
from hmdp.ops.commands import db, doctor, sms
from hmdp.ops.key_audit.commands import keys
from hmdp.server.commands import serve

COMMANDS.extend([serve, db, doctor, sms, keys, users, sessions, phones, blocks, service_keys.group])


def register_commands(app: Flask) -> None:
    """Always `flask hmdp db`, and also `flask db` unless the application has its own."""
    app.cli.add_command(click.Group("hmdp", COMMANDS, help=hmdp.__doc__))
    for command in COMMANDS:
        if command.name not in app.cli.commands:
            app.cli.add_command(command)


def main() -> None:
    from hmdp.app import create_app  # it imports this module, and the add-ons' commands

    group = click.Group("hmdp", [run_command, *COMMANDS], help=hmdp.__doc__)
    loader = ScriptInfo(create_app=lambda: create_app(), load_dotenv_defaults=False)
    group(prog_name="hmdp", obj=loader, auto_envvar_prefix="FLASK")
