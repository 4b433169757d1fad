"""One file per use case, shared by pages, JSON routes and commands. None sees a request.

The tutorial's three steps are send_code.py, login.py and check_login.py.
"""
