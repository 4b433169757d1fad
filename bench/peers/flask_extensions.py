"""Flask-Login with Flask-Session on Redis. The user comes from the session, not a database."""

import os

from flask import Flask, session
from flask_login import LoginManager, UserMixin, current_user, login_required, login_user
from flask_session import Session
from redis import Redis

app = Flask(__name__)
app.config.update(
    SECRET_KEY="for the benchmark only",
    SESSION_TYPE="redis",
    SESSION_REDIS=Redis.from_url(os.environ["REDIS_URL"]),
    PERMANENT_SESSION_LIFETIME=1800,  # slides, as SESSION_REFRESH_EACH_REQUEST is on by default
)
Session(app)
logins = LoginManager(app)


class User(UserMixin):
    def __init__(self, user_id: str) -> None:
        self.id = int(user_id)
        self.nick_name = session["nickName"]


logins.user_loader(User)


@app.post("/login")
def login() -> dict[str, object]:
    session["nickName"] = "user_0123456789"
    login_user(User("1"))
    return {"success": True}


@app.get("/user/me")
@login_required
def me() -> dict[str, object]:
    user = {"id": current_user.id, "nickName": current_user.nick_name, "icon": ""}
    return {"success": True, "data": user}
