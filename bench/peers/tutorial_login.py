"""The tutorial's send and login, ported literally: no limits, no index, no audit trail."""

import os
import re
import secrets

from flask import Flask, request
from flask_sqlalchemy import SQLAlchemy
from redis import Redis
from sqlalchemy import event

app = Flask(__name__)
app.config["SQLALCHEMY_DATABASE_URI"] = os.environ["DATABASE_URL"]
app.logger.setLevel("INFO")
db = SQLAlchemy(app)
redis = Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
PHONE = re.compile(r"1[3-9]\d{9}")


class User(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    phone = db.Column(db.String(11), unique=True)
    nick_name = db.Column(db.String(32))
    icon = db.Column(db.String(255), default="")


with app.app_context():
    # As hmdp sets SQLite up, or this side would be timing the disk.
    for pragma in ("PRAGMA journal_mode=WAL", "PRAGMA synchronous=NORMAL"):
        event.listen(db.engine, "connect", lambda sqlite, _, sql=pragma: sqlite.execute(sql))
    db.create_all()


@app.post("/user/code")
def send_code() -> dict[str, object]:
    phone = request.args["phone"]
    if not PHONE.fullmatch(phone):
        return {"success": False}
    code = f"{secrets.randbelow(1_000_000):06d}"
    redis.set(f"login:code:{phone}", code, ex=120)
    app.logger.info("SMS to %s: %s", phone, code)
    return {"success": True}


@app.post("/user/login")
def log_in() -> dict[str, object]:
    phone, code = request.json["phone"], request.json["code"]
    if not PHONE.fullmatch(phone) or redis.get(f"login:code:{phone}") != code:
        return {"success": False}
    user = db.session.scalar(db.select(User).filter_by(phone=phone))
    if user is None:
        user = User(phone=phone, nick_name=f"user_{secrets.token_hex(5)}")
        db.session.add(user)
        db.session.commit()
    token = secrets.token_hex(16)
    card = {"id": user.id, "nickName": user.nick_name, "icon": user.icon}
    redis.hset(f"login:token:{token}", mapping=card)
    redis.expire(f"login:token:{token}", 1800)
    return {"success": True, "data": token}
