"""Real database servers on loopback."""

import getpass
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pymysql
from pymysql.constants import ER

from tests.ports import free_port
from tests.servers import Process, eventually, program


class MariaDB(Process):
    def __init__(self, folder, *options):
        port = free_port()
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        # A starting server deletes the temporary tables in its tmpdir, other servers' too.
        common += [f"--tmpdir={folder}", "--innodb-log-file-size=16M"]
        folder.mkdir(parents=True, exist_ok=True)
        install = [program("mariadb-install-db"), *common, "--skip-test-db"]
        install += ["--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, capture_output=True)
        listen = [f"--port={port}", "--bind-address=127.0.0.1", "--socket=mariadb.sock"]
        super().__init__([program("mariadbd"), *common, *listen, *options], folder, port)

    def is_ready(self):
        with suppress(pymysql.OperationalError):
            return self.query("SELECT 1")

    def query(self, *statements):
        options = {"host": "127.0.0.1", "port": self.port, "user": "root", "autocommit": True}
        with pymysql.connect(**options) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall()

    def new_database(self, name="hmdp"):
        self.query(f"DROP DATABASE IF EXISTS {name}", f"CREATE DATABASE {name}")
        return f"mysql+pymysql://root@127.0.0.1:{self.port}/{name}"

    def copy_of(self, source):
        url, tables = self.new_database(), self.query(f"SHOW TABLES FROM {source}")
        steps = "CREATE TABLE hmdp.{0} LIKE {1}.{0}", "INSERT INTO hmdp.{0} SELECT * FROM {1}.{0}"
        self.query(*(step.format(table, source) for (table,) in tables for step in steps))
        return url

    def drop_connections(self):
        for (each,) in self.query(
            "SELECT id FROM information_schema.processlist WHERE db = 'hmdp'"
        ):
            try:
                self.query(f"KILL {each}")
            except pymysql.OperationalError as error:
                if error.args[0] != ER.NO_SUCH_THREAD:  # it has closed by itself since the listing
                    raise


class Postgres(Process):
    def __init__(self, folder):
        # It refuses to run as root, and no other user may enter pytest's folders.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.data = Path(tempfile.mkdtemp(prefix="hmdp-postgres-"))
        try:
            if self.user:
                shutil.chown(self.data, self.user)
            install = [program("initdb"), "-D", self.data, "-U", "root", "-A", "trust", "--no-sync"]
            install += ["--encoding=UTF8", "--no-locale"]
            subprocess.run(install, check=True, capture_output=True, user=self.user, cwd="/")
            port = free_port()
            command = [program("postgres"), "-D", self.data, "-h", "127.0.0.1", "-p", port]
            super().__init__([*command, "-k", "", "-F"], folder, port)
        except BaseException:
            shutil.rmtree(self.data)
            raise

    def is_ready(self):
        with suppress(psycopg.OperationalError):
            return self.query("SELECT 1")

    def connect(self, database="postgres", **options):
        return psycopg.connect(
            host="127.0.0.1", port=self.port, user="root", dbname=database, **options
        )

    def query(self, *statements):
        with self.connect(autocommit=True) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, name="hmdp", options=""):
        self.query(f"DROP DATABASE IF EXISTS {name} (FORCE)", f"CREATE DATABASE {name} {options}")
        return f"postgresql+psycopg://root@127.0.0.1:{self.port}/{name}"

    def copy_of(self, source):
        return self.new_database(options=f"TEMPLATE {source}")

    def drop_connections(self):
        self.query(
            "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = 'hmdp'"
        )

    def freeze(self):
        super().freeze()
        stopped = (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
        for child in self._signal_children(signal.SIGSTOP):  # each connection is a process
            eventually(lambda child=child: child.status() in stopped)

    def thaw(self):
        self._signal_children(signal.SIGCONT)
        super().thaw()

    def stop(self, how=signal.SIGINT):  # after SIGTERM it would wait for its clients
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        if self.process.poll() is None:
            self.thaw()
            self.stop(signal.SIGQUIT)  # SIGKILL would leave its shared memory behind

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.data)

    def _signal_children(self, number):
        children = psutil.Process(self.process.pid).children()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.send_signal(number)
        return children
