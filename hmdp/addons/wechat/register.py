"""Join the add-on to an application."""

from hmdp import signals
from hmdp.addons.wechat import WECHAT_APP_ID, WECHAT_APP_SECRET, links, login, views
from hmdp.addons.wechat.api import WeChat
from hmdp.admin.transfer.export_users import Omissions
from hmdp.core.services import Services
from hmdp.me.credential_change import Resetters
from hmdp.me.delete_account import Erasers
from hmdp.me.export import Exporters
from hmdp.web import add_routes
from hmdp.web.templating import PagePart, PageParts


def register(services: Services) -> None:
    # Do this even while it is off, or an old link would come back when it is turned on again.
    app = services.app
    signals.phone_changed.connect(login.unlink_the_old_phone, app)
    services[Resetters].append(links.erase)
    services[Erasers].append(links.erase)
    services[Exporters].append(links.export)
    services[Omissions]["links to WeChat"] = links.count
    if WECHAT_APP_ID(services.settings) or WECHAT_APP_SECRET(services.settings):
        services.settings.require("WeChat", "WECHAT_APP_ID", "WECHAT_APP_SECRET")
        app.extensions[views.API] = WeChat(services)
        signals.before_login.connect(login.check_the_proof_again, app)
        signals.carried.connect(login.link_once_logged_in, app)
        add_routes(services, views.blueprint)
        card = PagePart("account_cards", "hmdp/wechat/card.html", views.card)
        services[PageParts].insert(0, card)  # above that of the factors
