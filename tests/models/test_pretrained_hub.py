"""Downloads, from a stand-in for the hub on this machine."""

import dataclasses
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from streamid import ConfigError
from streamid.models.pretrained.hub import NAMED_MODELS, locate

pytest.importorskip("onnxruntime", reason="needs the extra `onnx`, and so Python 3.14")
constants = pytest.importorskip("huggingface_hub.constants")

CONTENT = b"the weights" * 1000
PINNED = NAMED_MODELS["campplus"]


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", PINNED.revision)
        self.send_header("ETag", '"abc"')
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths, server.status, server.content = [], 200, CONTENT
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 60)  # whatever the environment says
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        stand_in = dataclasses.replace(PINNED, sha256=hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(NAMED_MODELS, "campplus", stand_in)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_name_is_downloaded_once_at_its_revision(hub):
    assert locate("campplus").read_bytes() == CONTENT
    assert f"/{PINNED.repository}/resolve/{PINNED.revision}/{PINNED.name}" in hub.paths
    hub.paths.clear()
    assert locate("campplus").read_bytes() == CONTENT
    assert not hub.paths


def test_other_content_is_refused_every_time(hub):
    hub.content = CONTENT[::-1]
    for _ in range(2):
        with pytest.raises(ConfigError, match="wrong SHA-256"):
            locate("campplus")


@pytest.mark.parametrize("status", [403, 404])
def test_a_refusal_says_how_to_give_a_file(hub, status):
    hub.status = status
    with pytest.raises(ConfigError, match=f"answered {status}.*{PINNED.name}.*--model PATH"):
        locate("campplus")


def test_offline_says_how_to_give_a_file(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ConfigError, match=r"cannot be reached.*--model PATH"):
        locate("campplus")
    assert not hub.paths
