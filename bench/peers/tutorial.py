"""The tutorial's two interceptors, ported literally: HGETALL, then EXPIRE."""

import os

from flask import Flask, abort, g, request
from redis import Redis

app = Flask(__name__)
redis = Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)


@app.before_request
def refresh_token() -> None:
    key = f"login:token:{request.headers.get('Authorization')}"
    g.user = redis.hgetall(key)
    if g.user:
        redis.expire(key, 1800)


@app.before_request
def require_login() -> None:
    if not g.user:
        abort(401)


@app.get("/user/me")
def me() -> dict[str, object]:
    return {"success": True, "data": g.user | {"id": int(g.user["id"])}}
