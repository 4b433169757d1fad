"""The tables of links, and how one row holds all of a person's identities."""

import secrets
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Index,
    String,
    UniqueConstraint,
    or_,
)
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.addons.wechat.identities import MINI_PROGRAM, UNION_COLUMN, Identity
from hmdp.core.db import Id, Model, Record

_OPTIONAL = "web_identity", "oa_identity", UNION_COLUMN


class Link(Model):
    """Its identities are digests. With no `openid`, the mini program's `identity` is random."""

    __tablename__ = "hmdp_wechat"
    __table_args__ = (
        UniqueConstraint("identity", name="hmdp_wechat_identity"),
        *(Index(f"hmdp_wechat_{name}", name, unique=True) for name in _OPTIONAL),
    )

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    identity: Mapped[str] = mapped_column(String(64))
    openid: Mapped[str] = mapped_column(String(128))  # the mini program's
    phone: Mapped[str] = mapped_column(String(16))
    created_at: Mapped[int] = mapped_column(BigInteger)
    web_identity: Mapped[str | None] = mapped_column(String(64))
    oa_identity: Mapped[str | None] = mapped_column(String(64))
    union_identity: Mapped[str | None] = mapped_column(String(64))


class FormerLink(Model):
    """An identity and the number that it was unlinked from. It names no user, so it is kept."""

    __tablename__ = "hmdp_wechat_former"

    digest: Mapped[str] = mapped_column(String(64), primary_key=True)


def no_mini_program() -> dict[str, Any]:
    return {"identity": secrets.token_hex(32), "openid": ""}


def matching(who: Identity) -> ColumnElement[bool]:
    return or_(*(getattr(Link, column) == digest for column, digest in who.digests.items()))


def columns_for(who: Identity) -> dict[str, str]:
    return who.digests | ({"openid": who.openid} if who.app == MINI_PROGRAM else {})


def digests_of(link: Record) -> dict[str, str]:
    held = {column: getattr(link, column) for column in _OPTIONAL if getattr(link, column)}
    return held | ({"identity": link.identity} if link.openid else {})


def is_of(link: Record, who: Identity) -> bool:
    return not who.digests.items().isdisjoint(digests_of(link).items())


def is_somebody_elses(link: Record, who: Identity) -> bool:
    """Return whether the link has another openid in the same app, or another unionid."""
    return not is_of(link, who) and not who.digests.keys().isdisjoint(digests_of(link))
