"""Users' tables, their state and passwords, and the audit trail."""

from hmdp.accounts import phone_tails
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.accounts.passwords import Passwords
from hmdp.accounts.profile_cache import ProfileCache
from hmdp.core.background import PeriodicTask
from hmdp.core.services import Services


def register(services: Services) -> None:
    db, settings = services.db, services.settings
    services.add(AuditTrail(db, settings.audit_retention), ActivityLog(db))
    services.add(FailedAttempts(db), Passwords(services.slow_work))
    services.add(ProfileCache(services.store, settings))
    services.tasks.append(PeriodicTask("Saving the users' activity", save_activity, every=1))
    services.tasks.append(
        PeriodicTask("Indexing the phones", lambda s: phone_tails.index_more(s.db), 5)
    )


def save_activity(services: Services) -> bool:
    return services[ActivityLog].save() | services[FailedAttempts].save()
