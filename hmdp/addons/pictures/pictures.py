"""Store, find and delete pictures. One lasts for as long as its owner's `icon` names it."""

import re
import secrets
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import IO, Any

from sqlalchemy import (
    BigInteger,
    LargeBinary,
    String,
    UniqueConstraint,
    delete,
    func,
    insert,
    select,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.abuse.limits import Budget, Limits, Rule
from hmdp.accounts.models import User
from hmdp.accounts.queries import Account
from hmdp.core.concurrency import ConcurrencyLimit
from hmdp.core.db import Id, Model, Transaction
from hmdp.core.errors import NotFound
from hmdp.core.services import Services
from hmdp.core.settings import HOUR
from hmdp.core.settings.types import Window
from hmdp.me import profile
from hmdp.web.schemas import iso_time

NAME_FORM = re.compile(r"[0-9a-f]{16}\.jpg")
HAS_PILLOW = find_spec("PIL") is not None
_UPLOADS = Rule("picture", "<id>", "uploads", lambda s: (Window(30, HOUR),), has_extra=False)
_BYTES = LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql", "mariadb")
_uploading = ConcurrencyLimit(8)  # a stalled upload holds a thread


class Picture(Model):
    __tablename__ = "hmdp_picture"
    __table_args__ = (UniqueConstraint("name", name="hmdp_picture_name"),)

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    name: Mapped[str] = mapped_column(String(20))  # random, so that caches see a new address
    created_at: Mapped[int] = mapped_column(BigInteger)
    jpeg: Mapped[bytes] = mapped_column(_BYTES)


def upload(
    services: Services, user_id: int, receive: Callable[[], IO[bytes]], url_of: Callable[[str], str]
) -> Account:
    """Make the file that `receive` gives the user's picture, and return their account."""
    if not HAS_PILLOW:
        raise NotFound("no_pictures_extra")
    from hmdp.addons.pictures.square import square_jpeg

    with _uploading.slot():
        services[Limits].charge(Budget([_UPLOADS.limit(services.settings, user_id)]))
        jpeg = square_jpeg(receive())
    name = f"{secrets.token_hex(8)}.jpg"
    row = {"user_id": user_id, "name": name, "created_at": int(time.time()), "jpeg": jpeg}
    return profile.edit(
        services, user_id, {"icon": url_of(name)}, also=lambda tx: tx.execute(insert(Picture), row)
    )


def jpeg_of(services: Services, name: str) -> bytes:
    """Return a picture, unless another program has changed or deleted its owner's row."""
    query = select(Picture.jpeg).join(User, User.id == Picture.user_id)
    is_in_use = Picture.name == name, User.icon.contains(name)
    if jpeg := NAME_FORM.fullmatch(name) and services.db.scalar(query.where(*is_in_use)):
        return bytes(jpeg)
    raise NotFound


def erase(tx: Transaction, user_id: int, new_icon: str = "") -> None:
    """Delete the user's picture, unless `new_icon` is another address of it."""
    name = tx.scalar(select(Picture.name).filter_by(user_id=user_id))
    if name and name not in new_icon:  # deleting no row would lock a range on MySQL
        tx.execute(delete(Picture).filter_by(user_id=user_id))


def export(services: Services, user_id: int) -> dict[str, Any]:
    at = services.db.scalar(select(Picture.created_at).filter_by(user_id=user_id))
    return {"pictureUploadedAt": at and iso_time(at)}


def count(services: Services) -> int:
    [(pictures,)] = services.db.read(select(func.count(Picture.name)), scan=True)
    return int(pictures)
