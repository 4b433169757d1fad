"""Logging in from a WeChat mini program. See docs/wechat.md."""
