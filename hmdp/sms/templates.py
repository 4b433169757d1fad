"""Aliyun and Tencent send approved templates, and each is for the mainland or for abroad."""

from hmdp.core.settings import Settings


class Templates:
    def __init__(self, settings: Settings, provider: str) -> None:
        self._settings = settings
        self._provider = provider

    def find(self, kind: str, mainland: bool) -> str:
        """Return the template for such a message, or "" if there is none."""
        template = self._given(kind, mainland)
        # Aliyun takes a number without its "+". Under the mainland's template it would read
        # +1 312 555 0123 as 131 2555 0123, which is somebody else's number in China.
        if self._provider == "aliyun" and not mainland and "CN" in self._settings.regions:
            return "" if template == self._given(kind, mainland=True) else template
        return template

    def setting(self, kind: str, mainland: bool) -> str:
        name = "ALERT_TEMPLATE" if kind == "alert" else "TEMPLATE"
        return f"SMS_{self._provider.upper()}_{name}{'' if mainland else '_ABROAD'}"

    @property
    def are_for_abroad_only(self) -> bool:
        return bool(self._given("code", mainland=False)) and not self._given("code", mainland=True)

    def needed_settings(self) -> list[str]:
        mainland = not self.are_for_abroad_only
        return [self.setting(kind, mainland) for kind in self._settings.message_kinds]

    def _given(self, kind: str, mainland: bool) -> str:
        return str(getattr(self._settings, self.setting(kind, mainland).lower()))
