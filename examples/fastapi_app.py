"""A FastAPI application behind hmdp. Run: uvicorn examples.fastapi_app:app --port 9000"""

import os

from fastapi import FastAPI, Request

from hmdp.client import Client
from hmdp.middleware import ASGIMiddleware

app = FastAPI()
centre = Client(os.environ.get("CENTRE_URL", "http://127.0.0.1:5000"))
app.add_middleware(ASGIMiddleware, client=centre, public=["/ping"])


@app.api_route("/orders", methods=["GET", "POST"])
def orders(request: Request) -> dict[str, object]:
    identity = request.scope["hmdp.identity"]
    return {"owner": identity.user.id, "source": identity.source}


@app.get("/ping")
def ping() -> str:
    return "pong"
