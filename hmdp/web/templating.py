"""Where our templates are found, and the one name that they get from us: `hmdp`."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import phonenumbers
from flask import Flask, render_template, request, url_for
from jinja2 import ChoiceLoader, FileSystemLoader, PrefixLoader
from markupsafe import Markup

from hmdp.core.errors import Failure
from hmdp.core.files import TEMPLATES
from hmdp.core.phone import is_placeholder, region_name
from hmdp.core.services import Services
from hmdp.core.texts import DEFAULT_LANGUAGE
from hmdp.sessions.types import SessionUser
from hmdp.sms.providers import Providers
from hmdp.web.access import session_user, why_no_user
from hmdp.web.edge import Edge
from hmdp.web.host import has_own_route, is_ours
from hmdp.web.languages import page_language
from hmdp.web.refusals import return_path_here

HERE = "hmdp.here"  # in the environ: an address that shows this page again, if its own would not
_MAY_HAVE_ARRIVED = ("sent", "delivered", "unknown")
_SCRIPTS_TEXTS = (
    "error.account_changed",
    *("factors.copied", "factors.not_copied"),
    *(f"unit.{unit}" for unit in ("seconds", "minutes", "hours", "days")),
    *(f"page.code_{state}" for state in ("sending", "failed", "expired", "spent")),
    *(f"page.{name}" for name in ("send_code", "resend_in", "recipient", "enter_code")),
    *(f"page.{name}" for name in ("enter_password", "show", "hide", "cancel")),
    *(f"page.{name}" for name in ("checking", "cannot_check", "bad_date", "out_of_date")),
    *(f"page.{name}" for name in ("offline", "no_answer", "bad_answer", "reload")),
    *(f"page.{name}" for name in ("log_in", "logged_out", "account_changed", "text_kept")),
)


class PagePart(NamedTuple):
    """A template that is shown wherever a page has `hmdp.slot(slot)`."""

    slot: str
    template: str
    # Given the slot's arguments, returns more variables for the template, or None to hide it.
    context: Callable[..., dict[str, Any] | None] = dict


def admin_menu_item(endpoint: str, label: str, symbol: str) -> PagePart:
    """Return an entry for the menu of /admin. `label` names a text, and `symbol` an icon."""
    shown = {"endpoint": endpoint, "label": label, "symbol": symbol}
    return PagePart("admin_menu", "hmdp/admin/menu_item.html", shown.copy)


class PageParts(list[PagePart]):
    """What add-ons show in our pages."""


def register(app: Flask, services: Services) -> None:
    """Add our templates after the application's. One that replaces ours may extend it."""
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
        self.support_contact = settings.support_contact
        self.is_placeholder = is_placeholder
        self.dial_codes = {r: phonenumbers.country_code_for_region(r) for r in settings.regions}
        self.codes_go_to_console = services[Providers].is_console
        self.takes_receipts = bool(settings.sms_receipt_secret)

    @property
    def language(self) -> str:
        """The page's `lang`. It has a region, by which browsers choose Chinese fonts."""
        return "zh-CN" if self._chosen() == "zh" else self._chosen()

    def _chosen(self) -> str:
        return page_language(self._services, request.environ) if request else DEFAULT_LANGUAGE

    def text(self, name: str, /, **details: Any) -> str:
        return self._services.texts.translate(self._chosen(), name, **details)

    def text_or(self, name: str, otherwise: str) -> str:
        """Return the text of a name from stored data, or `otherwise` if there is none."""
        return self._texts().get(name, otherwise)

    def _texts(self) -> Mapping[str, str]:
        return self._services.texts.by_language[self._chosen()]

    def duration(self, seconds: int) -> str:
        return self._services.texts.duration(self._chosen(), seconds)

    def delivery_text(self, state: str) -> str:
        """Say what has become of a code, and for how long it works if it may have arrived."""
        hides_state = state == "unknown" and self.sign_up_is_closed and not self.user
        text = self.text("page.code_sent_if_known" if hides_state else f"page.code_{state}")
        lasts = self.text("page.code_lasts", minutes=self._services.settings.code_minutes)
        return f"{text} {lasts}" if state in _MAY_HAVE_ARRIVED else text

    def region_name(self, region: str) -> str:
        return region_name(region, self._chosen())

    @property
    def remembered_for(self) -> str:
        """How long "Keep me logged in" lasts."""
        idle, most = self._services.settings.remember_ttl, self._services.settings.session_lifetime
        name = "page.remember_idle" if idle < most else "page.remember_most"
        return self.text(name, idle=self.duration(idle), most=self.duration(most))

    def for_script(self, *more_texts: str) -> str:
        texts = {name: self._texts()[name] for name in (*_SCRIPTS_TEXTS, *more_texts)}
        status_path = self._services[Edge].status_path
        told = {
            "language": self.language,
            "user": self.user and str(self.user.id),  # as text, since JavaScript rounds large ids
            "isAccountPage": self._is_account_page(),
            "loginUrl": url_for("hmdp_pages.login"),
            "statusUrl": self.user and status_path and request.script_root + status_path,
            "baseUrl": url_for("hmdp_login.code").removesuffix("/user/code"),
            "dialCode": str(next(iter(self.dial_codes.values()))),
            "codeTtl": self._services.settings.code_ttl,
            "cooldown": self._services.settings.code_cooldown,
            "takesReceipts": self.takes_receipts,
            "texts": texts | {f"page.code_{s}": self.delivery_text(s) for s in _MAY_HAVE_ARRIVED},
        }
        return json.dumps(told, ensure_ascii=False)

    def _is_account_page(self) -> bool:
        prefix = self._services.settings.url_prefix
        paths = f"{prefix}/me", f"{prefix}/admin"
        return is_ours(self.endpoint) and request.path.startswith(paths)

    def slot(self, name: str, /, **given: Any) -> Markup:
        """Render what the add-ons show at this place in a page."""
        parts = (part for part in self._services[PageParts] if part.slot == name)
        shown = ((part.template, part.context(**given)) for part in parts)
        return Markup("".join(render_template(t, **given | c) for t, c in shown if c is not None))

    @property
    def endpoint(self) -> str:
        return (request.endpoint or "") if request else ""

    @property
    def other_languages(self) -> dict[str, str]:
        """The other languages by tag, each with its name for itself."""
        languages = self._services.texts.by_language
        return {tag: languages[tag]["page.language"] for tag in languages if tag != self._chosen()}

    @property
    def here(self) -> str | None:
        """This page's path and query, unless it answers a POST."""
        if not request or request.method != "GET":
            return None
        return request.environ.get(HERE) or return_path_here()

    @property
    def outage(self) -> bool:
        """Whether the visitor has a token that cannot be checked now."""
        return bool(request) and not self.user and isinstance(why_no_user(), Failure)

    @property
    def user(self) -> SessionUser | None:
        return session_user() if request else None

    @property
    def logo_url(self) -> str:
        return self._services.settings.logo_url or url_for("hmdp_assets.file", name="icon.svg")

    @property
    def home_url(self) -> str:
        if has_own_route(self._services.app, "/"):
            return f"{request.script_root}/"
        return url_for("hmdp_pages.home")
