"""The endpoints, on /admin. Only a command adds one, since it may name any private address."""

from flask import Response, render_template

from hmdp.addons.webhooks import endpoints
from hmdp.admin.access import admins_only
from hmdp.core.services import current_services
from hmdp.web import OurBlueprint, ok, visitor

blueprint = OurBlueprint("hmdp_webhooks", __name__, url_prefix="/admin/api/webhooks", docs_order=72)
pages = OurBlueprint("hmdp_webhook_pages", __name__, url_prefix="/admin", has_pages=True)


@blueprint.post("/<name>/retry", operation_id="retryWebhook")
@admins_only
def retry(name: str) -> Response:
    """Send an endpoint's waiting and failed events now, and turn it on if it is off."""
    endpoints.retry(current_services(), visitor(), name=name)
    return ok()


@pages.get("/webhooks", strict_slashes=False)
@admins_only
def page() -> str:
    statuses = endpoints.statuses(current_services())
    return render_template("hmdp/webhooks/endpoints.html", statuses=statuses)
