"""Where SMS providers report whether a message arrived."""

import hmac

from flask import Response, jsonify, request

from hmdp.core.errors import NotFound
from hmdp.core.services import current_services
from hmdp.login.codes.records import take_receipts
from hmdp.sms.providers import Providers
from hmdp.sms.receipts import PATH, Callback, ReceiptReader
from hmdp.web import OurBlueprint, public
from hmdp.web.inputs import raw_body

blueprint = OurBlueprint("hmdp_receipts", __name__, url_prefix=PATH)
_LARGEST_BATCH = 1024 * 1024


@blueprint.post("/<provider>/<secret>")
@public
def take(provider: str, secret: str) -> Response:
    services = current_services()
    expected = services.settings.sms_receipt_secret
    reader = services[Providers].senders.get(provider)
    is_right = expected and hmac.compare_digest(expected.encode(), secret.encode())
    if not is_right or not isinstance(reader, ReceiptReader):
        raise NotFound
    headers = {name.lower(): value for name, value in request.headers}
    callback = Callback(request.url, headers, raw_body(_LARGEST_BATCH))
    take_receipts(services, provider, reader.read_receipts(callback))
    return jsonify(reader.receipt_answer)
