"""The clients, on /admin and in its API."""

import re
from typing import Any, ClassVar

from flask import Response, render_template
from marshmallow import Schema, fields, pre_load

from hmdp.addons.oidc import clients
from hmdp.admin.access import admins_only
from hmdp.admin.pages import makers_of
from hmdp.core.services import current_services
from hmdp.web import OurBlueprint, gives, ok, takes, visitor
from hmdp.web.schemas import Checkbox, Input, Line, ResponseSchema, Time

blueprint = OurBlueprint("hmdp_oidc_admin", __name__, url_prefix="/admin/api/oidc", docs_order=60)
pages = OurBlueprint("hmdp_oidc_admin_pages", __name__, url_prefix="/admin", has_pages=True)


class Words(fields.List):  # type: ignore[type-arg]  # not generic in marshmallow 3
    """A list, or a text with white space between its items."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Line(), **kwargs)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> list[Any]:
        listed = self._split(value) if isinstance(value, str) else value
        return super()._deserialize(listed, *args, **kwargs)

    def _serialize(self, value: Any, *_: Any, **__: Any) -> list[Any]:
        return self._split(value or "")

    def _split(self, text: str) -> list[str]:
        return text.split()


class Roles(Words):
    def _split(self, text: str) -> list[str]:
        return re.findall(r"[^\s,，、]+", text)


class ClientOptions(Input):
    example: ClassVar[dict[str, Any]] = {"requiredRoles": ["staff"]}
    rules: ClassVar[dict[str, str]] = {
        "backchannelUri": "bad_client_address",
        "requiredRoles": "bad_role",
    }
    redirect_uris = Words(data_key="redirectUris")
    post_logout_uris = Words(data_key="postLogoutUris")
    backchannel_uri = Line(data_key="backchannelUri")
    required_roles = Roles(data_key="requiredRoles")
    placeholder_email = Checkbox(data_key="placeholderEmail")
    allow_phone = Checkbox(data_key="allowPhone")
    pkce_optional = Checkbox(data_key="pkceOptional")

    @pre_load
    def _drop_blanks(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        """Keep an empty text, which removes what was stored."""
        return {name: value for name, value in data.items() if value is not None}


class NewClient(ClientOptions):
    example: ClassVar[dict[str, Any]] = {
        "name": "grafana",
        "redirectUris": ["https://grafana.example.com/login/generic_oauth"],
    }
    name = Line(required=True)
    redirect_uris = Words(data_key="redirectUris", required=True)


class ListedClient(ResponseSchema):
    name = fields.String()
    id = fields.String(data_key="clientId")
    redirect_uris = Words(data_key="redirectUris")
    post_logout_uris = Words(data_key="postLogoutUris")
    backchannel_uri = fields.String(data_key="backchannelUri")
    required_roles = Roles(
        data_key="requiredRoles", metadata={"description": "None admits everybody"}
    )
    placeholder_email = fields.Boolean(data_key="placeholderEmail")
    allow_phone = fields.Boolean(data_key="allowPhone")
    pkce_optional = fields.Boolean(data_key="pkceOptional")
    created_at = Time(data_key="createdAt")
    made_by = fields.String(data_key="madeBy", metadata={"description": "Such as `admin:7`"})


class Credentials(Schema):
    clientId = fields.String()
    clientSecret = fields.String(metadata={"description": "Shown only this once"})


_CLIENTS = ListedClient(many=True)


@blueprint.get("/clients", operation_id="listOidcClients")
@admins_only
@gives(_CLIENTS)
def listing() -> Response:
    """The OpenID Connect clients."""
    return ok(_CLIENTS.dump(clients.listing(current_services())))


@blueprint.post("/clients", operation_id="addOidcClient")
@admins_only
@gives(Credentials())
@takes(NewClient())
def add(**details: Any) -> Response:
    """Register an OpenID Connect client."""
    client_id, secret = clients.add(current_services(), visitor(), **details)
    return ok({"clientId": client_id, "clientSecret": secret})


@blueprint.patch("/clients/<name>", operation_id="updateOidcClient")
@admins_only
@takes(ClientOptions())
def edit(name: str, **options: Any) -> Response:
    """Change the options of an OpenID Connect client that are given."""
    clients.edit(current_services(), visitor(), name=name, **options)
    return ok()


@blueprint.post("/clients/<name>/secret", operation_id="replaceOidcClientSecret")
@admins_only
@gives(Credentials())
def replace_secret(name: str) -> Response:
    """Replace an OpenID Connect client's secret. The old one stops working at once."""
    client_id, secret = clients.replace_secret(current_services(), visitor(), name=name)
    return ok({"clientId": client_id, "clientSecret": secret})


@blueprint.delete("/clients/<name>", operation_id="revokeOidcClient")
@admins_only
def revoke(name: str) -> Response:
    """Revoke an OpenID Connect client, and all its tokens."""
    clients.revoke(current_services(), visitor(), name=name)
    return ok()


@pages.get("/oidc", strict_slashes=False)
@admins_only
def page() -> str:
    services = current_services()
    if needs := clients.needs(services):
        return render_template("hmdp/oidc/off.html", needs=needs)
    listed = clients.listing(services)
    return render_template(
        "hmdp/oidc/clients.html",
        clients=_CLIENTS.dump(listed),
        makers=makers_of(listed),
        issuer=clients.issuer(services),
    )


@pages.get("/oidc/<name>")
@admins_only
def client_page(name: str) -> str:
    services = current_services()
    if clients.needs(services):
        return page()
    client = ListedClient().dump(clients.named(services, name))
    return render_template("hmdp/oidc/client.html", client=client)
