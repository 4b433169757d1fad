"""`serve` passes on any header, upload and stream, and keeps each kind of work in its pool."""

import hashlib
import random
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest
import requests

from tests import servers
from tests.servers import eventually
from tests.support import (
    NO_SEND_LIMITS,
    at_once,
    console_code,
    log_in_over_http,
    me_over_http,
    outcome,
    phones,
)

APPLICATION = """
import hashlib, pathlib, threading, time
from flask import Flask, Response, current_app, request, send_file
from werkzeug.routing import BaseConverter
from hmdp import Hmdp

app = Flask(__name__)
Hmdp(app)
gates = {}

def gate(name):
    return gates.setdefault(name, threading.Event())

@app.get("/echo/<path:rest>")
def echo(rest):
    headers = {name: value.encode("latin-1").hex() for name, value in request.headers}
    return {"path": rest, "args": request.args, "headers": headers}

class Named(BaseConverter):
    def to_python(self, value):
        return f"{current_app.name} has {value}"

app.url_map.converters["named"] = Named
app.get("/item/<named:item>", endpoint="item")(lambda item: item)

@app.post("/upload")
def upload():
    digest = hashlib.sha256()
    while chunk := request.stream.read(65536):
        digest.update(chunk)
    return digest.hexdigest()

@app.get("/wait/<name>")
def wait(name):
    print(f"waiting at {name}", flush=True)
    return str(gate(name).wait(30))

@app.get("/stream/<name>")
def stream(name):
    def pieces():
        yield "first\\n"
        gate(name).wait(30)
        yield "last\\n"
    return Response(pieces())

@app.post("/endless/<name>")
def endless(name):
    request.get_data()
    def pieces():
        try:
            for _ in range(3000):
                yield "tick\\n"
                time.sleep(0.01)
        except GeneratorExit:
            print(f"{name} was closed", flush=True)
    return Response(pieces())

@app.get("/download")
def download():
    return Response(b"x" * 100_000 for _ in range(1000))

@app.get("/file")
def file():
    return send_file(pathlib.Path("file").resolve())

@app.get("/environ")
def environ():
    return [request.environ[name] for name in ("SERVER_PROTOCOL", "wsgi.multiprocess")]

@app.get("/broken")
def broken():
    def pieces():
        yield "first\\n"
        raise ValueError("halfway")
    return Response(pieces())

def open_gates():
    while True:
        for path in pathlib.Path().glob("*.open"):
            gate(path.stem).set()
        time.sleep(0.02)

threading.Thread(target=open_gates, daemon=True).start()
"""
PUBLIC = "/echo/*,/upload,/wait/*,/stream/*,/endless/*,/item/*,/download,/broken,/file,/environ"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "shop.py").write_text(APPLICATION)
    with servers.serve(folder, application="shop", PUBLIC_PATHS=PUBLIC, **NO_SEND_LIMITS) as server:
        yield SimpleNamespace(
            server=server,
            url=server.url,
            token=log_in_over_http(server),
            open_gate=lambda name: (folder / f"{name}.open").touch(),
        )


def checks(shop):
    """The statuses of both checks, which must not wait for anything."""
    options = {"headers": {"Authorization": shop.token}, "timeout": 2}
    return {requests.get(shop.url + p, **options).status_code for p in ("/user/me", "/auth/verify")}


def connect(shop, request):
    connection = socket.create_connection(("127.0.0.1", shop.server.port), 10)
    connection.sendall(request)
    return connection


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("path", ["/user/me", "/auth/verify", "/me"])
def test_a_neighbouring_cookie_locks_nobody_out(shop, path, encoding):
    for jar in ("city=杭州; hmdp_session={}", "hmdp_session={}; 城市=杭州"):
        headers = {"Cookie": jar.format(shop.token).encode(encoding)}
        assert (
            requests.get(shop.url + path, headers=headers, allow_redirects=False).status_code == 200
        )


def test_a_neighbouring_cookie_stops_no_send(shop):
    headers = {"Cookie": "city=杭州".encode("gbk")}
    assert requests.post(f"{shop.url}/user/code?phone=13500135000", headers=headers).json()[
        "success"
    ]


def test_every_byte_of_a_header_a_path_and_a_query_arrives(shop):
    every_byte = bytes([*range(0x21, 0x7F), *range(0x80, 0x100)])
    headers = {
        "X-Name": every_byte,
        "User-Agent": "浏览器".encode(),
        "Cookie": "city=杭州".encode(),
    }
    seen = requests.get(f"{shop.url}/echo/西湖%2F100%25?q=龙井+茶", headers=headers).json()
    assert {name: bytes.fromhex(seen["headers"][name]) for name in headers} == headers
    assert (seen["path"], seen["args"]) == ("西湖/100%", {"q": "龙井 茶"})


