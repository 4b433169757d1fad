"""After SECRET_KEY has changed, encrypt every secret with the new key."""

from collections import Counter
from collections.abc import Iterator

from sqlalchemy import select, update

from hmdp.addons.encryption import decrypt, encrypt
from hmdp.addons.totp.factor import Totp
from hmdp.core.db import Record
from hmdp.core.services import Services

_BATCH = 500
UNREADABLE = (
    "No key opens the authenticator secrets of {count} users, who can log in only with a recovery "
    "code or a passkey. Put the earlier SECRET_KEY into OLD_SECRET_KEYS, or reset their factors."
)


def rekey(services: Services) -> Counter[str]:
    """Re-encrypt the secrets, and count the `changed` and `unreadable`. Servers may be running."""
    counts: Counter[str] = Counter()
    for row, secret in _outdated(services):
        if secret is None:
            counts["unreadable"] += 1
            continue
        as_read = update(Totp).filter_by(user_id=row.user_id, encrypted_secret=row.encrypted_secret)
        encrypted = encrypt(services, "totp", secret)
        counts["changed"] += services.db.write(as_read.values(encrypted_secret=encrypted))
    return counts


def doctors_notes(services: Services) -> Iterator[str]:
    is_readable = Counter(secret is not None for _, secret in _outdated(services))
    if is_readable[True]:
        yield f"{is_readable[True]} authenticator secrets need an old key. Run: hmdp totp rekey"
    if is_readable[False]:
        yield UNREADABLE.format(count=is_readable[False])


def _outdated(services: Services) -> Iterator[tuple[Record, str | None]]:
    """Yield the rows that the current key cannot decrypt, with the secret if an old key can."""
    batch, after = select(Totp).order_by(Totp.user_id).limit(_BATCH), -1
    while rows := services.db.read(batch.where(Totp.user_id > after)):
        for row in rows:
            if decrypt(services, "totp", row.encrypted_secret, old_keys=False) is None:
                yield row, decrypt(services, "totp", row.encrypted_secret)
        after = rows[-1].user_id
