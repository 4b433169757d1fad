"""Refuse to start under a WSGI server whose options would break us later."""

import sys

from hmdp.core.settings import SettingsError


def require_threads() -> None:
    if not getattr(sys.modules.get("uwsgi"), "has_threads", True):
        raise SettingsError(
            "uWSGI runs no threads here, so no message would be sent and no revocation replayed. "
            "Start it with --enable-threads."
        )


def require_working_tls(url: str) -> None:
    """Refuse an https address if gevent will patch `ssl` after urllib3 has imported it."""
    if url.startswith("https:") and "gunicorn.workers.ggevent" in sys.modules:
        monkey = sys.modules.get("gevent.monkey")
        if monkey and not monkey.is_module_patched("ssl"):
            raise SettingsError(
                "With gevent workers and --preload, every call to the SMS provider would fail. "
                "Leave out --preload, or begin gunicorn.conf.py with: "
                "from gevent import monkey; monkey.patch_all()"
            )
