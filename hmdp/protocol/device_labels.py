"""A short, readable label for a User-Agent."""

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


def device_label(user_agent: str) -> str:
    """Such as "WeChat on iPhone". Made of our own words only, never of the client's."""
    agent = user_agent[:512].lower()
    names = (
        next((name for name, marks in table.items() if any(mark in agent for mark in marks)), None)
        for table in (_PROGRAMS, _SYSTEMS)
    )
    return " on ".join(filter(None, names)) or UNKNOWN_DEVICE
