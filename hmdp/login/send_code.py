"""Step 1 of the tutorial: send a code."""

from hmdp.core.services import Services
from hmdp.login.codes.delivery import DeliveryStatus, deliver_code
from hmdp.login.codes.rules import CodeRequest, allowed_send
from hmdp.login.codes.store import Codes, random_code


def send_code(services: Services, phone: str, request: CodeRequest) -> DeliveryStatus:
    # 1. Check the phone. The route has checked its spelling, and this applies the site's rules.
    with allowed_send(services, phone, request) as send:
        # 2. Make a code of six random digits.
        code = random_code()

        # 3. Save it for two minutes. If a code is waiting already, we get that one back, so that
        #    a message which arrives late still works.
        #    Redis: SET login:code:<phone> <code> EX 120, in login/codes/lua/issue_code.lua
        code = services[Codes].save(phone, code, send.options)

        # 4. Send it by SMS. The demo prints it in the terminal instead.
        return deliver_code(services, send, code)
