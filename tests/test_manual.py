"""The manual's walkthroughs run, its links lead somewhere, and its list of settings is whole."""

import asyncio
import os
import re
import shlex
import shutil
import signal
import socket
import sys
import tomllib
from contextlib import ExitStack, suppress
from typing import get_args

import pytest
from pydantic import BaseModel

from streamid import Config, load_config
from tests.integrations.test_wyoming import Echo
from tests.support import ROOT, STREAMID

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SETTINGS = ROOT / "configs" / "examples" / "settings.toml"
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Where a reader waits for `Ready on`.
WAIT = r"\g<0>\nuntil (: </dev/tcp/127.0.0.1/\1) 2>/dev/null; do kill -0 $!; sleep 0.2; done"


def fenced(text, language):
    return "".join(body for kind, body in FENCE.findall(text) if kind == language)


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


async def run_script(script, folder):
    """Gives what it printed. It runs this checkout's code, and nothing that it starts outlives it."""
    (folder / "bin").mkdir()
    for name, command in (("python", [sys.executable]), ("streamid", STREAMID)):
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / "bin" / name).chmod(0o700)
    environment = os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    with (folder / "output").open("w") as output:
        shell = await asyncio.create_subprocess_exec(
            "bash", "-eo", "pipefail", "-c", script,
            cwd=folder, env=environment, stdout=output, start_new_session=True,
        )  # fmt: skip
    try:
        assert await asyncio.wait_for(shell.wait(), 400) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    return (folder / "output").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name == "nt" or not shutil.which("curl"), reason="needs bash and curl")
@pytest.mark.parametrize("name", ["call-centre", "meeting-notes", "voice-assistant"])
async def test_a_walkthrough_prints_what_it_shows(name, tmp_path):
    for folder in ("streamid/data", "tests/transcripts"):
        (tmp_path / folder).parent.mkdir()
        (tmp_path / folder).symlink_to(ROOT / folder)
    page = (ROOT / "docs" / "walkthroughs" / f"{name}.md").read_text(encoding="utf-8")
    async with await asyncio.start_server(lambda *ends: Echo(*ends).run(), "127.0.0.1", 0) as stt:
        gateway, proxy = free_ports(2)
        ports = {"8765": gateway, "10301": proxy, "10300": stt.sockets[0].getsockname()[1]}
        script = re.sub("|".join(ports), lambda port: str(ports[port[0]]), fenced(page, "sh"))
        printed = await run_script(re.sub(r"--port (\d+).* &", WAIT, script), tmp_path)
    lines = iter(printed.splitlines())
    shown = fenced(page, "text").splitlines()
    assert shown
    for wanted in shown:  # in order, and an ellipsis stands for anything
        pattern = ".*".join(map(re.escape, re.split(r" ?\.\.\. ?", wanted)))
        assert any(re.fullmatch(pattern, line) for line in lines), f"{wanted} is not in:\n{printed}"


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken, reached = [], set()
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            file, _, anchor = link.partition("#")
            reached.add(target := (page.parent / file).resolve() if file else page)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if page not in reached] == []


def names_in(model):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        yield from (f"{name}.{rest}" for rest in names_in(inner[0])) if inner else [name]


def has(table, name):
    first, _, rest = name.partition(".")
    table = table[0] if isinstance(table, list) else table
    return first in table and (not rest or has(table[first], rest))


def test_the_list_of_settings_has_them_all_with_their_defaults():
    assert load_config(SETTINGS) == load_config()
    uncommented = tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", SETTINGS.read_text(encoding="utf-8")))
    assert [name for name in names_in(Config) if not has(uncommented, name)] == []
