"""Refuse passwords that are among an attacker's first guesses."""

import re
import unicodedata
from threading import Lock

import phonenumbers

from hmdp.core.errors import WeakPassword
from hmdp.core.phone import is_placeholder, to_e164

_FEWEST_GUESSES = 10**7  # eight random characters take ten times as many, by zxcvbn's count
_JUDGED = 24  # characters. zxcvbn takes seconds for longer text that is full of symbols
_one_at_a_time = Lock()  # zxcvbn keeps its caller's words in a global

# zxcvbn's lists are English. These are pinyin, and numbers that are chosen for how they sound.
_CHINESE = """
    woaini 1314 520 5201314 1314520 521 aini 5211314 woai aiwo 7758521 7758258 7758 3344 168 518
    888 666 1688 1314521 147258 147258369 159357 mima wodemima nihao woshi wode baobei baobao laopo
    laogong qinai xiaoxiao tiantian yongyuan yisheng yishi xingfu kuaile zhongguo beijing shanghai
    tianya tiankong woshishui shenme meiyou buzhidao wangji wangjile caonima nimei shuaige meinv
    xiao mama baba gege jiejie didi meimei taobao weixin baidu qq wojia
    我爱你 一生一世 我爱你一生一世 密码 你好 宝贝 老婆 老公
"""
_SURNAMES = """
    wang li zhang liu chen yang huang zhao wu zhou xu sun ma zhu hu guo lin he gao luo zheng liang
    xie song tang han feng deng cao
"""
_GIVEN = "wei fang jing min lei jun yong jie tao ming chao hua ping gang qiang yan ling long fei"
_WORDS = [
    *f"{_CHINESE} {_SURNAMES} {_GIVEN}".split(),
    *(surname + given for surname in _SURNAMES.split() for given in _GIVEN.split()),
]


def refuse_if_guessable(password: str, phone: str, site_name: str) -> None:
    from zxcvbn import zxcvbn  # its lists take memory, so only a site that needs them loads them

    text = unicodedata.normalize("NFKC", password)
    name = re.findall(r"\w+", site_name)
    known = [site_name, "".join(name), *name, *_WORDS]
    # Check it without these words too, as zxcvbn overrates a year and a symbol around them.
    rest = re.sub(f"{re.escape(site_name)}|{''.join(name)}|woaini", "", text, flags=re.I) or text
    with _one_at_a_time:
        guesses = min(zxcvbn(each[:_JUDGED], known)["guesses"] for each in {text, rest})
    if guesses < _FEWEST_GUESSES or _has_the_phone(text, phone):
        raise WeakPassword("guessable_password", field="password")


def _has_the_phone(password: str, phone: str) -> bool:
    if is_placeholder(phone):
        return False
    digits = phonenumbers.parse(to_e164(phone)).national_number
    return str(digits) in re.sub("[^0-9]", "", password)
