"""Write every user to a CSV file that Excel opens, and that `users import --full` reads back."""

import csv
from collections.abc import Callable, Iterator
from typing import IO

from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.accounts.roles import as_text
from hmdp.admin.transfer import queries
from hmdp.admin.transfer.cells import AS_IT_IS, COLUMNS, ICON, NICKNAME
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE
from hmdp.web.schemas import iso_time


class Omissions(dict[str, Callable[[], int]]):
    """What the file does not hold, such as "second factors". Each counts the accounts concerned."""


def export_users(services: Services, file: IO[str], *, passwords: bool) -> Iterator[int]:
    """Write the users a page at a time, and yield how many are written so far."""
    detail = "--passwords" if passwords else ""
    services[AuditTrail].record("export_users", None, COMMAND_LINE, detail)
    writer, written = csv.writer(file), 0
    shown = slice(None if passwords else COLUMNS.index("passwordHash"))
    writer.writerow(COLUMNS[shown])
    for page in queries.pages_of_users(services.db):
        for *columns, has_a_deleted_users_id, created_at in page:
            account = Account._make(columns)
            cells = [
                "" if has_a_deleted_users_id else account.id,  # an import then gives a new one
                AS_IT_IS.write(account.phone),
                NICKNAME.write(account.nick_name),
                ICON.write(account.icon),
                iso_time(int(created_at)) if created_at else "",
                "true" if account.banned and not has_a_deleted_users_id else "false",
                as_text(account.roles),
                AS_IT_IS.write(account.password),
            ]
            writer.writerow(cells[shown])
        yield (written := written + len(page))
