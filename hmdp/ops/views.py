"""Probes for load balancers and orchestrators."""

from flask import Response

from hmdp.core.db import schema
from hmdp.core.db.failures import as_failures
from hmdp.core.errors import InternalError, Unavailable
from hmdp.core.services import current_services
from hmdp.sessions.store import Sessions
from hmdp.web import OurBlueprint, ok, public

blueprint = OurBlueprint("hmdp_health", __name__, docs_order=80)


@blueprint.get("/healthz", operation_id="checkHealth")
@public
def alive() -> Response:
    """200 while the process runs."""
    return ok()


@blueprint.get("/readyz", operation_id="checkReadiness")
@public
def ready() -> Response:
    """200 when Redis answers, and the database answers and is migrated."""
    current_services().store.ping()
    current_services()[Sessions].check_health()
    try:
        with as_failures():
            is_behind = schema.needs_upgrade(current_services().db)
    except InternalError:
        raise Unavailable("database_refused") from None  # a probe knows only ready or not
    if is_behind:
        raise Unavailable("needs_upgrade")
    return ok()
