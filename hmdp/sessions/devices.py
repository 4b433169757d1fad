"""A user's devices: their labels, the caps on them, and ending one or all the others."""

from collections import Counter
from functools import lru_cache
from math import inf

from hmdp.accounts.audit import AuditTrail
from hmdp.core.errors import EndReason, NotFound
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sessions.revocation.revoke import end_sessions, record_revoke_all, revoke_all
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser

# First match wins: an in-app browser also claims to be Chrome, and Chrome to be Safari.
_PROGRAMS = {
    "WeCom": ("wxwork",),
    "WeChat": ("micromessenger",),
    "Alipay": ("alipayclient",),
    "DingTalk": ("dingtalk",),
    "QQ": (" qq/", "qqbrowser"),
    "Quark": ("quark/", "quarkpc/"),
    "UC Browser": ("ucbrowser",),
    "Huawei Browser": ("huaweibrowser",),
    "Mi Browser": ("miuibrowser",),
    "vivo Browser": ("vivobrowser",),
    "OPPO Browser": ("heytapbrowser", "oppobrowser"),
    "Samsung Internet": ("samsungbrowser",),
    "Edge": ("edg/", "edga/", "edgios/"),
    "Opera": ("opr/",),
    "Firefox": ("firefox/", "fxios/"),
    "Chrome": ("chrome/", "crios/"),
    "Safari": ("safari/",),
    "App": ("okhttp", "cfnetwork", "dalvik", "dart/"),
    "curl": ("curl/",),
    "Python": ("python",),
}
_SYSTEMS = {
    "iPad": ("ipad",),
    "iPhone": ("iphone",),
    "HarmonyOS": ("harmony",),
    "Android": ("android", "okhttp"),
    "Windows": ("windows",),
    "Mac": ("macintosh",),
    "ChromeOS": ("cros ",),
    "Linux": ("linux",),
}
UNKNOWN_DEVICE = "Unknown device"


@lru_cache(256)  # most requests come from a few kinds of browser
def device_label(user_agent: str) -> str:
    """Return a label such as "WeChat on iPhone". It never quotes the client's own text."""
    agent = user_agent.lower()
    names = (
        next((name for name, marks in table.items() if any(mark in agent for mark in marks)), None)
        for table in (_PROGRAMS, _SYSTEMS)
    )
    return " on ".join(filter(None, names)) or UNKNOWN_DEVICE


def end_over_cap(services: Services, user_id: int, index_size: int) -> list[str]:
    """End the oldest sessions that exceed the caps, and return their keys.

    Logins that race see the same order in the index, so they all keep the same sessions. The last
    of them has an `index_size` that counts them all.
    """
    sessions, settings = services[Sessions], services.settings
    cap, client_cap = settings.max_sessions or inf, settings.max_sessions_per_client or inf
    if index_size <= min(cap, client_cap):
        if index_size > 1:  # checking a few stops expired entries from piling up
            sessions.live_among(user_id, sessions.index.sample(user_id, index_size))
        return []
    kept, replaced = Counter[str](), []
    for session in sessions.of_user(user_id):
        if kept.total() < cap and kept[session.client] < client_cap:
            kept[session.client] += 1
        else:
            replaced.append(session.key)
    end_sessions(services, user_id, replaced, EndReason.REPLACED)
    return replaced


def end_one(services: Services, user: SessionUser, session_id: str, visitor: Visitor) -> None:
    session = next((s for s in services[Sessions].of_user(user.id) if s.id == session_id), None)
    if session is None:
        raise NotFound("no_such_session")
    reason = EndReason.NONE if session.key == user.session_key else EndReason.KICKED
    end_sessions(services, user.id, [session.key], reason)
    services[AuditTrail].record(
        "end_session", user.id, visitor, session.device, ended_address=session.address
    )


def end_others(services: Services, user: SessionUser, visitor: Visitor) -> None:
    with services.db.transaction() as tx:
        record_revoke_all(tx, user.id, EndReason.KICKED, keep=user)
        services[AuditTrail].add(tx, "end_other_sessions", user.id, visitor)
    revoke_all(services, user.id, EndReason.KICKED, keep=user)
