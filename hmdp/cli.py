"""Commands: `hmdp …` once installed, and the same under `flask hmdp …`."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click
from flask import Flask
from flask.cli import ScriptInfo, load_dotenv, run_command

import hmdp
from hmdp.core import addons

_PLAIN_WSGI = "from hmdp import create_app\napp = create_app()"
_COMMANDS = {
    "serve": ("hmdp.server.commands:serve", "Serve on granian."),
    "db": ("hmdp.ops.commands:db", "The database."),
    "doctor": ("hmdp.ops.commands:doctor", "Check the settings, the database and Redis."),
    "sms": ("hmdp.ops.commands:sms", "SMS providers."),
    "keys": ("hmdp.ops.key_audit.commands:keys", "Redis keys."),
    "users": ("hmdp.admin.commands.users:users", "Find, manage, import and export users."),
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


def _group(commands: list[click.Command], *options: click.Option) -> click.Group:
    group = click.Group("hmdp", commands, params=list(options), help=hmdp.__doc__)
    return click.version_option(
        package_name="hmdp",
        message="hmdp %(version)s",
        allow_from_autoenv=False,  # an image may set FLASK_VERSION for its own ends
    )(group)


def register_commands(app: Flask) -> None:
    """Always `flask hmdp db`, and also `flask db` unless the application has its own."""
    commands = _commands()
    app.cli.add_command(_group(commands))
    for command in commands:
        if command.name not in app.cli.commands:
            app.cli.add_command(command)


def main() -> None:
    app_option = click.Option(
        ["-A", "--app"],
        metavar="IMPORT",
        help="Load your own application, as `flask --app` does.",
        callback=_use_app,
        expose_value=False,
        allow_from_autoenv=False,  # FLASK_APP may name an application that has no hmdp
    )
    group = _group([run_command, *_commands()], app_option)
    loader = ScriptInfo(create_app=_plain_app, load_dotenv_defaults=False)
    group(prog_name="hmdp", obj=loader, auto_envvar_prefix="FLASK")


def _use_app(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name:
        os.environ["FLASK_RUN_FROM_CLI"] = "true"  # or an `app.run()` in that file would start
        load_dotenv()
        loader = context.ensure_object(ScriptInfo)
        loader.create_app, loader.app_import_path = None, name


def _plain_app() -> Flask:
    if name := os.environ.get("FLASK_APP") or next(_applications_here(), None):
        click.echo(
            f"Warning: {name} seems to be your application, but it is not loaded, so its settings "
            f"and signals are skipped. To load it, begin with: hmdp --app {shlex.quote(name)}",
            err=True,
        )
    return hmdp.create_app()


def _applications_here() -> Iterator[str]:
    """Yield the modules in this folder that seem to make an application, other than our wsgi.py."""
    files = [*Path().glob("*.py"), *Path().glob("*/__init__.py")]
    for file in sorted(files, key=lambda each: (each.parts[0] not in ("app.py", "app"), each)):
        with suppress(OSError):
            code = re.sub(r'(?s)""".*?"""|#[^\n]*', "", file.read_text("utf-8", "replace"))
            is_plain = code.split() == _PLAIN_WSGI.split() or file.parts[0] == "hmdp"
            if not is_plain and re.search(r"\b(Hmdp|Flask|create_app)\(", code):
                yield file.parts[0]
