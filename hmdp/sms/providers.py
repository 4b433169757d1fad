"""The configured providers, tried in order."""

import logging
from collections.abc import Iterator
from importlib import import_module
from itertools import product

from hmdp.common.metrics import Metrics
from hmdp.common.redact import printable
from hmdp.phone import mask
from hmdp.settings import Settings, SettingsError
from hmdp.sms.sender import Message, Sender, SendError, Verdict
from hmdp.sms.templates import Templates

log = logging.getLogger(__name__)


class Providers:
    def __init__(self, settings: Settings, metrics: Metrics, own: Sender | None) -> None:
        self._settings = settings
        self._metrics = metrics
        self.senders = {"custom": own} if own else _configured(settings)
        self.is_console = next(iter(self.senders)) == "console"
        self._templates = {name: Templates(settings, name) for name in ("aliyun", "tencent")}

    def lacks(self, name: str, kind: str, mainland: bool) -> str | None:
        """The setting without which that provider must skip such a message, if any."""
        templates = self._templates.get(name)
        if templates and not templates.find(kind, mainland):
            return templates.setting(kind, mainland)
        return None

    def serving(self, kind: str, mainland: bool) -> list[str]:
        return [name for name in self.senders if not self.lacks(name, kind, mainland)]

    def gaps(self) -> Iterator[str]:
        """A warning for the regions that no provider serves."""
        for kind, mainland in product(self._settings.message_kinds, (True, False)):
            regions = [each for each in self._settings.regions if (each == "CN") == mainland]
            if regions and not self.serving(kind, mainland):
                cures = " or ".join(str(self.lacks(name, kind, mainland)) for name in self.senders)
                yield (
                    f"No SMS provider can send {kind}s to {', '.join(regions)}, which REGIONS "
                    f"lists. Set {cures} to a separate template that is approved for there, "
                    "or add a provider."
                )

    def deliver(self, message: Message) -> Verdict | None:
        """None once a provider has taken the message; otherwise the overall verdict."""
        overall = Verdict.REFUSED
        for name in self.serving(message.kind, message.is_mainland):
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
                f'In the hmdp folder: pip install ".[{name}]"'
            ) from None
        senders[name] = provider.build(settings)
    return senders
