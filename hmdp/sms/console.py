"""The demo's sender: the code goes to the log."""

import logging

from hmdp.core.settings import Settings
from hmdp.sms.sender import Message

log = logging.getLogger(__name__)


class ConsoleSender:
    def send(self, message: Message) -> None:
        log.warning(
            "SMS to %s: %s", message.phone.removeprefix("+86"), message.code or message.text
        )


def build(settings: Settings) -> ConsoleSender:
    return ConsoleSender()
