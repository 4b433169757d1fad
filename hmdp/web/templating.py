"""Where our templates are found, and the one name that they get from us: `hmdp`."""

from typing import Any

import phonenumbers
from flask import Flask, request, url_for
from jinja2 import ChoiceLoader, FileSystemLoader, PrefixLoader

from hmdp.common.folders import TEMPLATES
from hmdp.flows.services import Services
from hmdp.store.session_types import SessionUser
from hmdp.translations import DEFAULT_LANGUAGE
from hmdp.web.envelope import language_of
from hmdp.web.host import has_own_home
from hmdp.web.session_user import session_user


def register(app: Flask, services: Services) -> None:
    """The application's templates come first. One that replaces ours may extend the original."""
    folder = FileSystemLoader(TEMPLATES / "hmdp")
    ours = PrefixLoader({"hmdp": folder, "hmdp-original": folder})
    app.jinja_env.loader = ChoiceLoader([*filter(None, [app.jinja_env.loader]), ours])
    app.jinja_env.globals["hmdp"] = PageHelpers(services)


class PageHelpers:
    def __init__(self, services: Services) -> None:
        self._services, settings = services, services.settings
        self.site_name = settings.site_name
        self.has_accent = bool(settings.accent_color)
        self.terms_url, self.privacy_url = settings.terms_url, settings.privacy_url
        self.sign_up_is_closed = settings.sign_up_is_closed
        self.dial_codes = {r: phonenumbers.country_code_for_region(r) for r in settings.regions}
        self.codes_go_to_console = services.providers.is_console
        self.takes_receipts = bool(settings.sms_receipt_secret)

    @property
    def language(self) -> str:
        """As a page declares it. Browsers choose Chinese fonts by the region."""
        return "zh-CN" if self._chosen() == "zh" else self._chosen()

    def _chosen(self) -> str:
        return language_of(self._services, request.environ) if request else DEFAULT_LANGUAGE

    def text(self, name: str, /, **details: Any) -> str:
        return self._services.texts.translate(self._chosen(), name, **details)

    @property
    def user(self) -> SessionUser | None:
        return session_user() if request else None

    @property
    def logo_url(self) -> str:
        return self._services.settings.logo_url or url_for("hmdp_assets.file", name="icon.svg")

    @property
    def home_url(self) -> str:
        if has_own_home(self._services.app):
            return f"{request.script_root}/"
        return url_for("hmdp_pages.home")
