"""`users …` and `sessions …`"""

import sys

import click

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import AuditEntry
from hmdp.accounts.queries import Account
from hmdp.accounts.roles import ADMIN, PRIVILEGED, as_text
from hmdp.admin import moderation, roles, search
from hmdp.admin.commands.service_keys import offer_to_revoke
from hmdp.admin.transfer.commands import export_file, import_file
from hmdp.core.commands import local_time, need_real_redis, print_table, with_services
from hmdp.core.errors import NotFound
from hmdp.core.phone import is_placeholder, mask, normalise
from hmdp.core.services import Services
from hmdp.core.user_text import printable
from hmdp.core.visitor import COMMAND_LINE
from hmdp.sessions.devices import UNKNOWN_DEVICE
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions

phone_argument = click.argument("phone")
page_option = click.option("--page", default=1, type=click.IntRange(1, 1_000_000))
keys_option = click.option(
    "--revoke-keys/--keep-keys",
    default=None,
    help="What becomes of the service keys and OpenID Connect clients that they made.",
)


users = click.Group("users", [import_file, export_file])
sessions = click.Group("sessions")


@users.command("search")
@click.argument("text", default="")
@page_option
@with_services
def search_users(services: Services, text: str, page: int) -> None:
    """List users by phone, id, nickname or role:NAME.

    To find digits anywhere, type them as '"0013"'.
    """
    found, total = search.find_users(services, COMMAND_LINE, text, page)
    rows = ((u.id, mask(u.phone), _state_of(u), u.nick_name) for u in found)
    print_table(("ID", "PHONE", "STATE", "NICKNAME"), rows)
    click.echo(f"{len(found)} of {total}")


def _state_of(account: Account) -> str:
    if account.banned:
        return "banned"
    return ",".join(sorted(account.roles)) or (
        "no number" if is_placeholder(account.phone) else "-"
    )


@users.command()
@phone_argument
@page_option
@with_services
def history(services: Services, phone: str, page: int) -> None:
    """Show a user's entries in the audit trail, newest first."""
    entries, has_more = services[AuditTrail].recent(account_of(services, phone).id, page=page)
    rows = ((local_time(e.at), e.action, e.actor, e.address or "-", _detail(e)) for e in entries)
    print_table(("WHEN", "WHAT", "WHO", "FROM", "DETAIL"), rows)
    if has_more:
        click.echo(f"For older entries, add --page {page + 1}.", err=True)


def _detail(entry: AuditEntry) -> str:
    attempts = f"attempts: {entry.attempts}" if entry.attempts else ""
    return ", ".join(filter(None, (entry.detail, entry.method, entry.ended_address, attempts)))


@users.command()
@phone_argument
@with_services
def promote(services: Services, phone: str) -> None:
    """Make a user an admin, from their next login."""
    roles.grant(services, account_of(services, phone).id, COMMAND_LINE, role=ADMIN)
    click.echo("Promoted. They must log in again to open /admin.")


@users.command()
@phone_argument
@keys_option
@with_services
def demote(services: Services, phone: str, revoke_keys: bool | None) -> None:
    """Take the admin role away, at once."""
    user_id = account_of(services, phone).id
    roles.revoke(services, user_id, COMMAND_LINE, role=ADMIN, even_the_last_admin=True)
    click.echo("Demoted.")
    offer_to_revoke(services, user_id, agreed=revoke_keys)


@users.command()
@phone_argument
@click.argument("role")
@with_services
def grant(services: Services, phone: str, role: str) -> None:
    """Give a user a role, such as doctor or support."""
    account = account_of(services, phone)
    roles.grant(services, account.id, COMMAND_LINE, role=role)
    if role in account.roles:
        click.echo("Nothing changed. They have that role already.")
    else:
        click.echo(
            "Granted. They must log in again to use it." if role in PRIVILEGED else "Granted."
        )


@users.command()
@phone_argument
@click.argument("role")
@keys_option
@with_services
def revoke(services: Services, phone: str, role: str, revoke_keys: bool | None) -> None:
    """Take a role away. For any role but admin, this ends the user's sessions."""
    account = account_of(services, phone)
    roles.revoke(services, account.id, COMMAND_LINE, role=role, even_the_last_admin=True)
    if role in account.roles:
        click.echo("Revoked." if role == ADMIN else "Revoked. They must log in again.")
    else:
        click.echo(f"Nothing changed. Their roles are: {as_text(account.roles) or 'none'}")
    if role == ADMIN:
        offer_to_revoke(services, account.id, agreed=revoke_keys)


