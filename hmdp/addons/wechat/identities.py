"""The three kinds of WeChat app, and who WeChat says that a user of one is."""

from typing import NamedTuple

from hmdp.addons import wechat
from hmdp.core.crypto import digest_of
from hmdp.core.services import current_services
from hmdp.core.settings import Setting

UNION_COLUMN = "union_identity"


class App(NamedTuple):
    id: Setting[str]
    secret: Setting[str]
    column: str  # where a link keeps its user's identity in this app


MINI_PROGRAM, WEBSITE, OFFICIAL_ACCOUNT = "miniProgram", "website", "officialAccount"
APPS = {
    MINI_PROGRAM: App(wechat.WECHAT_APP_ID, wechat.WECHAT_APP_SECRET, "identity"),
    WEBSITE: App(wechat.WECHAT_WEB_APP_ID, wechat.WECHAT_WEB_APP_SECRET, "web_identity"),
    OFFICIAL_ACCOUNT: App(wechat.WECHAT_OA_APP_ID, wechat.WECHAT_OA_APP_SECRET, "oa_identity"),
}


def app_id(app: str) -> str:
    """Return the app's id, which is empty if that app is not set up."""
    return APPS[app].id(current_services().settings)


class Identity(NamedTuple):
    app: str
    openid: str  # differs from app to app
    unionid: str | None = None  # the same in all apps of one Open Platform account

    @property
    def digests(self) -> dict[str, str]:
        """The ids by column. They are digests because MySQL would compare them without case."""
        own = {APPS[self.app].column: digest_of(f"{app_id(self.app)}:{self.openid}")}
        return own | ({UNION_COLUMN: digest_of(f"union:{self.unionid}")} if self.unionid else {})
