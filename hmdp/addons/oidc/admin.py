"""The clients, on /admin and in its API."""

from typing import Any, ClassVar

from flask import Response, render_template
from marshmallow import Schema, fields

from hmdp.addons.oidc import clients
from hmdp.admin.access import admins_only
from hmdp.admin.pages import makers_of
from hmdp.core.services import current_services
from hmdp.web import OurBlueprint, gives, ok, takes, visitor
from hmdp.web.schemas import Checkbox, Input, Line, ResponseSchema, Time

blueprint = OurBlueprint("hmdp_oidc_admin", __name__, url_prefix="/admin/api/oidc", docs_order=60)
pages = OurBlueprint("hmdp_oidc_admin_pages", __name__, url_prefix="/admin", has_pages=True)


class Addresses(fields.List):  # type: ignore[type-arg]  # not generic in marshmallow 3
    """A list, or a text with one to a line."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Line(), **kwargs)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> list[Any]:
        listed = value.split() if isinstance(value, str) else value
        return super()._deserialize(listed, *args, **kwargs)

    def _serialize(self, value: Any, *_: Any, **__: Any) -> list[Any]:
        return list(value.split())


class NewClient(Input):
    example: ClassVar[dict[str, Any]] = {
        "name": "grafana",
        "redirectUris": ["https://grafana.example.com/login/generic_oauth"],
    }
    rules: ClassVar[dict[str, str]] = {"backchannelUri": "bad_client_address"}
    name = Line(required=True)
    redirect_uris = Addresses(data_key="redirectUris", required=True)
    post_logout_uris = Addresses(data_key="postLogoutUris")
    backchannel_uri = Line(data_key="backchannelUri")
    allow_phone = Checkbox(data_key="allowPhone")
    pkce_optional = Checkbox(data_key="pkceOptional")


class ListedClient(ResponseSchema):
    name = fields.String()
    id = fields.String(data_key="clientId")
    redirect_uris = Addresses(data_key="redirectUris")
    post_logout_uris = Addresses(data_key="postLogoutUris")
    backchannel_uri = fields.String(data_key="backchannelUri")
    allow_phone = fields.Boolean(data_key="allowPhone")
    pkce_optional = fields.Boolean(data_key="pkceOptional")
    created_at = Time(data_key="createdAt")
    made_by = fields.String(data_key="madeBy", metadata={"description": "Such as `admin:7`"})


class Credentials(Schema):
    clientId = fields.String()
    clientSecret = fields.String(metadata={"description": "Shown only this once"})


_CLIENTS = ListedClient(many=True)


@blueprint.get("/clients")
@admins_only
@gives(_CLIENTS)
def listing() -> Response:
    """The OpenID Connect clients."""
    return ok(_CLIENTS.dump(clients.listing(current_services())))


@blueprint.post("/clients")
@admins_only
@gives(Credentials())
@takes(NewClient())
def add(**details: Any) -> Response:
    """Register an OpenID Connect client."""
    client_id, secret = clients.add(current_services(), visitor(), **details)
    return ok({"clientId": client_id, "clientSecret": secret})


@blueprint.delete("/clients/<name>")
@admins_only
def revoke(name: str) -> Response:
    """Revoke an OpenID Connect client, and all its tokens."""
    clients.revoke(current_services(), visitor(), name=name)
    return ok()


@pages.get("/oidc", strict_slashes=False)
@admins_only
def page() -> str:
    services = current_services()
    listed = clients.listing(services)
    return render_template(
        "hmdp/oidc/clients.html",
        clients=_CLIENTS.dump(listed),
        makers=makers_of(listed),
        issuer=clients.issuer(services),
    )
