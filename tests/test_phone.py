import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmdp.errors import InvalidPhone
from hmdp.phone import mask, normalise
from tests.support import PHONE, outcome

SPELLINGS = [
    PHONE,
    "138 0013 8000",
    "+86 138-0013-8000",
    "008613800138000",
    "(+86) 13800138000",
    "（＋８６）１３８００１３８０００",
    13800138000,
    "\u202d138\u00a00013\u20118000\u202c",
    "\u200e+86\u2013138\u20140013\u22128000\ufeff",
    " 8613800138000",
    "138.0013.8000\n",
]
NOT_MOBILES = [
    "138OO138OOO",
    "13800138000x12",
    "13800138000;ext=1",
    "13800138000#1",
    "tel:13800138000",
    "010-65529988",
    "+86 21 6340 8888",
    "4008123123",
    "10086",
    "110",
    "1380013800",
    "138001380000",
    "13800138000+",
    "",
    " ",
    "1" * 5000,
    "13800138000\x00",
    -13800138000,
]
tutorial_numbers = st.from_regex(
    r"1([38][0-9]|4[579]|5[0-35-9]|66|7[0135678]|9[89])[0-9]{8}", fullmatch=True
)


def test_every_spelling_is_one_account(on_each_database):
    site = on_each_database()
    for spelling in SPELLINGS:
        assert outcome(site.send(spelling)) == "ok", spelling
        assert outcome(site.try_login(spelling, code=site.inbox.messages[-1].code)) == "ok"
    assert site.sql("SELECT phone FROM tb_user") == [(PHONE,)]


def test_what_is_not_a_mobile_reaches_nobody(site):
    for typed in NOT_MOBILES:
        answer = site.send(typed).json
        assert answer["errorCode"] == "invalid_phone", typed
        assert answer["errorMsg"].startswith("手机号格式错误")
    assert site.inbox.messages == site.redis.keys() == []


def test_a_plus_that_the_query_turned_into_a_space(make):
    site = make(REGIONS="CN,HK")
    site.post("/user/code?phone=+8613800138000")
    site.post("/user/code?phone=+85291234567")
    assert [message.phone for message in site.inbox.messages] == ["+8613800138000", "+85291234567"]


def test_regions(make):
    site = make(REGIONS="HK,CN,GB")
    assert outcome(site.send("+1 202 555 0123")) == "invalid_phone"
    assert site.redis.keys() == []
    site.send("9123 4567")
    site.send("+8613800138000")
    site.post("/user/code", json={"phone": "07400 123456", "region": "GB"})
    assert sorted(site.redis.keys("login:code:*")) == [
        "login:code:+447400123456",
        "login:code:+85291234567",
        "login:code:13800138000",
    ]


@given(tutorial_numbers, st.sampled_from(["", "+86", "0086", "(+86)"]), st.randoms())
def test_noise_never_changes_a_number_that_the_tutorial_accepts(number, prefix, random):
    noise = ["", "", " ", "-", "\u00a0", "\u2010", "\u200b", "\u202a", "\u2066", "\u3000"]
    digits = (random.choice([d, chr(ord(d) + 0xFEE0)]) + random.choice(noise) for d in number)
    assert normalise(prefix + "".join(digits), ["CN"]) == number


@given(tutorial_numbers, st.characters(categories=["L"]), st.integers(0, 11))
def test_a_letter_anywhere_is_refused(number, letter, position):
    with pytest.raises(InvalidPhone):
        normalise(number[:position] + letter + number[position:], ["CN"])


@given(st.text() | st.from_regex(r"\+?(86|852|1)?[0-9 -]{8,12}", fullmatch=True))
def test_any_text_is_refused_or_canonical(typed):
    regions = ["CN", "HK", "US"]
    try:
        phone = normalise(typed, regions)
    except InvalidPhone:
        return
    assert re.fullmatch(r"1[0-9]{10}|\+(852|1)[0-9]+", phone)
    assert normalise(phone, regions) == phone


@pytest.mark.parametrize(
    ("phone", "masked"),
    [(PHONE, "138****8000"), ("+8613800138000", "138****8000"), ("+376312345", "+37****45")],
)
def test_masking(phone, masked):
    assert mask(phone) == masked
