"""Sending SMS. To use a gateway of your own, pass a `Sender` to `create_app`."""

from hmdp.core.services import Services
from hmdp.sms.outbox import Outbox
from hmdp.sms.providers import Providers
from hmdp.sms.sender import Message, Sender, SendError, Verdict
from hmdp.sms.stats import CodeStats
from hmdp.sms.store import Deliveries

__all__ = ["Message", "SendError", "Sender", "Verdict"]


def register(services: Services, own_sender: Sender | None) -> None:
    store, settings = services.store, services.settings
    services.add(Providers(settings, services.metrics, own_sender))
    services.add(Outbox(settings, services.slow_work))
    services.add(Deliveries(store, settings), CodeStats(store, settings))
