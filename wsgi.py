"""The entry point for `flask run` and for any WSGI server: `wsgi:app`."""

from hmdp import create_app

app = create_app()
