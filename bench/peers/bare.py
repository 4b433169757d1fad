"""The ceiling: Flask with no login at all."""

from flask import Flask

app = Flask(__name__)


@app.get("/user/me")
def me() -> dict[str, object]:
    return {"success": True, "data": {"id": 1, "nickName": "user_0123456789", "icon": ""}}
