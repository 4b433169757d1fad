"""Commands: `hmdp …` once installed, and the same under `flask hmdp …`."""

from pkgutil import resolve_name
from typing import Any

import click
from flask import Flask
from flask.cli import ScriptInfo, run_command

import hmdp
from hmdp.core import addons

_COMMANDS = {
    "serve": ("hmdp.server.commands:serve", "Serve on granian."),
    "db": ("hmdp.ops.commands:db", "The database."),
    "doctor": ("hmdp.ops.commands:doctor", "Check the settings, the database and Redis."),
    "sms": ("hmdp.ops.commands:sms", "SMS providers."),
    "keys": ("hmdp.ops.key_audit.commands:keys", "Redis keys."),
    "users": ("hmdp.admin.commands.users:users", "Find, import, promote, ban and help users."),
    "sessions": ("hmdp.admin.commands.users:sessions", "See, end and adopt sessions."),
    "phones": (
        "hmdp.admin.commands.support:phones",
        "Find out why a phone gets no code, and lift its limits.",
    ),
    "blocks": (
        "hmdp.admin.commands.support:blocks",
        "Phone prefixes and networks that get no code.",
    ),
    "services": ("hmdp.admin.commands.service_keys:group", "Keys for other backends."),
}


class LazyCommand(click.Command):
    """Imports the command at `path` only when it runs, so that `hmdp --help` loads no feature."""

    def __init__(self, name: str, path: str, summary: str) -> None:
        super().__init__(name, help=summary)
        self._path = path

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        command: click.Command = resolve_name(self._path)
        command.help = self.help
        addons.modules("commands", optional=True)  # they may add to ours, as with `users wake`
        return command.make_context(*args, **kwargs)


def _commands() -> list[click.Command]:
    listed = dict(_COMMANDS)
    for addon in addons.installed().values():
        for name, summary in getattr(addon, "COMMANDS", {}).items():
            listed[name] = f"{addon.__name__}.commands:{name}", summary
    return [LazyCommand(name, path, summary) for name, (path, summary) in listed.items()]


def register_commands(app: Flask) -> None:
    """Always `flask hmdp db`, and also `flask db` unless the application has its own."""
    commands = _commands()
    app.cli.add_command(click.Group("hmdp", commands, help=hmdp.__doc__))
    for command in commands:
        if command.name not in app.cli.commands:
            app.cli.add_command(command)


def main() -> None:
    group = click.Group("hmdp", [run_command, *_commands()], help=hmdp.__doc__)
    loader = ScriptInfo(create_app=lambda: hmdp.create_app(), load_dotenv_defaults=False)
    group(prog_name="hmdp", obj=loader, auto_envvar_prefix="FLASK")
