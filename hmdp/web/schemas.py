"""What routes take. A field's rule is explained by `bad_<field>` in the translations."""

import re
from base64 import b64encode
from contextlib import suppress
from datetime import date
from typing import Any, ClassVar

import orjson
from marshmallow import EXCLUDE, Schema, ValidationError, fields, missing, post_load, pre_load
from marshmallow.validate import Length, OneOf, Range, Regexp

from hmdp.admin.service_keys import SCOPES
from hmdp.core.errors import InvalidPhone, InvalidRequest, UnsupportedRegion
from hmdp.core.phone import check_region, clean_digits, normalise
from hmdp.core.services import current_services
from hmdp.core.user_text import LONGEST_NICKNAME, has_controls, is_visible
from hmdp.login.rules.proofs import Code, FactorProof, Password, Proof, RecentLogin
from hmdp.login.rules.session import CLIENTS
from hmdp.web.session_user import logged_in_user

# Empty, a path, or an http(s) URL. Browsers read "//" and "/\" as the start of another host.
# It goes into the OpenAPI document, so it must mean the same in JavaScript.
_URL, _ROOTED = r"[Hh][Tt][Tt][Pp][Ss]?://[^\s/\\?#][^\s\\]*", r"/(?!/)[^\s\\]*"
_HOST_WITHOUT_SCHEME = r"[Ww]{3}\.|([^/.]+\.)+(([A-Za-z]+|[0-9]+)/|(com|cn|net|org)$)"
_ICON = rf"^({_URL}|{_ROOTED}|(?!//|{_HOST_WITHOUT_SCHEME})[^\s\\:]*)$"
LAST_PAGE = 1_000_000
_RECENT_LOGIN = {"description": "Proof, once, just after a code login"}
_RETRY = {"description": "The last answer was lost. Succeed if that request made this change"}


class Digits(fields.String):
    """Text, or a JSON number."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        return super()._deserialize(str(value) if type(value) is int else value, *args, **kwargs)


class SixDigits(Digits):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        typed = super()._deserialize(value, *args, **kwargs)
        # A JSON number has lost its leading zeros.
        code = typed.zfill(6) if type(value) is int else clean_digits(typed[:64]).replace("-", "")
        if len(typed) > 64 or not re.fullmatch("[0-9]{6}", code) or typed.startswith("-"):
            raise ValidationError("not six digits")
        return code


def is_a_yes(value: object) -> bool:
    """Whatever is not a yes is a no."""
    return isinstance(value, str | int) and value in fields.Boolean.truthy


class Tick(fields.Boolean):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> bool:
        return is_a_yes(value)


class Solution(fields.String):
    """Base64 text, or the object that it encodes. Whatever else it is, it solves nothing."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if isinstance(value, dict):
            with suppress(orjson.JSONEncodeError):
                return b64encode(orjson.dumps(value)).decode()
        return value if isinstance(value, str) else ""


class PasskeyAnswer(fields.Raw):
    """What the browser's `navigator.credentials` gave, as JSON. The add-on judges it."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(metadata={"type": "object"}, **kwargs)


class Line(fields.String):
    """Text without control characters, trimmed."""

    def __init__(self, *, lines: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._allowed = "\n" if lines else ""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        text = super()._deserialize(value, *args, **kwargs).replace("\r\n", "\n").strip()
        if has_controls(text, self._allowed):
            raise ValidationError("control character")
        return text


def visible(text: str) -> None:
    if not is_visible(text):
        raise ValidationError("nothing to see")


def _born(day: date) -> None:
    if not date(1900, 1, 1) <= day <= date.today():
        raise ValidationError("out of range")


class Input(Schema):
    """Fields that a form left blank count as absent."""

    # Set where a proof is needed: that field and `code` are then passed on as `proofs`.
    password_field: ClassVar[str | None] = None
    code_key: ClassVar[str] = "code"  # the SMS code's name in the request
    example: ClassVar[dict[str, Any]] = {}  # an add-on's, for the OpenAPI document
    rules: ClassVar[dict[str, str]] = {}  # by field, where `bad_<field>` explains another rule

    class Meta:
        unknown = EXCLUDE

    @pre_load
    def _drop_blanks(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        given = {name: value for name, value in data.items() if value is not None and value != ""}
        if (
            self.password_field
            and (self.fields[self.password_field].data_key or "password") in given
        ):
            try:
                self.fields["code"].deserialize(given.get(self.code_key, missing))
            except ValidationError:
                del given[self.code_key]  # half a code, left in its field
        return given

    @post_load
    def _finish(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        services = current_services()
        regions = services.settings.regions
        region = data.pop("region", regions[0]).strip().upper()
        for name in {"phone", "new_phone"} & data.keys():
            try:
                check_region(region, regions)
                data[name] = normalise(data[name], (region, *regions))
            except InvalidPhone as refusal:
                refusal.field = self.fields[name].data_key or name
                if isinstance(refusal, UnsupportedRegion) and refusal.cure:
                    services.warn_once(f"A phone was refused for its region. {refusal.cure}")
                raise
        if self.password_field:
            data["proofs"] = _take_proofs(data, self.code_key, self.password_field)
        self.shape(data)
        return data

    def shape(self, data: dict[str, Any]) -> None:
        """An add-on's schema may change what its view gets."""


