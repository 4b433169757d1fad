"""For whoever runs the site: starting up, `doctor`, and the key audit."""

from hmdp.core.services import Services
from hmdp.ops import views
from hmdp.ops.doctor import DatabaseNotes, SettingsChecks
from hmdp.ops.doctor_redis import RedisChecks
from hmdp.ops.key_audit.audit import KeyAudits
from hmdp.ops.metrics import Collectors
from hmdp.ops.self_test import SelfTestSteps
from hmdp.web import add_routes


def register(services: Services) -> None:
    services.add(KeyAudits(services.store, services.settings))
    services.add(SettingsChecks(), Collectors(), RedisChecks(), DatabaseNotes(), SelfTestSteps())
    add_routes(services, views.blueprint)
