"""黑马点评的短信登录，照教程原样写成一个文件。它的毛病和练习见 docs/walkthrough.zh.md。"""

import re
import secrets

import fakeredis
from flask import Blueprint, Flask, g, request
from flask_sqlalchemy import SQLAlchemy
from marshmallow import EXCLUDE, Schema, fields, validate

PHONE = re.compile(r"1[3-9][0-9]{9}\Z")
PUBLIC_PATHS = {"/user/code", "/user/login"}  # 对应教程的 excludePathPatterns
CODE_TTL, TOKEN_TTL = 120, 1800  # 单位是秒

# 用内存模拟 Redis，无需安装。想连真的 Redis，把 fakeredis.FakeRedis 换成 redis-py 的 Redis。
redis = fakeredis.FakeRedis(decode_responses=True)
db = SQLAlchemy()
blueprint = Blueprint("user", __name__, url_prefix="/user")


class User(db.Model):
    __tablename__ = "tb_user"
    id = db.Column(db.Integer, primary_key=True)
    phone = db.Column(db.String(11), unique=True)
    nick_name = db.Column(db.String(32))
    icon = db.Column(db.String(255), default="")


class LoginForm(Schema):  # 对应教程的 LoginFormDTO
    phone = fields.String(required=True, validate=validate.Regexp(PHONE))
    code = fields.String(required=True)


login_form = LoginForm(unknown=EXCLUDE)


@blueprint.post("/code")
def send_code() -> dict:
    """第一步：发送验证码。"""
    phone = request.args.get("phone", "")
    if not PHONE.match(phone):  # 1. 校验手机号
        return {"success": False, "errorMsg": "手机号格式错误"}
    code = f"{secrets.randbelow(1_000_000):06d}"  # 2. 生成六位验证码
    redis.set(f"login:code:{phone}", code, ex=CODE_TTL)  # 3. 存入 Redis，到期自动删除
    print(f"发给 {phone} 的验证码：{code}", flush=True)  # 4. 用打印代替发短信
    return {"success": True}


@blueprint.post("/login")
def log_in() -> dict:
    """第二步：登录，新手机号自动注册。"""
    form = request.get_json(force=True, silent=True) or {}
    if login_form.validate(form):  # 1. 校验表单，返回值是错误清单
        return {"success": False, "errorMsg": "请填写正确的手机号和验证码"}
    phone = form["phone"]
    if redis.get(f"login:code:{phone}") != form["code"]:  # 2. 比对验证码
        return {"success": False, "errorMsg": "验证码错误"}

    user = db.session.scalar(db.select(User).filter_by(phone=phone))  # 3. 查用户，没有就注册
    if user is None:
        user = User(phone=phone, nick_name=f"user_{secrets.token_hex(5)}")
        db.session.add(user)
        db.session.commit()

    token = secrets.token_hex(16)  # 4. 生成别人猜不到的 token
    user_dto = {"id": user.id, "nickName": user.nick_name, "icon": user.icon}  # 不含手机号
    redis.hset(f"login:token:{token}", mapping=user_dto)  # 5. 把用户存成 hash，再设置有效期
    redis.expire(f"login:token:{token}", TOKEN_TTL)
    return {"success": True, "data": token}  # 6. 客户端以后把它放在 Authorization 头里


@blueprint.get("/me")
def me() -> dict:
    return {"success": True, "data": g.user | {"id": int(g.user["id"])}}


@blueprint.post("/logout")
def log_out() -> dict:
    redis.delete(f"login:token:{request.headers['Authorization']}")
    return {"success": True}


def load_user() -> None:
    """第三步：校验登录状态。第一个拦截器经过所有路径，只刷新有效期，从不拒绝。"""
    key = f"login:token:{request.headers.get('Authorization')}"
    g.user = redis.hgetall(key)  # g 相当于教程的 UserHolder，请求结束后自动清空
    if g.user:
        redis.expire(key, TOKEN_TTL)


def require_login() -> tuple[dict, int] | None:
    """第二个拦截器：路径不公开，又没有登录，就返回 401。返回 None 表示放行。"""
    if not g.user and request.path not in PUBLIC_PATHS:
        return {"success": False, "errorMsg": "请先登录"}, 401
    return None


def create_app(database_url: str = "sqlite://") -> Flask:  # 默认的数据库也在内存里
    app = Flask(__name__)
    app.config["SQLALCHEMY_DATABASE_URI"] = database_url
    app.json.ensure_ascii = False  # 响应里直接显示中文
    db.init_app(app)
    app.register_blueprint(blueprint)
    app.before_request(load_user)  # 按注册的顺序执行，相当于 order(0) 和 order(1)
    app.before_request(require_login)
    with app.app_context():
        db.create_all()
    return app
