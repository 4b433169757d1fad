"""The configured providers, tried in order."""

import logging
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import product
from typing import NamedTuple

from hmdp.core.deadline import Deadline, Overdue, Stuck
from hmdp.core.metrics import Metrics, start_at_zero
from hmdp.core.phone import mask
from hmdp.core.settings import Settings, SettingsError
from hmdp.core.user_text import printable
from hmdp.core.wsgi_servers import require_working_tls
from hmdp.sms.sender import Accepted, Message, Sender, SendError, Verdict, timeout
from hmdp.sms.templates import Templates

log = logging.getLogger(__name__)

ONE_A_MINUTE = ("aliyun", "aliyun_auth")  # these refuse a second code for a phone within 60 s


class ProviderReply(NamedTuple):
    """What one provider said to a message."""

    provider: str
    error: SendError | None
    reference: str | None  # what its receipt will call the message


class Providers:
    def __init__(self, settings: Settings, metrics: Metrics, own: Sender | None) -> None:
        self._settings = settings
        self._metrics = metrics
        self.senders = {"custom": own} if own else _configured(settings)
        self.is_console = next(iter(self.senders)) == "console"
        self._templates = {name: Templates(settings, name) for name in ("aliyun", "tencent")}
        self.longest_call = 2 * settings.sms_timeout  # one for connecting, one for the reply
        # An application's own sender may share its connections, so we never close those.
        self._deadlines = {
            name: Deadline(self.longest_call, hangs_up=not own) for name in self.senders
        }
        start_at_zero(metrics.sends, self.senders, ("accepted", *Verdict))
        start_at_zero(metrics.receipts, self.senders, ("delivered", "failed"))

    def lacks(self, name: str, kind: str, mainland: bool) -> str | None:
        """Return the cure if that provider cannot send such a message, and otherwise None."""
        if name == "aliyun_auth" and not (kind == "code" and mainland):
            return "Add another provider, as aliyun_auth sends only codes, to the mainland."
        templates = self._templates.get(name)
        if templates and not templates.find(kind, mainland):
            setting = templates.setting(kind, mainland)
            return f"Set {setting} to a separate template that is approved for there."
        return None

    def serving(self, kind: str, mainland: bool) -> list[str]:
        return [name for name in self.senders if not self.lacks(name, kind, mainland)]

    def gaps(self) -> Iterator[str]:
        """Yield a warning for the regions that no provider serves."""
        for kind, mainland in product(self._settings.message_kinds, (True, False)):
            regions = [each for each in self._settings.regions if (each == "CN") == mainland]
            if regions and not self.serving(kind, mainland):
                cures = " ".join(str(self.lacks(name, kind, mainland)) for name in self.senders)
                yield (
                    f"No SMS provider can send {kind}s to {', '.join(regions)}, which REGIONS "
                    f"lists. {cures}"
                )

    def deliver(
        self, message: Message, order: Sequence[str], *, insist: bool
    ) -> list[ProviderReply]:
        """Try each until one accepts. With `insist`, go on after one's limit for the number."""
        final = [Verdict.INVALID_NUMBER, *([] if insist else [Verdict.NUMBER_LIMITED])]
        replies = []
        for name in order:
            replies.append(reply := self.send_through(name, message))
            if reply.error is None or reply.error.verdict in final:
                break
        return replies

    def send_through(self, name: str, message: Message) -> ProviderReply:
        error, reference, sender = None, None, self.senders[name]
        try:
            if name == "console":
                request_id = sender.send(message)
            else:
                request_id = self._deadlines[name].run(lambda: sender.send(message))
            if isinstance(request_id, Accepted):
                request_id, reference = request_id
        except SendError as refusal:
            error, request_id = refusal, refusal.request_id
        except Overdue:
            error, request_id = timeout(), None
        except Stuck:
            cure = "Give the sender a timeout of its own."
            error, request_id = SendError(Verdict.REFUSED, "stuck", cure=cure), None
        except Exception as unexpected:
            # Keep only the error's type, because its text may quote the message.
            error, request_id = SendError(Verdict.UNKNOWN, type(unexpected).__name__), None
        reply = ProviderReply(name, error, reference or message.id)
        outcome = error.verdict.value if error else "accepted"
        self._metrics.sends.labels(name, outcome).inc()
        if name == "console":  # it has logged its own line
            return reply
        details = f"error={error.code if error else '-'} request_id={request_id or '-'}"
        shown = outcome, name, mask(message.phone), without_secrets(details, message)
        level = logging.WARNING if error else logging.INFO
        log.log(level, "sms %s: provider=%s phone=%s %s", *shown)
        return reply


def overall_verdict(replies: Sequence[ProviderReply]) -> Verdict | None:
    """Return the verdict on the whole delivery, or None if a provider accepted the message."""
    verdicts = [reply.error.verdict if reply.error else None for reply in replies]
    if None not in verdicts and Verdict.UNKNOWN in verdicts:  # that attempt may still arrive
        return Verdict.UNKNOWN
    return verdicts[-1]


def without_secrets(text: object, message: Message) -> str:
    shown = str(text)
    for secret in filter(None, (message.phone[-8:], message.code)):
        shown = shown.replace(secret, "***")
    return printable(shown[:200])


def _configured(settings: Settings) -> dict[str, Sender]:
    if "console" in settings.sms_providers and not settings.is_demo:
        raise SettingsError(
            "ENV=production refuses the console sender. "
            "Set SMS_PROVIDERS to some of aliyun, aliyun_auth, tencent, twilio and webhook."
        )
    senders = {}
    for name in settings.sms_providers:
        try:
            provider = import_module(f"hmdp.sms.{name}")
        except ModuleNotFoundError:
            extra = name.removesuffix("_auth")
            raise SettingsError(
                f"SMS_PROVIDERS lists {name}, which needs the extra hmdp[{extra}]. "
                f'In the hmdp folder: pip install ".[{extra}]"'
            ) from None
        senders[name] = provider.build(settings)
        if name != "console":
            require_working_tls(getattr(settings, f"sms_{name}_endpoint", settings.sms_webhook_url))
    return senders
