"""The settings, with their types and defaults. An add-on declares its own. See docs/settings.md."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Generic, TypeVar, get_type_hints

import click

from hmdp.core import addons
from hmdp.core.settings import types
from hmdp.core.settings.types import Window
from hmdp.protocol.urls import Paths, is_under, origin_of

PREFIX = "HMDP_"
HOUR, DAY = 3600, 86400
# Each of these turns on a guard in that add-on. Without the add-on it must not be ignored.
_GUARDS = {"ADMIN_SECOND_FACTOR": "factors", "CHALLENGE": "challenge", "DORMANT_AFTER": "dormancy"}

Value = TypeVar("Value")


class SettingsError(click.ClickException):
    """Stops start-up. Commands print a ClickException without a traceback."""


@dataclass(frozen=True, repr=False)
class Settings:
    given: frozenset[str] = frozenset()  # the names that were set, rather than left at a default
    of_addons: Mapping[str, Any] = field(default_factory=dict, compare=False)  # see `Setting`

    env: types.Environment = "demo"
    site_name: types.Text = "hmdp"
    public_url: types.Site = ""
    cors_origins: types.Origins = ()
    cookie_domain: types.Domain = ""
    return_origins: types.WebOrigins = ()
    trusted_proxies: types.ZeroOrMore = 0
    strict_status: types.Flag = False
    strict_security: types.Flag = False
    secret_key: types.Text = ""
    old_secret_keys: types.Texts = ()
    instance_path: types.Folder = "instance"
    threads: types.Threads = 16

    url_prefix: types.UrlPrefix = ""
    public_paths: types.PublicPaths = field(default_factory=Paths)
    logo_url: types.Link = ""
    accent_color: types.Colour = ""
    texts_path: types.Folder = ""
    terms_url: types.Link = ""
    privacy_url: types.Link = ""
    support_contact: types.Text = ""
    sign_up: types.SignUp = "open"
    profile_visibility: types.Visibility = "users"

    redis_url: types.Text = ""
    redis_timeout: types.Timeout = 1.0
    redis_max_connections: types.Positive = 32
    token_prefix: types.KeyPrefix = "login:token:"
    database_url: types.Text = ""

    regions: types.Regions = ("CN",)
    code_ttl: types.Positive = 120
    code_attempts: types.Positive = 5
    code_cooldown: types.ZeroOrMore = 58
    limit_send_phone: types.Windows = (Window(5, HOUR), Window(10, DAY))
    limit_send_ip: types.Windows = (Window(60, HOUR),)
    limit_send_site: types.Windows = (Window(5000, DAY),)
    limit_send_failed: types.Windows = (Window(10, 60),)
    limit_guess_phone: types.Windows = (Window(10, HOUR),)
    limit_guess_ip: types.Windows = (Window(100, HOUR),)
    limit_key_search: types.Windows = (Window(600, HOUR),)
    limit_export: types.Windows = (Window(10, HOUR),)
    site_reserve: types.Share = 0.0
    test_phones: types.FixedCodes = ()
    delivery_retention: types.Retention = 7 * DAY

    session_ttl: types.Positive = 1800
    remember_ttl: types.Positive = 7 * DAY
    app_ttl: types.Positive = 7 * DAY
    admin_ttl: types.Positive = 900
    session_lifetime: types.Positive = 30 * DAY
    ttl_jitter: types.Share = 0.05
    renew_below: types.Share = 1.0
    max_sessions: types.ZeroOrMore = 10
    max_sessions_per_client: types.ZeroOrMore = 0
    key_v2_percent: types.Percent = 0
    new_ip_alert: types.Flag = False
    audit_retention: types.Positive = 180 * DAY
    profile_cache_ttl: types.Positive = 600

    sms_providers: types.Providers = ("console",)
    sms_timeout: types.Timeout = 5.0
    sms_queue_size: types.Positive = 100
    sms_origin_bound: types.Flag = False
    sms_receipt_secret: types.PathSecret = ""
    sms_webhook_url: types.Url = ""
    sms_webhook_secret: types.Text = ""
    sms_aliyun_access_key_id: types.Text = ""
    sms_aliyun_access_key_secret: types.Text = ""
    sms_aliyun_sign_name: types.Text = ""
    sms_aliyun_template: types.Text = ""
    sms_aliyun_template_abroad: types.Text = ""
    sms_aliyun_alert_template: types.Text = ""
    sms_aliyun_alert_template_abroad: types.Text = ""
    sms_aliyun_endpoint: types.Url = "https://dysmsapi.aliyuncs.com"
    sms_aliyun_auth_access_key_id: types.Text = ""
    sms_aliyun_auth_access_key_secret: types.Text = ""
    sms_aliyun_auth_sign_name: types.Text = ""
    sms_aliyun_auth_template: types.Text = "100001"
    sms_aliyun_auth_endpoint: types.Url = "https://dypnsapi.aliyuncs.com"
    sms_tencent_secret_id: types.Text = ""
    sms_tencent_secret_key: types.Text = ""
    sms_tencent_app_id: types.Text = ""
    sms_tencent_sign_name: types.Text = ""
    sms_tencent_template: types.Text = ""
    sms_tencent_template_abroad: types.Text = ""
    sms_tencent_template_params: types.TemplateParams = ("code",)
    sms_tencent_alert_template: types.Text = ""
    sms_tencent_alert_template_abroad: types.Text = ""
    sms_tencent_region: types.Text = "ap-guangzhou"
    sms_tencent_endpoint: types.Url = "https://sms.tencentcloudapi.com"
    sms_twilio_account_sid: types.Text = ""
    sms_twilio_auth_token: types.Text = ""
    sms_twilio_api_key_sid: types.Text = ""
    sms_twilio_api_key_secret: types.Text = ""
    sms_twilio_shared_key_secret: types.Text = ""
    sms_twilio_from: types.Text = ""
    sms_twilio_endpoint: types.Url = "https://api.twilio.com"

    @property
    def is_demo(self) -> bool:
        return self.env == "demo"

    @property
    def sign_up_is_closed(self) -> bool:
        return self.sign_up == "closed"

    @property
    def needs_consent(self) -> bool:
        return bool(self.terms_url or self.privacy_url)

    @cached_property
    def limit_guess_code(self) -> tuple[Window, ...]:
        """The limit on wrong codes. Refunded sends make free codes, but give no extra guesses."""
        paid_for = (  # one more, for a code that was pending already
            Window((allowed + 1) * self.code_attempts, seconds)
            for allowed, seconds in self.limit_send_phone
        )
        return self.limit_guess_phone and (*self.limit_guess_phone, *paid_for)

    @property
    def code_minutes(self) -> int:
        """How long messages say that a code lasts."""
        return max(1, self.code_ttl // 60)

    @property
    def message_kinds(self) -> tuple[str, ...]:
        return ("code", "alert") if self.new_ip_alert else ("code",)

    @cached_property
    def trusted_origins(self) -> frozenset[str]:
        return self.redirect_origins.union(self.cors_origins)

    @cached_property
    def cookie_origins(self) -> frozenset[str]:
        """The origins whose pages may write with the session cookie."""
        return self.redirect_origins if self.strict_security else self.trusted_origins

    @cached_property
    def redirect_origins(self) -> frozenset[str]:
        """The origins that a login may lead to."""
        return frozenset(origin_of(url) for url in (self.public_url, *self.return_origins) if url)

    def require(self, needed_by: str, *names: str) -> None:
        if missing := [name for name in names if name not in self.given]:
            raise SettingsError(
                f"{needed_by} needs {', '.join(missing)}. "
                f"Set each as {PREFIX}<NAME> in the environment or .env."
            )

    def require_env(self) -> None:
        """Refuse to start without ENV, so that a forgotten variable cannot make a server a demo."""
        if "ENV" not in self.given:
            raise SettingsError(
                f"ENV is not set. Set {PREFIX}ENV=production, or {PREFIX}ENV=demo to try it out."
            )


_OWN = {
    name.upper(): hint
    for name, hint in get_type_hints(Settings, include_extras=True).items()
    if name not in ("given", "of_addons")
}


@dataclass(frozen=True)
class Setting(Generic[Value]):
    """An add-on's setting, declared in its `__init__.py`. Call it with `Settings` for its value."""

    name: str
    type: Any  # `Annotated[kind, parser]`, like those in `types`
    default: Value
    turns_on: bool = False  # `hmdp.testing.config()` then keeps it at its default

    def __call__(self, settings: Settings) -> Value:
        value: Value = settings.of_addons.get(self.name, self.default)
        return value


