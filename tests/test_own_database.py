"""An application's own SQLAlchemy and migrations, in the database that holds our tables."""

import subprocess
import sys
from pathlib import Path

import pytest
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import ForeignKey, text

from hmdp import User, public, signals
from tests.servers import environment
from tests.support import API, new_host, outcome, write

on_each = pytest.mark.parametrize("store", ["embedded", "standalone", "postgres"])
APP = """
from flask import Flask
from flask_migrate import Migrate
from flask_sqlalchemy import SQLAlchemy
from hmdp import Hmdp, User, create_app, include_object

{}

class Booking(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    user_id = db.Column(db.ForeignKey(User.id))
"""
OURS_FIRST = """app = create_app()
db = SQLAlchemy(app)
Migrate(app, db, include_object=include_object)"""
THEIRS_FIRST = """app = Flask(__name__)
app.config["SQLALCHEMY_DATABASE_URI"] = {!r}
db = SQLAlchemy(app)
Migrate(app, db, include_object=include_object)
Hmdp(app)"""
MIGRATE = """
from flask.cli import cli

for command in ("hmdp db upgrade", "db init", "db migrate", "db upgrade"):
    assert not cli.main(["-A", "app", *command.split()], standalone_mode=False)
"""


@pytest.fixture
def own_db():
    """Call it with an application, to give that a SQLAlchemy() of its own."""
    opened = []

    def connect(app):
        opened.append((app, db := SQLAlchemy(app)))
        return db

    yield connect
    for app, db in opened:
        with app.app_context():
            db.engine.dispose()


@on_each
def test_foreign_keys_to_our_users(either_way, own_db, store):
    site = either_way(store)
    db = own_db(site.app)

    class Booking(db.Model):
        id = db.Column(db.Integer, primary_key=True)
        user_id = db.Column(ForeignKey(User.id))

    class Coupon(db.Model):
        id = db.Column(db.Integer, primary_key=True)
        user_id = db.Column(ForeignKey(User.id, ondelete="CASCADE"))

    @signals.registered.connect_via(site.app)
    def welcome(app, user):
        db.session.add_all([Booking(user_id=user.id), Coupon(user_id=user.id)])
        db.session.commit()

    with site.app.app_context():
        db.create_all()
    token = site.login()
    proof = {"code": site.code()}
    assert outcome(site.call("DELETE", "/user/me", token, proof)) == "account_in_use"
    assert site.sql("SELECT user_id FROM coupon") == [(1,)]
    site.sql("DELETE FROM booking")
    assert outcome(site.call("DELETE", "/user/me", token, proof)) == "ok"
    assert site.sql("SELECT user_id FROM coupon") == []


@pytest.mark.parametrize("is_ours_first", [True, False])
@pytest.mark.parametrize("fixture", [None, "mariadb", "postgres"])
def test_its_session_and_ours_stay_apart(request, make, own_db, fixture, is_ours_first):
    url = request.getfixturevalue(fixture).new_database() if fixture else "sqlite:///hmdp.db"
    host = new_host(SQLALCHEMY_DATABASE_URI=url, SQLALCHEMY_ENGINE_OPTIONS={"pool_size": 3})
    db = None if is_ours_first else own_db(host)
    site = make(host=host, DATABASE_URL=url)
    db = db or own_db(host)
    site.command("db", "upgrade")

    class Visit(db.Model):
        id = db.Column(db.Integer, primary_key=True)

    host.before_request(lambda: db.session.add(Visit()))
    with host.app_context():
        db.create_all()
        assert host.extensions["sqlalchemy"] is db
        assert (list(db.engines), list(db.metadata.tables)) == ([None], ["visit"])
        assert db.engine.pool.size() == 3 != site.services.db.engine.pool.size()
    assert outcome(site.post(f"{API}/blocks", site.service_key(), {"pattern": "+86170"})) == "ok"
    assert site.sql("SELECT pattern FROM hmdp_block") == [("+86170",)]
    assert site.sql("SELECT * FROM visit") == []  # the host never committed it


def test_a_hosts_own_database_gets_none_of_our_tables(make, own_db, caplog):
    host = new_host(SQLALCHEMY_DATABASE_URI="sqlite:///own.db")
    db = own_db(host)
    make(host=host).login()
    with host.app_context():
        assert db.inspect(db.engine).get_table_names() == []
    assert "set HMDP_DATABASE_URL to the same database" in caplog.text


@pytest.mark.answers_500
def test_its_sql_errors_are_its_own(either_way, own_db, caplog):
    site = either_way()
    db = own_db(site.app)
    site.app.add_url_rule("/bad", "bad", public(lambda: db.session.execute(text("SELECT oops"))))
    assert site.get("/bad").status_code == 500
    assert "no such column: oops" in caplog.text
    assert "The database failed" not in caplog.text


@pytest.mark.parametrize(("fixture", "sleep"), [("mariadb", "SLEEP"), ("postgres", "pg_sleep")])
def test_our_timeout_does_not_reach_its_queries(request, make, own_db, fixture, sleep):
    site = make(DATABASE_URL=request.getfixturevalue(fixture).new_database() + "?read_timeout=1")
    site.command("db", "upgrade")
    db = own_db(site.app)
    slow = text(f"SELECT 'done', {sleep}(1.3)")
    site.app.add_url_rule("/report", "report", public(lambda: db.session.scalar(slow)))
    assert site.get("/report").text == "done"
    assert site.get("/readyz").status_code == 200


@pytest.mark.parametrize("is_ours_first", [True, False])
@pytest.mark.parametrize("fixture", [None, "mariadb", "postgres"])
def test_flask_db_migrate_touches_only_its_own_tables(request, make, fixture, is_ours_first):
    url = request.getfixturevalue(fixture).new_database() if fixture else "sqlite:///hmdp.db"
    write("app.py", APP.format(OURS_FIRST if is_ours_first else THEIRS_FIRST.format(url)))
    command, env = [sys.executable, "-c", MIGRATE], environment({"DATABASE_URL": url})
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    [revision] = Path("migrations/versions").glob("*.py")
    operations = [line.strip() for line in revision.read_text().splitlines() if " op." in line]
    assert operations == ["op.create_table('booking',", "op.drop_table('booking')"]
    site = make(DATABASE_URL=url)
    assert site.get("/readyz").status_code == 200
    assert site.sql("SELECT * FROM booking") == []
