"""Private instances of PostgreSQL and the proxies, on loopback."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support import process

PRODUCTION = Path(__file__).parents[3] / "configs" / "production"
PASSWORD = "p@ss/word sesame"


def program(name):
    folders = [os.environ.get("PATH", ""), "/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs the program {name}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def await_ready(child, attempt, not_yet):
    deadline = time.monotonic() + 60
    while True:
        with suppress(not_yet):
            return attempt().close()
        assert child.poll() is None and time.monotonic() < deadline, f"{child.args[0]} did not start"
        time.sleep(0.05)


class Postgres:
    def __init__(self, folder):
        self._psycopg = pytest.importorskip("psycopg", reason="needs the extra `postgresql`")
        self._data, self._port = folder / "data", free_port()
        self._as = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        (password := folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # it refuses to run as root
            self._as["user"] = "nobody"
            for path in (folder, password):
                shutil.chown(path, "nobody")
        options = ["-U", "streamid", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [program("initdb"), self._data, "--pwfile", password, *options], check=True, **self._as
        )

    def url(self, database="postgres"):
        return f"postgresql://streamid:{quote(PASSWORD, safe='')}@127.0.0.1:{self._port}/{database}"

    def connect(self, url=None):
        return self._psycopg.connect(url or self.url(), autocommit=True)

    def new_store(self):
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        return self.url(name)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self._port), "-k", "", "-F"]
        self._child = subprocess.Popen([program("postgres"), "-D", self._data, *options], **self._as)
        await_ready(self._child, self.connect, self._psycopg.OperationalError)

    def crash(self):
        self._child.send_signal(signal.SIGQUIT)
        self._child.wait()

    @contextmanager
    def down(self):
        self.crash()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing is answered."""
        with self.connect() as connection:
            query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'streamid'"
            processes = [self._child.pid, *(pid for (pid,) in connection.execute(query))]

        def send(number):
            for pid in processes:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)


@contextmanager
def postgres_running():
    with tempfile.TemporaryDirectory() as folder:
        (postgres := Postgres(Path(folder))).start()
        try:
            yield postgres
        finally:
            postgres.crash()


def certificate(folder):
    """One file, with its key."""
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", "-"]
    (path := folder / "voice.pem").write_bytes(
        subprocess.run(command, check=True, capture_output=True).stdout
    )
    return path


def adapted(name, folder, changes):
    """A shipped file, with only its addresses, paths and privileges changed."""
    text = (PRODUCTION / name).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, str(new))
    (path := folder / name).write_text(text)
    return path


@contextmanager
def proxy_running(name, folder, pem, first_port, second_port):
    """Gives its port, and logs to `access.log` in the folder."""
    port = free_port()
    changes = {
        "10.0.0.11:8765": f"127.0.0.1:{first_port}",
        "10.0.0.12:8765": f"127.0.0.1:{second_port}",
        "/etc/streamid/voice.pem": pem,
    }
    if name == "haproxy":
        changes |= {":443": f"127.0.0.1:{port}", "user haproxy": "", "group haproxy": ""}
        changes |= {"/dev/log": "stdout", "maxconn 20000": "maxconn 200"}
        options = ["-db", "-f", adapted("haproxy.cfg", folder, changes)]
    else:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        changes |= {"listen 443": f"listen 127.0.0.1:{port}", "user www-data;": ""}
        changes |= {"/run": folder, "/var/log/nginx": folder}
        changes["http {"] = "http {" + "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
        options = ["-e", "stderr", "-g", "daemon off; master_process off;"]
        options += ["-c", adapted("nginx.conf", folder, changes)]
    with (folder / "access.log").open("a") as log, process([program(name), *options], stdout=log) as child:
        await_ready(child, lambda: socket.create_connection(("127.0.0.1", port)), ConnectionRefusedError)
        yield port
