"""Step 2 of the tutorial: check the code, register a new phone, store a session."""

import secrets

from hmdp.accounts import queries as accounts
from hmdp.accounts.queries import Account
from hmdp.core.services import Services
from hmdp.login.rules.proofs import check_password, using_code
from hmdp.login.rules.registration import allow_sign_up, register
from hmdp.login.rules.session import Login, allow_login, complete_login
from hmdp.sessions.store import Sessions


def log_in_with_code(services: Services, phone: str, code: str, login: Login) -> str:
    # 1. Compare the code with the saved one. A wrong one stops here, and a right one is used up.
    #    Redis: GET login:code:<phone> and then DEL, in login/codes/lua/judge_code.lua
    with using_code(services, phone, code, login.visitor):
        # 2. Look the phone up.
        #    SQL: SELECT … FROM tb_user WHERE phone = <phone>
        account = accounts.by_phone(services.db, phone)

        # 3. If it is new, register it.
        #    SQL: INSERT INTO tb_user (phone, nick_name) VALUES (<phone>, 'user_…')
        if account is None:
            allow_sign_up(services, phone, agree=login.agree)  # a site can close its sign-up
            account = register(services, phone, consent_of=login.visitor)

        return open_session(services, account, login)


def open_session(services: Services, account: Account, login: Login) -> str:
    """Store a session for the account, and return its token. Every kind of login ends here."""
    details = allow_login(services, account, login)  # refuses a banned user, and picks the TTL

    # 4. Make a random token.
    token = secrets.token_hex(16)

    # 5. Save the user as a hash under the token. The phone and the password stay out.
    #    Redis: HSET login:token:<token> and then EXPIRE, in core/redis/lua/create_hash.lua
    user = {"id": str(account.id), "nickName": account.nick_name, "icon": account.icon}
    session = services[Sessions].create(token, user, details)

    complete_login(services, account, login, session)  # the audit trail and the cap on devices

    # 6. Return the token. The client sends it with every request from now on.
    return token


def log_in_with_password(services: Services, phone: str, password: str, login: Login) -> str:
    """Log in by the password field of the tutorial's form. This never registers a phone."""
    account = accounts.by_phone(services.db, phone)
    account = check_password(services, phone, account, password, login.visitor)
    return open_session(services, account, login)
