"""Another Flask application behind hmdp. Run: flask --app examples/flask_app.py run -p 9000"""

import os

from flask import Flask, request

from hmdp.client import Client
from hmdp.middleware import WSGIMiddleware

app = Flask(__name__)
centre = Client(os.environ.get("CENTRE_URL", "http://127.0.0.1:5000"))
app.wsgi_app = WSGIMiddleware(app.wsgi_app, centre, public=["/ping"])


@app.route("/orders", methods=["GET", "POST"])
def orders() -> dict[str, object]:
    identity = request.environ["hmdp.identity"]
    return {"owner": identity.user.id, "source": identity.source}


@app.get("/ping")
def ping() -> str:
    return "pong"
