"""Real servers behind the real proxies, set up by the files in configs/production."""

import json
import ssl
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from clients.replay.carriers import Twilio
from streamid import Store
from tests.server.cluster.programs import PRODUCTION, adapted, certificate, program, proxy_running
from tests.server.support import Address, messages, of_type, script, send_all, serving, talk, until

TOKEN = "open-sesame"
BO = talk("bo")[: 8 * 8000]


async def decision(server, voice, claim):
    events, _ = await server.exchange(script(voice, "enroll", mode="verify", claim=claim), token=TOKEN)
    return events[-1].get("code") or events[-1]["result"]["decision"]


@pytest.mark.parametrize("name", ["haproxy", "nginx"])
async def test_two_servers_are_one_gateway_and_one_may_be_killed(name, shared_store, start_peer, tmp_path):
    program(name)
    async with AsyncExitStack() as stack:
        # For each proxy, one of the two kinds of server.
        workers = 2 if name == "haproxy" and sys.platform == "linux" else 1
        doomed = await stack.enter_async_context(
            serving("--store", shared_store, "--workers", workers, STREAMID_TOKEN=TOKEN)
        )
        survivor = await start_peer(token=TOKEN, others=workers)
        pem = certificate(tmp_path)
        port = stack.enter_context(proxy_running(name, tmp_path, pem, doomed.port, survivor.port))
        proxy = Address(port, trust=ssl.create_default_context(cafile=pem))

        await doomed.exchange(script("stranger", "enroll", mode="enroll", name="cy"), token=TOKEN)
        assert [await decision(server, "stranger", "cy") for server in (survivor, proxy)] == ["accept"] * 2
        with Store(shared_store) as store:
            store.remove("ana")
        assert [await decision(server, "ana", "ana") for server in (survivor, doomed)] == ["not_enrolled"] * 2
        assert (await proxy.request("/metrics", TOKEN))[0] == 404

        subscriber = await stack.enter_async_context(survivor.connect("/v1/events", TOKEN))
        calls = ["a", "b", "c", "d"]
        for call in calls:
            line = await stack.enter_async_context(proxy.connect(f"/v1/twilio?token={TOKEN}"))
            await send_all(line, messages(Twilio({"call": call}), BO)[:-1])
            await until(subscriber, "start", call=call)
        for call in calls:
            for server in (survivor, doomed, proxy):
                status, answer = await server.request(
                    f"/v1/calls/{call}/claim?name=bo&wait=30", TOKEN, method="POST"
                )
                assert (status, json.loads(answer)["decision"]) == (200, "accept")
        kept = {call for call in calls if any(s.answers_to(call) for s in survivor.running.services.calls)}
        assert len(kept) == 2

        doomed.kill()
        assert [await decision(proxy, "stranger", "cy") for _ in range(3)] == ["accept"] * 3
        lost = set()
        while len(lost) < 2:
            lost.add((await until(subscriber, "end", reason="unreachable"))[-1]["call"])
        assert lost == set(calls) - kept
        async with proxy.connect("/v1/events", TOKEN) as late:
            await proxy.exchange(script(), token=TOKEN)
            assert {e.get("call") for e in of_type(await until(late, "end"), "start")} == {*kept, None}
    log = (tmp_path / "access.log").read_text()
    assert "calls" in log and "/a/claim" not in log and TOKEN not in log and "name=" not in log


@pytest.mark.parametrize("name", ["haproxy", "nginx"])
async def test_a_call_that_one_server_refuses_goes_to_the_other(name, start_peer, tmp_path):
    full, free = await start_peer(token=TOKEN, calls={"max_calls": 1}), await start_peer(token=TOKEN)
    pem = certificate(tmp_path)
    async with AsyncExitStack() as stack:
        port = stack.enter_context(proxy_running(name, tmp_path, pem, full.port, free.port))
        proxy = Address(port, trust=ssl.create_default_context(cafile=pem))
        subscriber = await stack.enter_async_context(free.connect("/v1/events", TOKEN))
        for _ in range(6):
            await send_all(
                await stack.enter_async_context(proxy.connect("/v1/twilio", TOKEN)), Twilio().opening()
            )
            await until(subscriber, "start")
        assert [len(server.running.services.calls) for server in (full, free)] == [1, 5]


@pytest.mark.parametrize("name", ["haproxy", "nginx"])
async def test_a_proxy_does_not_expose_a_server_without_a_token(name, start_peer, tmp_path):
    server, pem = await start_peer(), certificate(tmp_path)
    with proxy_running(name, tmp_path, pem, server.port, server.port) as port:
        assert (await Address(port, trust=ssl.create_default_context(cafile=pem)).request("/"))[0] == 403


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = adapted("streamid.service", tmp_path, {"/opt/streamid/bin": Path(sys.executable).parent})
    checked = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0 and "streamid.service" not in checked.stdout + checked.stderr


def test_the_units_command_line_is_understood(cli):
    (command,) = [line for line in (PRODUCTION / "streamid.service").open() if line.startswith("ExecStart=")]
    *words, _ = command.split()[1:]
    assert "absent.toml: neither a file nor a preset" in cli(*words, "absent.toml").err