def _take_proofs(data: dict[str, Any], code_key: str, password_field: str) -> list[Proof]:
    proofs: list[Proof] = []
    if passkey := data.pop("passkey", None):
        proofs.append(FactorProof("passkey", passkey))
    if code := data.pop("code", None):
        proofs.append(Code(code, code_key))
    if password := data.pop(password_field, None):
        proofs.append(Password(password))
    if data.pop("recent_login", False):
        proofs.append(RecentLogin(logged_in_user()))
    if not proofs:
        raise InvalidRequest("proof_missing", field=code_key)
    return proofs


class Phone(Input):
    phone = Digits(required=True)
    region = fields.String(metadata={"description": "Assumed when the phone has no `+`"})


class _PhoneAndConsent(Phone):
    agree = Tick(load_default=False, metadata={"description": "Consent, where the site has terms"})


class CodeRequest(_PhoneAndConsent):
    challenge = Solution(load_default="", metadata={"description": "A solved `/user/challenge`"})


class SessionOptions(Input):
    client = fields.String(load_default="web", validate=OneOf(CLIENTS))
    remember = fields.Boolean(load_default=False)
    cookie = fields.Boolean(
        load_default=False, metadata={"description": "Set the cookie, and return no token"}
    )


class Login(_PhoneAndConsent, SessionOptions):
    password_field = "password"
    code = SixDigits()
    password = fields.String()


class Proven(Input):
    password_field = "password"
    code = SixDigits()
    password = fields.String()
    passkey = PasskeyAnswer()


class RecentlyProven(Proven):
    example: ClassVar[dict[str, Any]] = {"code": "123456"}

    recent_login = Tick(data_key="recentLogin", metadata=_RECENT_LOGIN)


class SecondFactors(Input):
    """Those of `second_fields` that are given are passed on as `second`."""

    second_fields: ClassVar[tuple[str, ...]] = ("totp", "recovery_code")

    totp = SixDigits(metadata={"description": "From the authenticator app"})
    recovery_code = fields.String(data_key="recoveryCode", validate=Length(max=128))

    def shape(self, data: dict[str, Any]) -> None:
        given = [name for name in self.second_fields if name in data]
        data["second"] = [FactorProof(self.fields[n].data_key or n, data.pop(n)) for n in given]


class ProvenChange(Proven, SecondFactors):
    pass


class NewPassword(SecondFactors):
    password_field = "old_password"
    password = fields.String(load_default="")  # so that a blank one is weak, not malformed
    code = SixDigits()
    old_password = fields.String(data_key="oldPassword")
    passkey = PasskeyAnswer()
    recent_login = Tick(data_key="recentLogin", metadata=_RECENT_LOGIN)
    retry = Tick(load_default=False, metadata=_RETRY)


class NewPhone(ProvenChange):
    new_phone = Digits(data_key="newPhone", required=True)
    new_code = SixDigits(data_key="newCode", required=True)
    region = fields.String()
    retry = Tick(load_default=False, metadata=_RETRY)


class PhoneForUser(Input):
    new_phone = Digits(data_key="newPhone", required=True)
    region = fields.String()


class ProfileEdit(Schema):
    nick_name = Line(data_key="nickName", validate=[Length(1, LONGEST_NICKNAME), visible])
    icon = Line(validate=[Length(max=255), Regexp(_ICON)])
    city = Line(validate=Length(max=64), allow_none=True)
    introduce = Line(lines=True, validate=Length(max=128), allow_none=True)
    gender = fields.Boolean(allow_none=True)
    birthday = fields.Date(validate=_born, allow_none=True)

    class Meta:
        unknown = EXCLUDE

    @pre_load
    def _blanks_clear(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        cleared: dict[str, Any] = {k: None for k in ("gender", "birthday") if data.get(k) == ""}
        return data | cleared | ({"icon": ""} if data.get("icon", "") is None else {})


class Paging(Input):
    page = fields.Integer(load_default=1, validate=Range(1, LAST_PAGE))


class UserSearch(Paging):
    q = Line(load_default="", validate=Length(max=64))


class AuditFilter(Paging):
    user = Line(load_default="", validate=Length(max=64), metadata={"description": "Id or phone"})
    action = Line(load_default="", validate=Length(max=32))
    actor = Line(
        load_default="",
        validate=Length(max=80),
        metadata={"description": "As an entry has it, or a kind such as `admin`, an id or a phone"},
    )


class Block(Input):
    pattern = fields.String(required=True)


class NewServiceKey(Input):
    name = fields.String(required=True)
    scope = fields.String(load_default="admin", validate=OneOf(SCOPES))
