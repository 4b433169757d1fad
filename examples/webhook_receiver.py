"""A service that keeps a copy of the users, from hmdp's webhooks. See docs/webhooks.md."""

import os

from flask import Flask, abort, request
from standardwebhooks import Webhook, WebhookVerificationError

app = Flask(__name__)
app.logger.setLevel("INFO")
webhook = Webhook(os.environ["WEBHOOK_SECRET"])
users: dict[int, dict[str, object]] = {}
seen: set[str] = set()  # a real service keeps these in its database, for a few days


@app.post("/hmdp")
def receive() -> tuple[str, int]:
    try:
        event = webhook.verify(request.get_data(), dict(request.headers))
    except (WebhookVerificationError, ValueError):
        abort(400)
    if (message_id := request.headers["webhook-id"]) not in seen:  # an event may come twice
        if event["type"] == "user.deleted":
            users.pop(event["data"]["id"], None)
        else:
            users[event["data"]["id"]] = event["data"]
        seen.add(message_id)
        app.logger.info("%s %s", event["type"], event["data"])
    return "", 204  # only once the change is saved, since hmdp will not send it again
