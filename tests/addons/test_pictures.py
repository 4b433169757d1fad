"""Uploading a picture. tests/pages has the page, and test_java_backend.py the tutorial's nginx."""

from functools import partial
from io import BytesIO

import pytest
from PIL import Image

from hmdp import signals, users
from tests.pictures import CAMERA, is_upright, photo, saved, shown, upload
from tests.support import FOREIGN, OTHER_PHONE, at_once, edit, jar, outcome

STORED = "SELECT user_id FROM hmdp_picture"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_it_becomes_an_upright_square_without_metadata(site, kind):
    token, other_device = site.login(), site.login()
    answer = upload(site, token, photo(kind=kind, turned=True))
    assert answer.json == site.get("/user/me", other_device).json
    jpeg = shown(site, token)
    picture = Image.open(BytesIO(jpeg))
    assert (picture.format, picture.size, is_upright(jpeg)) == ("JPEG", (512, 512), True)
    assert (CAMERA.encode() in jpeg, dict(picture.getexif())) == (False, {})


@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("LA", "PNG"), ("CMYK", "JPEG")])
def test_a_small_one_stays_small_and_a_transparent_one_is_white(site, mode, kind):
    upload(site, token := site.login(), saved(Image.new(mode, (90, 40)), kind))
    picture = Image.open(BytesIO(shown(site, token)))
    assert (picture.size, picture.getpixel((9, 9))) == ((40, 40), (255, 255, 255))


def test_a_grey_of_16_bits_stays_grey(site):
    upload(site, token := site.login(), saved(Image.new("I;16", (9, 9), 100 * 256), "PNG"))
    assert Image.open(BytesIO(shown(site, token))).getpixel((4, 4)) == (100, 100, 100)


def test_bad_input_is_refused_with_its_cause_and_changes_nothing(site):
    upload(site, token := site.login(), photo())
    before, english = shown(site, token), {"Accept-Language": "en"}
    for content, said in (
        (b"", "not a picture"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not a picture"),
        (photo(noise=True)[:9000], "not a picture"),
        (saved(Image.new("RGB", (9, 9)), "TIFF"), "not a picture"),
        (saved(Image.new("1", (10_000, 5001)), "PNG"), "50 megapixels"),
        (saved(Image.new("L", (4001, 4000)), "WEBP", method=0), "16 megapixels"),
        (photo().ljust(10 * 2**20 + 1), "10 MB"),
        (bytes(11 * 2**20), "10 MB"),
    ):
        assert said in upload(site, token, content, headers=english).json["errorMsg"]
    assert "multipart" in site.call("PUT", "/user/picture", token, {}).json["errorMsg"]
    assert outcome(upload(site, None, photo())) == "not_logged_in"
    assert outcome(upload(site, None, photo(), headers=jar(token) | FOREIGN)) == "forbidden"
    assert shown(site, token) == before
    assert outcome(upload(site, token, photo().ljust(10 * 2**20))) == "ok"


def test_a_replaced_picture_goes_however_it_is_replaced(on_each_database):
    site = on_each_database()
    token, changes = site.login(), []
    upload(site, stranger := site.login(OTHER_PHONE), photo())

    def by_code():
        with site.app.app_context():
            users.update(1, icon="/a.png")

    for replace, is_another in (
        (lambda: upload(site, token, photo((600, 600), noise=True)), True),
        (lambda: edit(site, token, icon="https://a.test/b.png"), False),
        (by_code, False),
        (lambda: site.call("DELETE", "/user/picture", token), False),
        (lambda: site.call("DELETE", "/user/me", token, {"code": site.code()}), False),
    ):
        with signals.updated.connected_to(lambda app, user: changes.append(user.icon), site.app):
            address = upload(site, token, photo()).json["data"]["icon"]
        edit(site, token, nickName="小鱼", icon=f"https://cdn.test{address}")
        assert (site.get(address).status_code, changes[-1]) == (200, address)
        replace()
        assert (site.get(address).status_code, (1,) in site.sql(STORED)) == (404, is_another)
    assert is_upright(shown(site, stranger))


def test_uploads_at_once_leave_one_picture_each(on_each_database):
    site = on_each_database()
    tokens = [site.login(), site.login(OTHER_PHONE)]
    answers = at_once(partial(upload, site, token, photo((50, 50))) for token in tokens * 3)
    assert ({outcome(each) for each in answers}, len(site.sql(STORED))) == ({"ok"}, 2)
    assert all(is_upright(shown(site, token)) for token in tokens)


def test_one_whose_owner_another_program_has_changed_is_not_served(site):
    address = upload(site, site.login(), photo()).json["data"]["icon"]
    site.sql("UPDATE tb_user SET icon = ''")
    assert [site.get(each).status_code for each in (address, "/user/picture/%00")] == [404, 404]


def test_its_address_works_from_another_origin(make):
    site = make(PUBLIC_URL="https://a.test/login", URL_PREFIX="/b")
    site.send = lambda phone: site.post("/b/user/code", json={"phone": phone})
    token = site.post("/b/user/login", json={"phone": OTHER_PHONE, "code": site.code(OTHER_PHONE)})
    file = {"file": (BytesIO(photo()), "a")}
    icon = site.call("PUT", "/b/user/picture", token.json["data"], data=file).json["data"]["icon"]
    assert icon.startswith("https://a.test/login/b/user/picture/")
    assert site.get(icon.removeprefix("https://a.test/login")).mimetype == "image/jpeg"


def test_uploads_are_limited(site):
    token = site.login()
    outcomes = [outcome(upload(site, token, b"")) for _ in range(31)]
    assert outcomes[-2:] == ["invalid_request", "rate_limited"]


def test_without_the_extra_old_pictures_still_show(site, monkeypatch):
    upload(site, token := site.login(), photo())
    monkeypatch.setattr("hmdp.addons.pictures.pictures.HAS_PILLOW", False)
    assert "hmdp[pictures]" in upload(site, token, photo()).json["errorMsg"]
    assert (is_upright(shown(site, token)), "picture-form" in site.get("/me", token).text) == (
        True,
        False,
    )
