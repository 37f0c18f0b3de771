"""A folder imports only from those above it in docs/architecture.md."""

import ast
from pathlib import Path

import streamid

LAYERS = (
    "config compute audio frontend models scoring tasks store engine transcripts meeting prompted service "
    "server/websocket server/telephony server/cluster server/http integrations evaluation training cli"
).split()
PACKAGE = Path(streamid.__file__).parent


def rank(path):
    """The few files at the top of server/ put its folders together, or serve them all, and have none."""
    return next((n for n, layer in enumerate(LAYERS) if f"{path}/".startswith(f"{layer}/")), None)


def test_no_folder_imports_from_one_below():
    upward = []
    for file in PACKAGE.rglob("*.py"):
        own = rank(file.relative_to(PACKAGE).as_posix())
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))) if own is not None else ():
            if isinstance(node, ast.ImportFrom) and node.module.startswith("streamid."):
                path = node.module.removeprefix("streamid.").replace(".", "/")
                other = rank(path) or (rank("server/websocket") if path.startswith("server") else 0)
                upward += [f"{file.name} imports {node.module}"] * (other > own)
    assert upward == []