@cache
def parsers() -> dict[str, Callable[[Any], Any]]:
    """Return the parser of every setting, the add-ons' too, by name."""
    known = _OWN | {name: types.off_without(addon) for name, addon in _GUARDS.items()}
    known |= {each.name: each.type for each in addons.declared(Setting)}
    return {name: hint.__metadata__[0] for name, hint in known.items()}


def parse(values: Mapping[str, Any]) -> Settings:
    parsed = {}
    for name, value in values.items():
        if name in parsers() and value is not None:
            try:
                parsed[name] = parsers()[name](value)
            except ValueError as error:
                raise SettingsError(f"Bad setting {name}: {error}.") from None
    given = {name: value for name, value in parsed.items() if value != ""}
    own = {name.lower(): value for name, value in given.items() if name in _OWN}
    of_addons = {name: value for name, value in given.items() if name not in _OWN}
    settings = Settings(frozenset(given), of_addons, **own)
    if settings.strict_security and "PROFILE_VISIBILITY" not in given:
        settings = replace(settings, profile_visibility="own")
    if not settings.is_demo:
        needed = ("REDIS_URL", "SECRET_KEY", "DATABASE_URL", "PUBLIC_URL", "TRUSTED_PROXIES")
        settings.require("ENV=production", *needed)
    if settings.sms_origin_bound:
        settings.require("SMS_ORIGIN_BOUND", "PUBLIC_URL")
    domain, site = settings.cookie_domain, settings.public_url
    if domain and site and not is_under(site, domain):
        raise SettingsError(
            "Bad setting COOKIE_DOMAIN: browsers refuse the cookie unless PUBLIC_URL is in it."
        )
    return settings
