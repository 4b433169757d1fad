"""`keys audit`"""

import json
import sys
from io import StringIO
from typing import Any

import click

from hmdp.core.commands import need_real_redis, print_table, with_services
from hmdp.core.services import Services
from hmdp.core.texts import in_english
from hmdp.ops.key_audit import audit as key_audit
from hmdp.ops.key_audit.report import TTL_BANDS
from hmdp.ops.redis_health import count_keys

keys = click.Group("keys")


@keys.command()
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--fix", is_flag=True, help="Restore TTLs and index entries on our own keys.")
@with_services
def audit(services: Services, as_json: bool, fix: bool) -> None:
    """Walk Redis with SCAN, and report on every key. Exits 1 while a problem remains."""
    need_real_redis(services)
    screen = sys.stderr if sys.stderr.isatty() else StringIO()  # or click would print the label
    with click.progressbar(length=count_keys(services.store), label="Keys", file=screen) as bar:
        report = key_audit.run(services, fix, bar.update)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        _print_report(report)
    if any(finding["count"] > finding["fixed"] for finding in report["findings"]):
        raise SystemExit(1)


def _print_report(report: dict[str, Any]) -> None:
    print_table(
        ("NAMESPACE", "KEYS", "BYTES", *(in_english(f"ttl.{band}") for band in TTL_BANDS)),
        ((n["name"], n["count"], n["bytes"], *n["ttl"].values()) for n in report["namespaces"]),
    )
    click.echo(f"\n{report['keys']} keys, {report['bytes']} bytes.")
    for unknown in report["notChecked"]:
        click.echo(in_english(f"unchecked.{unknown}"))
    for finding in report["findings"]:
        fixed = f", {finding['fixed']} fixed" if finding["fixed"] else ""
        meaning = in_english(f"finding.{finding['kind']}")
        click.echo(f"\n{finding['kind']}: {finding['count']}{fixed}. {meaning}")
        for example in finding["examples"]:
            facts = finding["details"][example]
            size = facts.get("bytes") and f"{facts['bytes']} bytes"
            click.echo("  ".join(["", example, *filter(None, (facts.get("type"), size))]))
        if (more := finding["count"] - len(finding["examples"])) and finding[
            "kind"
        ] != "bunched_expiry":
            click.echo(f"  and {more} more")
        if left := finding["fixable"] - finding["fixed"]:
            click.echo(f"  To repair the {left} of ours, run: hmdp keys audit --fix")
    if not report["findings"]:
        click.echo("No problems found.")
