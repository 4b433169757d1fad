"""Join the add-on to an application."""

from hmdp import signals
from hmdp.addons.wechat import links, login, views, web
from hmdp.addons.wechat.api import WeChat
from hmdp.addons.wechat.identities import APPS, MINI_PROGRAM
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
    settings = services.settings
    set_up = [name for name, each in APPS.items() if each.id(settings) or each.secret(settings)]
    for name in set_up:
        settings.require("WeChat", APPS[name].id.name, APPS[name].secret.name)
    if set_up:
        services.add(WeChat(services))
        signals.before_login.connect(login.check_the_proof_again, app)
        signals.carried.connect(login.link_once_logged_in, app)
        add_routes(services, views.blueprint)
        card = PagePart("account_cards", "hmdp/wechat/card.html", web.card)
        services[PageParts].insert(0, card)  # above that of the factors
        services[PageParts].append(PagePart("admin_links", "hmdp/wechat/admin.html", web.if_linked))
    if set(set_up) - {MINI_PROGRAM}:
        add_routes(services, web.pages, web.blueprint)
        notice = PagePart("login_notices", "hmdp/wechat/notice.html", web.login_notice)
        button = PagePart("login_methods", "hmdp/wechat/login.html", web.login_button)
        services[PageParts].extend([notice, button])
