"""Logging in with WeChat, from a mini program or on the web. See docs/wechat.md."""

from hmdp.core.settings import Setting, types

WECHAT_APP_ID = Setting("WECHAT_APP_ID", types.Text, "", turns_on=True)
WECHAT_APP_SECRET = Setting("WECHAT_APP_SECRET", types.Text, "", turns_on=True)
WECHAT_WEB_APP_ID = Setting("WECHAT_WEB_APP_ID", types.Text, "", turns_on=True)
WECHAT_WEB_APP_SECRET = Setting("WECHAT_WEB_APP_SECRET", types.Text, "", turns_on=True)
WECHAT_OA_APP_ID = Setting("WECHAT_OA_APP_ID", types.Text, "", turns_on=True)
WECHAT_OA_APP_SECRET = Setting("WECHAT_OA_APP_SECRET", types.Text, "", turns_on=True)
WECHAT_OPEN_ENDPOINT = Setting("WECHAT_OPEN_ENDPOINT", types.Site, "https://open.weixin.qq.com")
WECHAT_ENDPOINT = Setting("WECHAT_ENDPOINT", types.Site, "https://api.weixin.qq.com")
