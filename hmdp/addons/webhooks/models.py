"""The endpoints, and the events that each has yet to accept."""

from sqlalchemy import BigInteger, Index, String, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.core.db import Id, Model

NEVER = 2**62  # the `due_at` of an event whose retries have run out


class Endpoint(Model):
    __tablename__ = "hmdp_webhook"
    __table_args__ = (UniqueConstraint("name", name="hmdp_webhook_name"),)

    id: Mapped[str] = mapped_column(String(16), primary_key=True)
    name: Mapped[str] = mapped_column(String(64))
    url: Mapped[str] = mapped_column(Text)
    encrypted_secret: Mapped[str] = mapped_column(Text)
    types: Mapped[str] = mapped_column(Text)  # separated by spaces. Empty means every type
    allow_phone: Mapped[bool]
    is_on: Mapped[bool] = mapped_column(default=True)  # until it answers 410
    last_error: Mapped[str] = mapped_column(String(80), default="")
    # Only the worker that holds the lease sends to the endpoint.
    leased_to: Mapped[str] = mapped_column(String(16), default="")
    leased_until: Mapped[int] = mapped_column(BigInteger, default=0)


class Pending(Model):
    """One event for one endpoint. The row is deleted once the endpoint has accepted it."""

    __tablename__ = "hmdp_webhook_event"
    __table_args__ = (
        Index("hmdp_webhook_event_due", "endpoint_id", "due_at"),
        Index("hmdp_webhook_event_user", "user_id", "endpoint_id"),
        Index("hmdp_webhook_event_at", "at"),
    )

    id: Mapped[int] = mapped_column(Id, primary_key=True)  # gives the order of a user's events
    endpoint_id: Mapped[str] = mapped_column(String(16))
    user_id: Mapped[int] = mapped_column(Id)
    message_id: Mapped[str] = mapped_column(String(40))  # the header webhook-id
    type: Mapped[str] = mapped_column(String(32))
    at: Mapped[int] = mapped_column(BigInteger)
    data: Mapped[str] = mapped_column(Text)  # as JSON
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[int] = mapped_column(BigInteger)
