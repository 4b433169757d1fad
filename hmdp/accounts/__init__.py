"""Users' tables, their state and passwords, and the audit trail."""

import time

from hmdp.accounts import phone_tails
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.events import Events
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.accounts.models import AuditEntry
from hmdp.accounts.passwords import Passwords
from hmdp.accounts.profile_cache import ProfileCache
from hmdp.core.background import PeriodicTask
from hmdp.core.db.pruning import prune
from hmdp.core.services import Services


def register(services: Services) -> None:
    db, settings = services.db, services.settings
    services.add(AuditTrail(db, settings.audit_retention), ActivityLog(db))
    services.add(FailedAttempts(db), Passwords(services.slow_work))
    services.add(ProfileCache(services.store, settings), Events())
    services.tasks += [
        PeriodicTask("Saving the users' activity", save_activity, every=1),
        PeriodicTask("Indexing the phones", phone_tails.Indexer(), every=5),
        PeriodicTask("Pruning the audit trail", prune_audit_trail, every=5),
    ]


def save_activity(services: Services) -> bool:
    return services[ActivityLog].save() | services[FailedAttempts].save()


def prune_audit_trail(services: Services) -> bool:
    return prune(services, AuditEntry, before=time.time() - services.settings.audit_retention)
