"""The configured providers, tried in order."""

import logging
from importlib import import_module

from hmdp.metrics import Metrics
from hmdp.phone import mask
from hmdp.redact import printable
from hmdp.settings import Settings, SettingsError
from hmdp.sms.sender import Message, Sender, SendError, Verdict

log = logging.getLogger(__name__)


class Providers:
    def __init__(self, settings: Settings, metrics: Metrics, own: Sender | None) -> None:
        self._metrics = metrics
        self.senders = {"custom": own} if own else _configured(settings)
        self.is_console = next(iter(self.senders)) == "console"

    def deliver(self, message: Message) -> Verdict | None:
        """None once a provider has taken the message; otherwise the overall verdict."""
        overall = Verdict.REFUSED
        for name in self.senders:
            error = self.offer(name, message)
            if error is None:
                return None
            if overall is not Verdict.UNKNOWN:  # an earlier attempt may still arrive
                overall = error.verdict
            if error.verdict in (Verdict.INVALID_NUMBER, Verdict.NUMBER_LIMITED):
                break
        return overall

    def offer(self, name: str, message: Message) -> SendError | None:
        error = None
        try:
            request_id = self.senders[name].send(message)
        except SendError as refusal:
            error, request_id = refusal, refusal.request_id
        except Exception as unexpected:
            # Only its type is kept: its text may quote the message.
            error, request_id = SendError(Verdict.UNKNOWN, type(unexpected).__name__), None
        outcome = error.verdict.value if error else "accepted"
        self._metrics.sends.labels(name, outcome).inc()
        if name == "console":  # it has logged its own line
            return error
        details = f"error={error.code if error else '-'} request_id={request_id or '-'}"
        log.log(
            logging.WARNING if error else logging.INFO,
            "sms %s: provider=%s phone=%s %s",
            outcome,
            name,
            mask(message.phone),
            without_secrets(details, message),
        )
        return error


def without_secrets(text: object, message: Message) -> str:
    shown = str(text)
    for secret in filter(None, (message.phone[-8:], message.code)):
        shown = shown.replace(secret, "***")
    return printable(shown[:200])


def _configured(settings: Settings) -> dict[str, Sender]:
    if "console" in settings.sms_providers and not settings.is_demo:
        raise SettingsError(
            "ENV=production refuses the console sender. "
            "Set SMS_PROVIDERS to some of aliyun, tencent, twilio and webhook."
        )
    senders = {}
    for name in settings.sms_providers:
        try:
            provider = import_module(f"hmdp.sms.{name}")
        except ModuleNotFoundError:
            raise SettingsError(
                f"SMS_PROVIDERS lists {name}, which needs the extra hmdp[{name}]. "
                f'In the project folder: pip install ".[{name}]"'
            ) from None
        senders[name] = provider.build(settings)
    return senders
