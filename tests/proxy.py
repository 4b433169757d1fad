"""A stand-in for Aliyun Tair's proxy, after the rule that its documentation gives for scripts."""

import re
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import hiredis

_KEY_IN_A_VARIABLE = re.compile(rb"redis\.p?call\('\w+', (?!KEYS\[)")
_REFUSAL = (
    b"-ERR bad lua script for redis cluster, all the keys that the script uses should be passed "
    b"using the KEYS array\r\n"
)


class ScriptCheckingProxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, redis):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.redis_port, self.checks_scripts = redis.port, True
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass  # connections are cut when the test ends

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        commands, replies = hiredis.Reader(), hiredis.Reader()
        with socket.create_connection(("127.0.0.1", self.server.redis_port)) as redis:
            while data := self.request.recv(65536):
                commands.feed(data)
                while command := commands.gets():
                    self.request.sendall(self._answer(command, redis, replies))

    def _answer(self, command, redis, replies):
        is_checked = self.server.checks_scripts and command[0] == b"EVAL"
        if is_checked and _KEY_IN_A_VARIABLE.search(command[1]):
            return _REFUSAL
        redis.sendall(hiredis.pack_command(tuple(command)))
        answer = b""
        while replies.gets() is False and (data := redis.recv(65536)):
            replies.feed(data)
            answer += data
        return answer
