"""Most tests make an application. These spare each the work that would be the same for all."""

import gc
from functools import cache

from jinja2 import BytecodeCache
from werkzeug.routing import Rule


class _Templates(BytecodeCache):
    """Jinja compares the source's checksum, so a test's own template is still compiled."""

    def __init__(self):
        self._compiled = {}

    def load_bytecode(self, bucket):
        bucket.code = self._compiled.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket):
        self._compiled[bucket.key, bucket.checksum] = bucket.code


TEMPLATES = _Templates()


def take():
    # Werkzeug compiles two functions for `url_for` with each rule. A test calls few of them.
    compile_now = Rule._compile_builder

    def compile_when_called(rule, append_unknown=True):
        compiled = cache(lambda: compile_now(rule, append_unknown))
        return lambda self, /, **values: compiled()(self, **values)

    Rule._compile_builder = compile_when_called
    gc.freeze()  # or each full collection would walk all that was imported
    gc.set_threshold(20_000)
