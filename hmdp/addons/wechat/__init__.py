"""Logging in from a WeChat mini program. See docs/wechat.md."""

from hmdp.core.settings import Setting, types

WECHAT_APP_ID = Setting("WECHAT_APP_ID", types.Text, "", turns_on=True)
WECHAT_APP_SECRET = Setting("WECHAT_APP_SECRET", types.Text, "", turns_on=True)
WECHAT_ENDPOINT = Setting("WECHAT_ENDPOINT", types.Site, "https://api.weixin.qq.com")
