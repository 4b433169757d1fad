"""Drive the application as its users do."""

import json
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import click
import requests
from flask import Flask
from flask.cli import ScriptInfo
from sqlalchemy import text

from hmdp import Hmdp, create_app, get_redis
from hmdp.sessions.revocation.queries import HIGHEST_ID
from hmdp.sms.outbox import Outbox
from tests.servers import HMDP, environment, eventually

PHONE, OTHER_PHONE, ADMIN_PHONE = "13800138000", "13900139000", "13700137000"
UUID = "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c"
PASSWORD = "correct horse"
HTML = {"Accept": "text/html,*/*;q=0.8"}
FOREIGN = {"Sec-Fetch-Site": "same-site", "Origin": "http://evil.test"}
API = "/admin/api"
DEVICE = "X-Hmdp-Device"
NO_SEND_LIMITS = {"CODE_COOLDOWN": 0, "LIMIT_SEND_PHONE": "", "LIMIT_SEND_IP": ""}


def new_host(**config):
    """An ordinary Flask application, whose folder is the test's."""
    app = Flask("host", root_path=str(Path.cwd()), instance_path=str(Path("instance").resolve()))
    app.config.update(config)
    return app


def as_under(command):
    """An application that is made inside this block is made as by that command of `flask`."""
    return click.Context(click.Command(command), obj=ScriptInfo())


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def phones(count):
    return [f"1380000{number:04d}" for number in range(count)]


def at_once(calls):
    """Run the calls on a thread each, released together."""
    calls = list(calls)
    barrier = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(lambda call: (barrier.wait(30), call())[1], calls))


def outcome(response):
    body = response.json() if callable(response.json) else response.json
    return "ok" if body["success"] else body["errorCode"]


def without_ids(response):
    """The answer, less the id of its delivery, which is random."""
    body = response.json
    return body | ({"delivery": {"state": body["delivery"]["state"]}} if "delivery" in body else {})


def wrong(code):
    return f"{(int(code) + 1) % 1_000_000:06d}"


def edit(site, token, **changes):
    return site.call("PATCH", "/user/me", token, changes)


def jar(*tokens):
    return {"Cookie": "; ".join(f"hmdp_session={token}" for token in tokens)}


def ttl(site, token):
    return site.redis.ttl(f"login:token:{token}")


def just_before_the_transaction(site, monkeypatch, other_request):
    site.stop_background_work()
    database, transaction = site.services.db, site.services.db.transaction

    def overtaken():
        monkeypatch.setattr(database, "transaction", transaction)
        assert outcome(*at_once([other_request])) == "ok"
        return transaction()

    monkeypatch.setattr(database, "transaction", overtaken)


def status(site, token):
    return site.get("/user/me", token).status_code


def stored(client, *tokens):
    """Those that Redis holds, and so a Java backend would accept. A check could end them itself."""
    return [token for token in tokens if client.exists(f"login:token:{token}")]


def run_hmdp(*arguments, **settings):
    return subprocess.run(
        [*HMDP, *arguments], env=environment(settings), capture_output=True, text=True, timeout=60
    )


class Inbox:
    """An application's own sender."""

    def __init__(self):
        self.messages = []

    def send(self, message):
        self.messages.append(message)

    def to(self, phone, kind="code"):
        return [m for m in self.messages if m.phone.endswith(phone) and m.kind == kind]


