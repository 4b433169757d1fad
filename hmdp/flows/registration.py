"""Give a phone an account."""

import secrets
import string

from hmdp.db import accounts
from hmdp.db.accounts import Account
from hmdp.errors import Conflict
from hmdp.flows.services import Services

_NICKNAME_LETTERS = string.ascii_lowercase + string.digits


def register(services: Services, phone: str) -> Account:
    try:
        with services.db.transaction() as tx:
            account = accounts.add(tx, phone, random_nickname())
    except Conflict:
        if winner := accounts.by_phone(services.db, phone):
            return winner  # the unique index has settled a race between two first logins
        raise
    services.profiles.forget(account.id)
    return account


def random_nickname() -> str:
    return "user_" + "".join(secrets.choice(_NICKNAME_LETTERS) for _ in range(10))
