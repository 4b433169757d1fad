"""Sending SMS. To use a gateway of your own, pass a `Sender` to `create_app`."""

from hmdp.sms.sender import Message, Sender, SendError, Verdict

__all__ = ["Message", "SendError", "Sender", "Verdict"]
