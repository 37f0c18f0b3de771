"""A server to measure, and a receiver for its webhook."""

import re
import subprocess
import sys
import tempfile
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
"""As `urlopen`, but past any proxy that the environment names."""


@contextmanager
def server(
    store: Path | str, preset: str, cores: int | str, calls: str, workers: int = 1, model: str | None = None
) -> Iterator[int]:
    """`streamid serve` on these cores, with these `[server.calls]` settings. Gives its port."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
        config.write(f'preset = "{preset}"\n[server]\nmax_streams = 5000\n[server.calls]\n{calls}')
        config.flush()
        command = ["taskset", "-c", cores, sys.executable, "-m", "streamid", "serve", "--port", 0]
        command += ["--workers", workers, "--store", store, "--config", config.name]
        command += ["--model", model] if model else []
        with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as child:
            try:
                assert child.stderr is not None
                ready = (found for line in child.stderr if (found := re.search(r"Ready on .*:(\d+)/", line)))
                yield int(next(ready)[1])
            finally:
                child.kill()
                child.communicate()  # until its workers have gone too


def process_total(port: int, metric: str) -> float:
    """Over the workers and their supervisor."""
    with fetch(f"http://127.0.0.1:{port}/metrics") as response:
        return sum(map(float, re.findall(rf"^\w*process_{metric}\S* (\S+)", response.read().decode(), re.M)))


def cpu_seconds(port: int) -> float:
    return process_total(port, "cpu_seconds_total")


@contextmanager
def receiving_webhooks() -> Iterator[str]:
    """Gives the server's settings for it."""

    class Receiver(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        receiver.handle_error = lambda *_: None  # the server is killed with its connections open
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{receiver.server_port}"
        yield f'\n[server.webhook]\nurl = "{url}"\nsecret = "whsec_YmVuY2g="'
        receiver.shutdown()
