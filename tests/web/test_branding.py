"""A site's own logo, texts and templates. The page tests look at its colour."""

import shutil

import pytest
from flask import Blueprint, render_template_string
from jinja2 import StrictUndefined

from hmdp import create_app, public
from hmdp.core.settings import SettingsError
from tests.factors import App
from tests.servers import RELEASED
from tests.support import new_host, write


def speaking(language):
    return {"Accept-Language": language}


def test_the_logo(make):
    page = make(LOGO_URL='/brand.png?a="b').get("/").text
    assert (page.count("/brand.png?a=&#34;b"), "icon.svg" in page) == (3, False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk"])
def test_single_texts_are_replaced_in_pages_errors_and_messages(make, encoding):
    texts = '[page]\r\nlog_in = "进入<b>"\r\n[error]\r\ninvalid_phone = "号码不对"\r\n'
    write("texts/zh.toml", texts + '[sms]\r\ncode = "【{site}】{code}"\r\n', encoding)
    site = make(TEXTS_PATH="texts", SITE_NAME="茶铺")
    assert "进入&lt;b&gt;" in site.get("/login").text
    assert "获取验证码" in site.get("/login").text
    assert site.send("1").json["errorMsg"] == "号码不对"
    code = site.code()
    assert site.inbox.messages[0].text == f"【茶铺】{code}"
    assert "Log in" in site.get("/login", headers=speaking("en")).text
    assert make().send("1").json["errorMsg"] != "号码不对"


def test_another_language_falls_back_to_the_nearest(make):
    write("texts/ja.toml", 'page.log_in = "ログイン"')
    write("texts/zh_TW.toml", 'page.log_in = "登入"')
    site = make(TEXTS_PATH="texts", REGIONS="CN,US")
    for accepted, expected in (
        ("ja-JP,en;q=0.8", ('lang="ja"', "ログイン", "Send code", "アメリカ")),
        ("zh-TW,zh;q=0.9", ('lang="zh-tw"', "登入", "获取验证码", "美國")),
        ("zh-CN", ('lang="zh-CN"', "登录", "中国大陆")),
    ):
        page = site.get("/login", headers=speaking(accepted)).text
        assert [text for text in expected if text not in page] == []


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("en.toml", 'sms.code = "Welcome to {site}"', "must hold {code}"),
        ("en.toml", 'sms.code = "{code} {minute}"', "may hold {code}, {minutes}, {site}"),
        ("en.toml", 'sms.code = "{code} {site.upper}"', "may hold"),
        ("en.toml", 'page.log_in = "a { b"', "plain brace twice"),
        ("en.toml", "page.log_in = 5", "text in quotes"),
        ("en.toml", "page.log_in = Enter", "line 1"),
        ("english.toml", "", "ja.toml"),
    ],
)
def test_a_fault_in_the_texts_stops_start_up(name, content, said):
    write(f"texts/{name}", content)
    with pytest.raises(SettingsError, match=name) as refusal:
        create_app({"ENV": "demo", "TEXTS_PATH": "texts"})
    assert said in str(refusal.value)


def test_a_misspelt_text_is_pointed_out(make, caplog):
    write("texts/en.toml", 'page.login = "Enter"')
    make(TEXTS_PATH="texts")
    assert "Did you mean page.log_in?" in caplog.text


def test_templates_are_replaced_or_extended(either_way, tmp_path):
    extended = (
        '{% extends "hmdp-original/login.html" %}{% block other_logins %}By link{% endblock %}'
    )
    write("templates/hmdp/login.html", extended)
    write("in_blueprint/hmdp/home.html", "{{ hmdp.site_name }}'s own home")
    site = either_way()
    site.app.register_blueprint(
        Blueprint("shop", "shop", template_folder=tmp_path / "in_blueprint")
    )
    own = '{% extends "hmdp/base.html" %}{% block main %}Our teas{% endblock %}'
    site.app.add_url_rule("/teas", "teas", public(lambda: render_template_string(own)))
    assert site.get("/").text == "hmdp's own home"
    assert all(part in site.get("/login").text for part in ("By link", 'id="phone"'))
    assert all(part in site.get("/teas").text for part in ("Our teas", "hmdp.css"))


def test_every_page_renders_for_a_host_whose_jinja_is_strict(make):
    host = new_host()
    host.jinja_options = {"undefined": StrictUndefined}
    site = make(host=host)
    site.login()
    admin = site.admin()
    site.service_key()
    site.java_session(1)
    site.state("a" * 32)
    pages = (
        "/",
        "/me",
        "/docs",
        "/admin",
        "/me/data",
        "/admin/users",
        "/admin/users/1",
        "/admin/users/2",
        "/admin/sms",
        "/admin/sms?phone=13800138000",
        "/admin/blocks?pattern=%2B86",
        "/admin/oidc",
        "/admin/webhooks",
        "/admin/audit",
        "/admin/services",
        "/admin/keys",
    )
    assert {path: site.get(path, admin).status_code for path in pages} == dict.fromkeys(pages, 200)
    assert site.get("/login").status_code == 200


def test_whole_copies_of_the_released_pages_still_work(make, clock):
    shutil.copytree(RELEASED / "2/templates", "templates/hmdp")
    site = make(host=new_host(), REGIONS="CN,HK")
    App(site, token := site.with_password(), clock)
    assert 'name="region"' in site.get("/login").text
    assert all(part in site.get("/me", token).text for part in ('class="columns"', "totp-off"))
