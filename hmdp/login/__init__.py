"""The tutorial's login.

Start with the routes in views.py. The three steps are send_code.py, log_in.py and check_login.py,
and hooks.py has the two interceptors. What production adds is in the subfolders.
"""

import logging

from hmdp.core.services import Services
from hmdp.core.user_text import hide_receipt_secret
from hmdp.login import views
from hmdp.login.codes import receipts
from hmdp.login.codes.rules import SendGuards
from hmdp.login.codes.store import Codes
from hmdp.login.rules.proofs import Factors
from hmdp.login.rules.session import LoginGuards
from hmdp.login.web import pages  # noqa: F401 (it adds /login to the pages' blueprint)
from hmdp.web import add_routes


def register(services: Services) -> None:
    services.add(Codes(services.store, services.settings), SendGuards(), LoginGuards(), Factors())
    add_routes(services, views.blueprint, receipts.blueprint)
    if services.settings.sms_receipt_secret:
        # Reading app.logger would add a handler, before a host has set its logging up.
        logging.getLogger(services.app.name).addFilter(hide_receipt_secret)