class Site:
    """One application in this process."""

    def __init__(self, config, sender, host=None):
        """With a `host`, hmdp is added to that Flask application instead of making its own."""
        self.inbox, config = sender, {"ENV": "demo"} | config
        if host:
            host.config.update({f"HMDP_{name}": value for name, value in config.items()})
            Hmdp(host, sms_sender=sender)
        self.app = host or create_app(config, sms_sender=sender)
        self.services = self.app.extensions["hmdp"]

    def call(self, method, path, token=None, json=None, *, ip="127.0.0.1", headers=(), **more):
        headers = dict(headers) | ({"Authorization": token} if token else {})
        client = self.app.test_client(use_cookies=False)
        more |= {} if json is None else {"json": json}
        base = {"REMOTE_ADDR": ip}
        return client.open(path, method=method, headers=headers, environ_base=base, **more)

    def get(self, path, token=None, **more):
        return self.call("GET", path, token, **more)

    def post(self, path, token=None, json=None, **more):
        return self.call("POST", path, token, json, **more)

    def data(self, path, token):
        answer = self.get(path, token).json
        assert answer["success"], answer
        return answer.get("data")

    def send(self, phone=PHONE, **more):
        return self.post("/user/code", json={"phone": phone}, **more)

    def code(self, phone=PHONE):
        before = len(self.inbox.to(phone))
        assert outcome(self.send(phone)) == "ok"
        return eventually(lambda: self.inbox.to(phone)[before:])[-1].code

    def delivery(self, delivery_id):
        return self.data(f"/user/code/{delivery_id}", None)["state"]

    @cached_property
    def support_key(self):
        return self.service_key("support")

    def look_up(self, phone=PHONE):
        return self.post(f"{API}/phones/lookup", self.support_key, {"phone": phone}).json["data"]

    def messages(self, phone=PHONE):
        return [
            (m["provider"], m["state"], m.get("error")) for m in self.look_up(phone)["messages"]
        ]

    def device(self, phone=PHONE, **more):
        """Log in, and return the header that makes this device known."""
        response = self.try_login(phone, code=self.code(phone), **more)
        return {DEVICE: response.headers[DEVICE]}

    def try_login(self, phone=PHONE, *, ip="127.0.0.1", headers=(), **body):
        return self.post("/user/login", json={"phone": phone, **body}, ip=ip, headers=headers)

    def login(self, phone=PHONE, **more):
        proof = {} if "password" in more else {"code": self.code(phone)}
        answer = self.try_login(phone, **proof, **more).json
        assert answer["success"], answer
        return answer["data"]

    def cookie(self, phone=PHONE, **more):
        response = self.try_login(phone, code=self.code(phone), cookie=True, **more)
        return {"Cookie": response.headers["Set-Cookie"].partition(";")[0]}

    def with_password(self, phone=PHONE):
        token = self.login(phone)
        body = {"password": PASSWORD, "code": self.code(phone)}
        assert outcome(self.call("PUT", "/user/password", token, body)) == "ok"
        return token

    def state(self, token):
        return outcome(self.get("/user/me", token))

    def id_of(self, token):
        return self.data("/user/me", token)["id"]

    def command(self, *arguments):
        # click 8.1 captures stderr only if asked to, and then leaves it out of `output`.
        options = {"mix_stderr": False} if version("click").startswith("8.1.") else {}
        ran = self.app.test_cli_runner(**options).invoke(args=arguments, catch_exceptions=False)
        streams = {"stdout": ran.stdout, "stderr": ran.stderr, "output": ran.stdout + ran.stderr}
        return SimpleNamespace(exit_code=ran.exit_code, **streams)

    def admin(self):
        self.post("/user/logout", self.login(ADMIN_PHONE))
        assert self.command("users", "promote", ADMIN_PHONE).exit_code == 0
        return self.login(ADMIN_PHONE)

    def service_key(self, name="backend", *options):
        return "Bearer " + self.command("services", "add", name, *options).stdout.splitlines()[-1]

    def sql(self, statement, **values):
        with self.services.db.engine.begin() as connection:
            result = connection.execute(text(statement), values)
            return [tuple(row) for row in result] if result.returns_rows else None

    def own_redis(self):
        with self.app.app_context():
            return get_redis()

    def java_session(self, user_id, token="a" * 32, ttl=1800, **fields):
        fields = {"id": user_id, "nickName": "小鱼同学", "icon": "/imgs/a.jpg"} | fields
        key = self.services.settings.token_prefix + token
        for name, value in fields.items():
            if value:
                self.redis.hset(key, name, value)
        self.redis.expire(key, ttl)
        return token

    def wait_for_the_outbox(self):
        queues, size = self.services[Outbox]._queues.values(), self.services.settings.sms_queue_size
        eventually(lambda: all(queue._room._value == size for queue in queues))

    def stop_background_work(self):
        """For a test that counts calls or intercepts them. The first request starts that work."""
        for task in self.services.tasks:
            task.stopped.set()
            if task.thread:
                task.thread.join()

    def do_background_work(self):
        """Stop the periodic tasks, and run each of them once here, on what is stored now."""
        self.stop_background_work()
        for task in self.services.tasks:
            self.services.poll.latest(HIGHEST_ID, max_age=0)
            task.action(self.services)

    def close(self):
        self.stop_background_work()
        self.services.close()


def console_code(server, phone=PHONE):
    return eventually(lambda: re.findall(rf"SMS to {re.escape(phone)}: (\d{{6}})", server.log))[-1]


def log_in_over_http(server, phone=PHONE, base=None, **options):
    """For a server that prints its codes."""
    base = base or server.url
    assert outcome(requests.post(f"{base}/user/code?phone={phone}", **options)) == "ok"
    body = {"phone": phone, "code": console_code(server, phone)}
    return requests.post(f"{base}/user/login", json=body, **options).json()["data"]


def me_over_http(server, token):
    return requests.get(f"{server.url}/user/me", headers={"Authorization": token}, timeout=20)


class MockService(ThreadingHTTPServer):
    """Records requests, and gives each the same `reply`. While `hangs`, it answers none.

    While it `drips`, a reply never ends, and `hang_ups` counts the clients that gave up on one.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Recorder)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.drips, self.hang_ups = None, []
        self.reply()
        self.released = threading.Event()
        self.released.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reply(self, status=200, body="", **headers):
        self.answer = status, body if isinstance(body, str) else json.dumps(body), headers

    def answer_to(self, request):
        return self.answer

    def hang(self):
        self.released.clear()

    def handle_error(self, *_):
        pass  # clients that time out are the point

    def __exit__(self, *_):
        self.drips = None
        self.released.set()
        self.shutdown()
        self.server_close()


class _Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, body=body
        )
        self.server.requests.append(asked)
        self.server.released.wait(30)
        if self.server.drips:
            return self._drip(self.server.drips)
        status, reply, headers = self.server.answer_to(asked)
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.encode())))
        self.end_headers()
        self.wfile.write(reply.encode())

    def _drip(self, part):
        start = {"headers": b"X-Slow: ", "body": b"Content-Length: 100000\r\n\r\n"}[part]
        try:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n" + start)
            for _ in range(1500):
                self.wfile.write(b" ")
                time.sleep(0.02)
        except OSError:
            self.server.hang_ups.append(part)

    do_GET = do_POST

    def log_message(self, *_):
        pass


REMEMBERED = f"Max-Age={(7 + 30) * 86400};"  # the cookie outlasts its session


def keys_but_refusals(site):
    """What Redis holds, apart from the record of why a phone was refused."""
    return [key for key in site.redis.scan_iter() if not key.startswith("login:refusal:")]
