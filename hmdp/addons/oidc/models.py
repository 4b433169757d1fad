"""The provider's tables. Sessions are named by their public ids, never by a token."""

from sqlalchemy import BigInteger, Index, String, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.core.db import Id, Model


class ClientRow(Model):
    __tablename__ = "hmdp_oidc_client"
    __table_args__ = (UniqueConstraint("name", name="hmdp_oidc_client_name"),)

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    name: Mapped[str] = mapped_column(String(64))
    secret_digest: Mapped[str] = mapped_column(String(64))
    redirect_uris: Mapped[str] = mapped_column(Text)  # separated by spaces, as are the next
    post_logout_uris: Mapped[str] = mapped_column(Text)
    backchannel_uri: Mapped[str] = mapped_column(Text)
    allow_phone: Mapped[bool]
    pkce_optional: Mapped[bool]
    created_at: Mapped[int] = mapped_column(BigInteger)
    made_by: Mapped[str | None] = mapped_column(String(80))  # an actor, as in the audit trail
    required_roles: Mapped[str | None] = mapped_column(Text)  # any one of them; none for everybody
    placeholder_email: Mapped[bool | None]


class SigningKey(Model):
    __tablename__ = "hmdp_oidc_key"

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    public_jwk: Mapped[str] = mapped_column(Text)
    encrypted_pem: Mapped[str] = mapped_column("sealed_pem", Text, key="encrypted_pem")
    signs_from: Mapped[int] = mapped_column(BigInteger)
    published_until: Mapped[int | None] = mapped_column(BigInteger)


class Grant(Model):
    """A code that was redeemed. Its tokens name this row."""

    __tablename__ = "hmdp_oidc_grant"
    __table_args__ = (Index("hmdp_oidc_grant_user", "user_id"),)

    # The code's digest. So it works once, even if a failover brings it back to Redis.
    id: Mapped[str] = mapped_column(String(64), primary_key=True)
    session_id: Mapped[str] = mapped_column(String(16))
    client_id: Mapped[str] = mapped_column(String(32))
    user_id: Mapped[int] = mapped_column(Id)
    scope: Mapped[str] = mapped_column(String(64))
    revoked: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[int] = mapped_column(BigInteger)


class Watch(Model):
    """A client's login that depends on a session. It goes once the client is told of the end."""

    __tablename__ = "hmdp_oidc_watch"
    __table_args__ = (
        Index("hmdp_oidc_watch_user", "user_id"),
        Index("hmdp_oidc_watch_due", "has_ended", "due_at"),
    )

    session_id: Mapped[str] = mapped_column(String(16), primary_key=True)
    client_id: Mapped[str] = mapped_column(String(32), primary_key=True)
    user_id: Mapped[int] = mapped_column(Id)
    revoke_all_seen: Mapped[int] = mapped_column("sweep_seen", BigInteger, key="revoke_all_seen")
    has_ended: Mapped[bool]
    attempts: Mapped[int]  # at the back-channel logout
    due_at: Mapped[int] = mapped_column(BigInteger)  # of the next check, or the next attempt
