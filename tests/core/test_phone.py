import re
from itertools import product

import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phonenumbers import PhoneNumberType

from hmdp.core.errors import InvalidPhone
from hmdp.core.phone import mask, normalise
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


FILLERS = "\u115f\u1160\u3164\uffa0"  # letters that draw nothing


def test_no_invisible_character_makes_a_difference(site):
    invisible = "\ufe0d\ufe0f\u034f\u17b4\u180b\u2800\u200d\u00ad\U000e0100\U000e0020"
    for character, place in product(invisible + FILLERS, (0, 3, 11)):
        assert normalise(PHONE[:place] + character + PHONE[place:], ["CN"]) == PHONE
    code = "\ufe0f".join(site.code())
    assert outcome(site.try_login("138\ufe0d00138000", code=code)) == "ok"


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


@pytest.mark.parametrize("regions", ["CN", "CN,US"])
def test_a_lost_plus_never_makes_it_somebody_elses_number(make, regions):
    site = make(REGIONS=regions)
    form = {"data": "phone=+13125550123", "content_type": "application/x-www-form-urlencoded"}
    for refused in (site.post("/user/code?phone=+13125550123"), site.post("/user/code", **form)):
        assert outcome(refused) == "invalid_phone"
        assert "%2B" in refused.json["errorMsg"]
    site.post("/user/code?phone=%2013125550123")
    site.post(f"/user/code?phone=+{PHONE}")
    assert [message.phone for message in site.inbox.messages] == ["+8613125550123", f"+86{PHONE}"]


def test_regions(make):
    site = make(REGIONS="HK,CN,GB")
    assert outcome(site.send("+1 202 555 0123")) == "invalid_phone"
    assert site.redis.keys() == []
    site.send("9123 4567")
    site.send("+8613800138000")
    site.post("/user/code", json={"phone": "07400 123456", "region": "gb"})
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


@given(
    tutorial_numbers,
    st.characters(categories=["L"], exclude_characters=FILLERS),
    st.integers(0, 11),
)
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
    [
        (PHONE, "138****8000"),
        ("+8613800138000", "138****8000"),
        ("+85291234567", "+852****4567"),
        ("+13125550123", "+1****0123"),
        ("+376312345", "+376****45"),
    ],
)
def test_masking(phone, masked):
    assert mask(phone) == masked


@pytest.mark.parametrize(
    ("region", "canonical", "spellings"),
    [
        (
            "AR",
            "+5491123456701",
            ["11 2345-6701", "+54 11 2345-6701", "011 15-2345-6701", "+54 9 11 2345-6701"],
        ),
        ("AR", "+5493512345678", ["351 234-5678", "(0351) 234-5678", "+54 351 15 234-5678"]),
        (
            "MX",
            "+525523456701",
            ["+52 1 55 2345 6701", "5215523456701", "044 55 2345 6701", "55 2345 6701"],
        ),
    ],
)
def test_a_countrys_usual_spellings_are_one_account(make, region, canonical, spellings):
    site = make(REGIONS=f"{region},CN")
    for spelling in spellings:
        assert outcome(site.send(spelling)) == "ok", spelling
        assert outcome(site.try_login(spelling, code=site.inbox.messages[-1].code)) == "ok"
    assert {message.phone for message in site.inbox.messages} == {canonical}
    assert site.sql("SELECT phone FROM tb_user") == [(canonical,)]


def test_a_us_number_is_not_taken_for_an_old_mexican_one(make):
    site = make(REGIONS="MX,US")
    assert outcome(site.send("1 312 555 0123")) == "invalid_phone"


def test_the_log_and_the_commands_name_the_region_to_add(make, caplog):
    site = make(REGIONS="US")
    for _ in range(3):
        assert outcome(site.send("+1 416 555 0123")) == "invalid_phone"
    site.post("/user/code", json={"phone": "202 555 0123", "region": "forged\nline"})
    assert caplog.text.count("to REGIONS") == caplog.text.count("add CA to REGIONS") == 1
    assert "5550123" not in caplog.text
    assert "add CA to REGIONS" in site.command("sms", "test", "+1 416 555 0123").stderr


def test_every_countrys_mask_keeps_its_code_and_hides_four_digits():
    for region in phonenumbers.SUPPORTED_REGIONS - {"CN"}:
        if number := phonenumbers.example_number_for_type(region, PhoneNumberType.MOBILE):
            national = phonenumbers.national_significant_number(number)
            head, tail = mask(f"+{number.country_code}{national}").split("****")
            assert head == f"+{number.country_code}"
            assert national[4:].endswith(tail)