@users.command()
@phone_argument
@keys_option
@with_services
def delete(services: Services, phone: str, revoke_keys: bool | None) -> None:
    """Delete an account for good. In a terminal, it asks first."""
    account = account_of(services, phone)
    if sys.stdin and sys.stdin.isatty():
        click.confirm(f"Delete {printable(account.nick_name)} (ID {account.id})?", abort=True)
    ended = moderation.delete(services, account.id, COMMAND_LINE)
    click.echo(f"Deleted account {account.id}. {sessions_ended(services, ended)}")
    offer_to_revoke(services, account.id, agreed=revoke_keys)


@users.command()
@phone_argument
@keys_option
@with_services
def ban(services: Services, phone: str, revoke_keys: bool | None) -> None:
    """End a user's sessions, and refuse their logins."""
    need_real_redis(services)
    user_id = account_of(services, phone).id
    ended = moderation.ban(services, user_id, COMMAND_LINE, even_the_last_admin=True)
    click.echo(f"Banned. Sessions ended: {ended}")
    offer_to_revoke(services, user_id, agreed=revoke_keys)


@users.command()
@phone_argument
@with_services
def unban(services: Services, phone: str) -> None:
    """Let a user log in again."""
    moderation.unban(services, account_of(services, phone).id, COMMAND_LINE)
    click.echo("Unbanned.")


@users.command("set-phone")
@click.argument("phones", nargs=-1, metavar="[OLD] NEW")
@click.option("--id", "user_id", type=int, help="Name the account by its id, in the place of OLD.")
@with_services
def set_phone(services: Services, phones: tuple[str, ...], user_id: int | None) -> None:
    """Move an account to a new phone, with no code, and end its sessions."""
    if len(phones) != (2 if user_id is None else 1):
        raise click.UsageError("Give OLD NEW, or --id ID NEW. Put a phone with spaces in quotes.")
    new_phone = normalise(phones[-1], services.settings.regions)
    if user_id is None:
        user_id = _only_account_of(services, phones[0]).id
    ended = moderation.move_account(services, user_id, COMMAND_LINE, new_phone=new_phone)
    click.echo(f"Moved account {user_id} to {mask(new_phone)}. {sessions_ended(services, ended)}")


def _only_account_of(services: Services, typed: str) -> Account:
    """Return the number's account. Refuse if it has changed hands, as either may be meant."""
    phone = normalise(typed, services.settings.regions)
    if earlier := accounts.that_had(services.db, phone, only_lost=True):
        ids = ", ".join(map(str, earlier))
        raise click.ClickException(
            f"That number has changed hands. The accounts that lost it are: {ids}. "
            "Run `users search` with it to see them all, and name one with --id."
        )
    return account_of(services, typed)


def sessions_ended(services: Services, count: int) -> str:
    """Report a revoke-all. A server with the embedded store applies it by itself."""
    if services.settings.redis_url:
        return f"Sessions ended: {count}"
    return "A running server ends their sessions within a second."


def account_of(services: Services, phone: str) -> Account:
    if account := accounts.by_phone(services.db, normalise(phone, services.settings.regions)):
        return account
    raise NotFound("no_such_user")


@sessions.command("list")
@click.argument("phone")
@with_services
def list_sessions(services: Services, phone: str) -> None:
    """List a user's live sessions."""
    need_real_redis(services)
    rows = []
    for each in services[Sessions].of_user(account_of(services, phone).id):
        times = local_time(each.login_at), local_time(each.seen_at)
        rows.append((each.id, each.client, each.device or UNKNOWN_DEVICE, each.address, *times))
    print_table(("ID", "CLIENT", "DEVICE", "ADDRESS", "LOGGED IN", "LAST SEEN"), rows)


@sessions.command()
@click.argument("phone")
@with_services
def kick(services: Services, phone: str) -> None:
    """End all of a user's sessions."""
    need_real_redis(services)
    ended = moderation.kick(services, account_of(services, phone).id, COMMAND_LINE)
    click.echo(f"Sessions ended: {ended}")


@sessions.command()
@with_services
def stats(services: Services) -> None:
    """Show online users, and today's logins and messages."""
    need_real_redis(services)
    print_table(("FIGURE", "VALUE"), services[Stats].summary().items())