def test_an_underscored_header_does_not_displace_the_proxys(shop):
    for order in (1, -1):
        headers = [("X-Forwarded-For", "proxy"), ("X_Forwarded_For", "visitor")][::order]
        seen = requests.get(f"{shop.url}/echo/x", headers=dict(headers)).json()["headers"]
        assert bytes.fromhex(seen["X-Forwarded-For"]) == b"proxy"


def test_large_and_chunked_uploads_arrive_whole(shop):
    pieces = [bytes([number]) * 100_000 for number in range(200)]
    digest = hashlib.sha256(b"".join(pieces)).hexdigest()
    for body in (b"".join(pieces), iter(pieces)):
        assert requests.post(f"{shop.url}/upload", data=body).text == digest


@pytest.mark.parametrize("size", [100, 1_000_000])
def test_an_upload_that_was_cut_short_is_not_taken_for_whole(shop, size):
    head = b"POST /upload HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    with connect(shop, head + b"%x\r\n%b\r\n" % (size, b"x" * size)) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert not connection.recv(100).startswith(b"HTTP/1.1 200")


def test_a_body_past_our_limit_is_refused_before_it_has_arrived(shop):
    head = b"POST /user/login HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with connect(shop, head + b"Content-Length: 9000000\r\n\r\n") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_stream_is_sent_as_it_is_made(shop):
    with requests.get(f"{shop.url}/stream/a", stream=True, timeout=10) as response:
        lines = response.iter_lines(1)
        assert next(lines) == b"first"
        shop.open_gate("a")
        assert list(lines) == [b"last"]


@pytest.mark.parametrize("upload", [0, 300_000, 2_000_000])
def test_a_stream_stops_when_its_reader_leaves(shop, upload):
    url = f"{shop.url}/endless/{upload}-bytes"
    with requests.post(url, data=b"x" * upload, stream=True, timeout=10) as response:
        assert next(response.iter_lines(1)) == b"tick"
    eventually(lambda: f"{upload}-bytes was closed" in shop.server.log, 10)


def test_a_file_and_a_range_of_it_arrive_whole(shop):
    content = random.Random(0).randbytes(3_000_000)
    (shop.server.folder / "file").write_bytes(content)
    assert requests.get(f"{shop.url}/file").content == content
    part = requests.get(f"{shop.url}/file", headers={"Range": "bytes=700000-1999999"})
    assert (part.status_code, part.content == content[700_000:2_000_000]) == (206, True)


@pytest.mark.parametrize("version", ["HTTP/1.0", "HTTP/1.1"])
def test_the_environ_names_the_protocol(shop, version):
    request = f"GET /environ {version}\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    with connect(shop, request.encode()) as connection, connection.makefile() as answer:
        assert answer.read().endswith(f'["{version}",false]\n')


def test_the_environ_tells_of_other_workers(tmp_path, stack, own_redis):
    (tmp_path / "shop.py").write_text(APPLICATION)
    settings = {"application": "shop", "PUBLIC_PATHS": PUBLIC, "REDIS_URL": own_redis.url}
    server = stack(servers.serve(tmp_path, 2, **settings))
    assert requests.get(f"{server.url}/environ").json() == ["HTTP/1.1", True]


@pytest.mark.external  # it is slow
@pytest.mark.parametrize("paths", [["/stream/a", "/stream/b"], ["/download"]])
def test_a_stop_ends_streams_soon_and_lets_other_requests_finish(tmp_path, stack, paths):
    (tmp_path / "shop.py").write_text(APPLICATION)
    server = stack(servers.serve(tmp_path, application="shop", PUBLIC_PATHS=PUBLIC, THREADS=2))
    # These sleep and hold every thread, or else their client reads nothing.
    streams = [stack(requests.get(server.url + path, stream=True, timeout=20)) for path in paths]
    request = b"GET /wait/c HTTP/1.0\r\nHost: localhost\r\n\r\n"
    slow = stack(connect(SimpleNamespace(server=server), request))
    assert requests.get(f"{server.url}/healthz").ok  # by now the slow one has arrived
    server.process.terminate()
    eventually(lambda: "waiting at c" in server.log, 10)
    (tmp_path / "c.open").touch()
    assert slow.recv(100).startswith(b"HTTP/1.0 200")
    assert server.process.wait(15) == 0
    for stream in streams:
        with pytest.raises(requests.exceptions.ChunkedEncodingError):
            len(stream.content)
    assert "Traceback" not in server.log


