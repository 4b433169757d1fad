"""Ask for a proof of work before a code is sent. See docs/abuse.md."""

from typing import Annotated

from hmdp.core.settings import Setting, types

_Mode = Annotated[str, types.one_of("off", "auto", "always")]

CHALLENGE = Setting("CHALLENGE", _Mode, "off", turns_on=True)
CHALLENGE_AFTER = Setting("CHALLENGE_AFTER", types.ZeroOrMore, 20)
