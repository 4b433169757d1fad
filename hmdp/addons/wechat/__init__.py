"""Logging in from a WeChat mini program. See docs/wechat.md."""

from hmdp import signals
from hmdp.addons.wechat import login, ties
from hmdp.addons.wechat import views as routes
from hmdp.addons.wechat.api import WeChat
from hmdp.core.addon_points import PagePart
from hmdp.core.services import Services
from hmdp.routes import add_routes


def register(services: Services) -> None:
    # Also while it is off, or a tie from before would come back when it is turned on again.
    app, addons = services.app, services.addons
    signals.phone_changed.connect(login.untie_from_the_old_phone, app)
    addons.resetters.append(ties.erase)
    addons.erasers.append(ties.erase)
    addons.exporters.append(ties.export)
    if services.settings.wechat_app_id:
        app.extensions[routes.API] = WeChat(services)
        signals.before_login.connect(login.check_the_proof_again, app)
        signals.carried.connect(login.tie_once_logged_in, app)
        add_routes(services, routes.blueprint)
        addons.page_parts.append(PagePart("account_cards", "hmdp/wechat/card.html", routes.card))
