import asyncio
import io
import json
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from streamid import EnrollmentError, Recognizer, ServerError, connect, load_config
from streamid.prompted import Prompter
from streamid.server.app import running
from streamid.service.grants import Grant
from tests.prompted.support import DIGITS, FORMAT, HALVES, PAUSE, RATE, reply, said, takes_of
from tests.server.support import Address, of_type, script, until
from tests.support import write_wav

TOKEN = "a-token-that-is-long-enough-for-the-server"


@asynccontextmanager
async def serving(store, **sections):
    with Recognizer(store, load_config(**sections)) as recognizer:
        async with asyncio.timeout(120), running(recognizer, "127.0.0.1", 0) as started:
            yield Address(started.port)


async def attempt(server, speak, answers=(), claim="ana", token=None):
    events, answers = [], iter(answers)
    async with connect(server.url("/v1/stream"), "prompt", FORMAT, claim=claim, token=token) as stream:
        async for event in stream:
            events.append(event)
            if event["type"] == "prompt":
                await stream.send(speak(event["digits"]))
                await stream.finish()
            elif event["type"] == "question" and (answer := next(answers, None)):
                await stream.answer(answer)
    return events


def outcome(events):
    return events[-1]["result"]["decision"], events[-1]["result"]["reason"]


def as_ana(digits):
    return reply("ana", digits)


async def test_enrolment_and_a_replayed_reply_over_the_websocket(server, recognizer):
    recognizer.store.remove("ana")
    takes = iter([0, 0, 1, 1, 2, 2])
    async with connect(server.url("/v1/stream"), "enroll_digits", FORMAT, name="new") as stream:
        async for event in stream:
            if event["type"] == "prompt":
                await stream.send(reply("ana", event["digits"], next(takes)) + PAUSE)
                if not event["remaining"]:
                    await stream.finish()
    assert (event["result"]["type"], event["result"]["takes"]) == ("enrollment", 3)
    first = await attempt(server, as_ana, claim="new")
    assert outcome(first) == ("accept", "voice")
    replayed = await attempt(server, lambda _: as_ana(first[0]["digits"]), claim="new")
    assert outcome(replayed) == ("reject", "digits")
    with pytest.raises(ServerError, match="no digits enrolled"):
        await attempt(server, as_ana, claim="bo")


async def test_a_question_outlasts_stop_and_reaches_no_log(store, inconclusive, tmp_path, caplog):
    caplog.set_level("INFO")
    audit = tmp_path / "audit"
    async with (
        serving(store, server={"audit_log": audit}) as server,
        server.connect("/v1/events") as subscriber,
    ):
        start = {
            "type": "start",
            "mode": "enroll_question",
            "name": "ana",
            "question": "Town?",
            "answer": "Oslo",
        }
        enrolled, close_code = await server.exchange([start])
        assert ([e["type"] for e in enrolled], close_code) == (["ready", "enrollment", "end"], 1000)
        events = await attempt(server, as_ana, ["Bergen", "OSLO"])
        published = await until(subscriber, "end") + await until(subscriber, "end")
    assert [(e["question"], e["tries"]) for e in of_type(events, "question")] == [("Town?", 2), ("Town?", 1)]
    assert outcome(events) == ("accept", "answer")
    records = (json.dumps(published) + audit.read_text() + caplog.text).lower()
    assert '"reason":"answer"' in records
    assert not any(secret in records for secret in ("oslo", "bergen", "town", f'"{DIGITS}"'))


