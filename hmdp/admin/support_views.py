"""The admin's JSON routes for messages, limits and blocks."""

from flask import Response

from hmdp.abuse import block_queries as blocks
from hmdp.abuse.blocks import add_block, remove_block
from hmdp.admin import support as phone_support
from hmdp.admin.views import admins_and_services
from hmdp.core.services import current_services
from hmdp.sessions.stats import Stats
from hmdp.web import schemas, shapes
from hmdp.web.envelope import ok
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import gives, takes
from hmdp.web.visitors import visitor

blueprint = OurBlueprint("hmdp_support", __name__, url_prefix="/admin/api")


@blueprint.post("/phones/lookup")
@admins_and_services
@gives(shapes.FINDINGS)
@takes(schemas.Phone())
def look_up(phone: str) -> Response:
    """Any phone's latest messages, newest first, and the limits that refuse it now."""
    return ok(shapes.FINDINGS.dump(phone_support.look_up(current_services(), phone)))


@blueprint.post("/phones/unlock")
@admins_and_services
@takes(schemas.Phone())
def unlock(phone: str) -> Response:
    """Lift a phone's own limits on sends and guesses. A key leaves that on wrong app codes."""
    phone_support.unlock(current_services(), phone, visitor())
    return ok()


@blueprint.get("/stats/codes")
@admins_and_services
@gives(shapes.CODE_COUNTS)
def code_counts() -> Response:
    """What became of the last 14 days' codes, by day and provider."""
    return ok(shapes.CODE_COUNTS.dump(current_services()[Stats].code_counts()))


@blueprint.get("/blocks")
@admins_and_services
@gives(shapes.BLOCKS)
def list_blocks() -> Response:
    """The phone prefixes and networks that get no code."""
    return ok(shapes.BLOCKS.dump(blocks.listing(current_services().db)))


@blueprint.post("/blocks")
@admins_and_services
@takes(schemas.Block(), query=True)
def block(pattern: str) -> Response:
    """Block a phone prefix such as `+86170`, or a network such as `203.0.113.0/24`."""
    add_block(current_services(), pattern, visitor())
    return ok()


@blueprint.delete("/blocks")
@admins_and_services
@takes(schemas.Block(), query=True)
def unblock(pattern: str) -> Response:
    """Remove a block. The query may give `pattern` instead."""
    remove_block(current_services(), pattern, visitor())
    return ok()
