"""Join the add-on to an application."""

from functools import partial

from hmdp.abuse.known_devices import KnownDevices
from hmdp.accounts.activity import ActivityLog
from hmdp.addons.dormancy import DORMANT_AFTER, views
from hmdp.addons.dormancy.rules import Clock, is_dormant, start_clock, stop_if_dormant
from hmdp.core.background import PeriodicTask
from hmdp.core.services import Services
from hmdp.core.settings import DAY
from hmdp.login.rules.session import LoginGuards
from hmdp.sessions.store import AdoptionGuards
from hmdp.web import add_routes
from hmdp.web.templating import PageParts


def register(services: Services) -> None:
    add_routes(services, views.blueprint)
    services.add(Clock(services))
    services.tasks.append(PeriodicTask("Starting dormancy's clock", start_clock, every=5))
    if period := DORMANT_AFTER(services.settings):
        activity = services[ActivityLog]
        activity.period_length = min(activity.period_length, period // 100 + 1)
        activity.records_sign_ups = True  # `create_time` has no time zone, so it could seem older
        services[KnownDevices].cookie_lifetime = 400 * DAY  # the longest that browsers keep one
        services[LoginGuards].append(partial(stop_if_dormant, services))
        services[AdoptionGuards].append(partial(is_dormant, services))
        services[PageParts].extend(views.PARTS)