def test_an_applications_converters_run_inside_flask(shop):
    assert requests.get(f"{shop.url}/item/tea").text == "shop has tea"


def test_a_stream_that_fails_does_not_look_complete(shop):
    with pytest.raises(requests.RequestException):
        requests.get(f"{shop.url}/broken", timeout=10)
    eventually(lambda: "halfway" in shop.server.log)


def test_a_silent_client_is_cut_off(tmp_path, stack):
    impatient = "from hmdp.server import exchange, request as body\n"
    impatient += "exchange.LONGEST_SILENCE = body.LONGEST_SILENCE = 0.5\n"
    (tmp_path / "shop.py").write_text(APPLICATION + impatient)
    server = stack(servers.serve(tmp_path, application="shop", PUBLIC_PATHS=PUBLIC))
    head = b"POST /upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n\r\n"
    with connect(SimpleNamespace(server=server), head) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
    with requests.get(f"{server.url}/download", stream=True, timeout=10) as response:
        eventually(lambda: "was cut off" in server.log)
        with pytest.raises(requests.RequestException):
            len(response.content)
    assert "Traceback" not in server.log


def test_stalled_uploads_hold_up_nothing(shop, stack):
    for path in (b"/user/login", b"/user/logout", b"/upload"):
        head = b"POST %b HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n\r\n{" % path
        for _ in range(70):
            stack(connect(shop, head))
    assert checks(shop) == {200}
    assert log_in_over_http(shop.server, phones(1)[0], timeout=5)
    assert requests.get(f"{shop.url}/echo/x", timeout=5).ok


def test_an_applications_slow_route_queues_and_holds_up_no_check_or_login(shop):
    with ThreadPoolExecutor(40) as threads:
        waiting = [threads.submit(requests.get, f"{shop.url}/wait/b") for _ in range(40)]
        eventually(lambda: shop.server.log.count("waiting at b") == 16)
        assert checks(shop) == {200}
        with connect(shop, b"GET /wait/abandoned HTTP/1.1\r\nHost: localhost\r\n\r\n"):
            assert log_in_over_http(shop.server, phones(2)[1], timeout=5)
        time.sleep(2.2)  # longer than any of our own requests is left waiting
        assert shop.server.log.count("waiting at b") == 16
        shop.open_gate("b")
    assert {each.result().text for each in waiting} == {"True"}
    assert requests.get(f"{shop.url}/wait/b").ok
    assert "abandoned" not in shop.server.log


def logins(server, count):
    for phone in phones(count):
        requests.post(f"{server.url}/user/code?phone={phone}")
    bodies = [{"phone": phone, "code": console_code(server, phone)} for phone in phones(count)]
    return [partial(requests.post, f"{server.url}/user/login", json=body) for body in bodies]


def test_an_ordinary_burst_of_logins_succeeds(tmp_path, stack, own_redis):
    server = stack(servers.serve(tmp_path, REDIS_URL=own_redis.url, REDIS_TIMEOUT=10))
    tokens = [response.json()["data"] for response in at_once(logins(server, 60))]
    # Checks that arrive together share a round trip, and each must get its own answer.
    answers = at_once(partial(me_over_http, server, token) for token in [*tokens, "0" * 32])
    assert [answer.status_code for answer in answers] == [200] * 60 + [401]
    assert [answer.json()["data"] for answer in answers[:60]] == [
        me_over_http(server, token).json()["data"] for token in tokens
    ]


def test_logins_beyond_what_a_locked_database_can_hold_are_refused_promptly(tmp_path, stack):
    server = stack(servers.serve(tmp_path))
    shop = SimpleNamespace(url=server.url, token=log_in_over_http(server))
    attempts = logins(server, 70)
    database = stack(closing(sqlite3.connect(tmp_path / "instance/hmdp.db")))
    database.execute("BEGIN IMMEDIATE")
    with ThreadPoolExecutor(70) as threads:
        answers = {threads.submit(attempt): attempt for attempt in attempts}
        refused = eventually(lambda: [each for each in answers if each.done()], 2.9)
        assert checks(shop) == {200}
        database.rollback()
    for each in refused:
        assert (outcome(each.result()), each.result().json()["retryAfter"]) == ("rate_limited", 1)
        assert outcome(answers[each]()) == "ok"  # its code was not spent