async def test_an_unanswered_question_expires(store, inconclusive, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("streamid.prompted.challenge.monotonic", lambda: clock[0])
    monkeypatch.setattr("streamid.server.websocket.prompts._GRACE_SECONDS", -29.8)

    def too_late():
        clock[0] = 31
        yield None

    async with serving(store) as server:
        decision, _ = outcome(await attempt(server, as_ana, too_late()))
    assert decision == "reject"


async def test_every_prompt_that_is_not_accepted_counts_against_the_name(start_server, known_prompt):
    server = await start_server(token=TOKEN, calls={"max_failed_claims": 2})
    for speak, decision in [
        (as_ana, "accept"),
        (lambda _: as_ana("111111"), "reject"),
        (lambda _: b"", "no_speech"),
    ]:
        assert outcome(await attempt(server, speak, token=TOKEN))[0] == decision
    with pytest.raises(ServerError) as refusal:
        await attempt(server, as_ana, token=TOKEN)
    assert refusal.value.code == "locked"


async def test_messages_that_make_no_sense_are_refused(server):
    start = {"type": "start", "mode": "prompt", "claim": "ana"}
    for messages, cause in [
        ([{"type": "start", "name": "ana"}], "`name` needs mode `enroll`"),
        ([{"type": "start", "mode": "prompt"}], "needs `claim`"),
        ([start | {"answer": "Rex"}], "`answer` needs mode"),
        ([start | {"digits": DIGITS}], "unknown field"),
        ([start, {"type": "answer", "text": "Señor Whiskers"}], "no question is open"),
        ([start, {"type": "answer", "text": 7}], "only `text`"),
    ]:
        events, close_code = await server.exchange(messages)
        assert cause in events[-1]["message"] and close_code == 1008


def test_commands(cli, tmp_path, monkeypatch, known_prompt, request):
    words = [
        word
        for take in range(3)
        for text in HALVES
        for word in (text, write_wav(tmp_path / f"{text}-{take}.wav", said("bo", text, take), RATE))
    ]
    assert cli("digits", "enroll", "bo", *words[:-1]).status == 2
    assert cli("digits", "enroll", "bo", *words, "--json").records[0]["takes"] == 3
    right = write_wav(tmp_path / "right.wav", said("bo", DIGITS), RATE)
    accepted = cli("digits", "verify", "bo", "--input", right)
    assert (accepted.status, accepted.err) == (0, "Say: 3 5 7 2 4 1\n") and "bo: accept" in accepted.out
    assert cli("digits", "verify", "bo", "--input", words[1]).status == 1

    request.getfixturevalue("inconclusive")
    strict = ("digits", "verify", "bo", "--input", right, "--json")
    monkeypatch.setattr("sys.stdin", io.StringIO("Oslo\nBergen\noslo\n"))
    assert cli("digits", "question", "bo", "Town?").status == 0
    asked = cli(*strict)
    assert (asked.status, asked.records[-1]["reason"], len(of_type(asked.records, "question"))) == (
        0,
        "answer",
        2,
    )
    assert cli("digits", "question", "bo", "--remove").status == 0
    unasked = cli(*strict)
    assert (unasked.status, unasked.records[-1]["decision"]) == (1, "undecided")


def test_the_default_loads_none_of_this():
    code = (
        "import sys, streamid.server.app, streamid.api, streamid.cli.main as m; m.run(['--version']);"
        "sys.exit(any(x in n for n in sys.modules for x in ('prompted', 'hmm', 'sphinx')))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


async def test_a_token_that_only_enrols_cannot_give_someone_else_digits_or_a_question(
    start_server, recognizer
):
    server = await start_server(tokens=[{"name": "ivr", "secret": "ivr", "scopes": ["enroll"]}])

    async def ask(name):
        start = {"type": "start", "mode": "enroll_question", "name": name, "question": "Q?", "answer": "mine"}
        return (await server.exchange([start], token="ivr"))[0][-1].get("code")

    before = [recognizer.store.attachments(name) for name in ("ana", "bo")]
    assert [await ask("ana"), await ask("bo")] == ["forbidden"] * 2
    replace = {"type": "start", "mode": "enroll_digits", "name": "ana", "replace": True}
    assert (await server.exchange([replace], token="ivr"))[0][-1]["code"] == "forbidden"
    remote = Prompter(recognizer.acting_as(Grant("ivr", frozenset({"enroll"}), "websocket")))
    with pytest.raises(EnrollmentError, match="not accepted"):
        remote.enroll("ana", takes_of("bo"))
    assert [recognizer.store.attachments(name) for name in ("ana", "bo")] == before
    await server.exchange(script("stranger", "enroll", mode="enroll", name="cy"), token="ivr")
    assert [await ask("cy"), await ask("cy")] == [None, "forbidden"]
