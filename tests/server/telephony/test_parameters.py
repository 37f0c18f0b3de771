"""A field that looks like a parameter is obeyed or refused, and an application's own is left alone."""

import json
import re
from pathlib import Path

import pytest

from clients.replay import carriers as senders
from streamid import UsageError
from streamid.config.server import ServerSettings
from streamid.server.telephony.carriers import WEBSOCKET_CARRIERS

NAMES = [adapter.name for adapter in WEBSOCKET_CARRIERS.values()]
GUIDE = (Path(__file__).parents[3] / "docs" / "carriers.md").read_text()
everywhere = pytest.mark.parametrize("name", NAMES)


def opening(name, fields):
    if name != "asterisk":
        return senders.CARRIERS[name](fields).opening()
    return [json.dumps(json.loads(senders.Asterisk().opening()[0]) | {"channel_variables": fields})]


def fed(name, messages, query=()):
    adapter = WEBSOCKET_CARRIERS[f"/v1/{name}"](ServerSettings(), list(query))
    for message in messages:
        adapter.feed(message)
    return adapter


def asked(name, fields, query=()):
    return fed(name, opening(name, fields), query).request


def refusal(*arguments, by=asked):
    with pytest.raises(UsageError) as raised:
        by(*arguments)
    assert "4711" not in str(raised.value), "the message goes to the log"
    return str(raised.value)


@everywhere
def test_case_separators_and_the_prefix_do_not_matter(name):
    for key in ("claim", "Claim ", "__CLAIM", "__STREAMID_CLAIM", "streamid-claim", "streamIdClaim"):
        assert asked(name, {key: 4711}).claim == "4711", key
    for key in ("dtmfClaim", "DTMF_CLAIM", "streamid.dtmf-claim"):
        assert asked(name, {key: "true"}).claims_later, key
    assert asked(name, {"_STREAMID_ENROLL": "cy", "CONSENT": "by keypad"}).consent == "by keypad"


@everywhere
def test_a_near_miss_is_refused_by_its_name(name):
    keys = """enrol __ENROL enrolment enrollment claims cliam clam claim2 claim[0] verify dtmf_claims X-Claim
        streamid_x streamidName __STREAMID_ENROL STREMID_CLAIM STREAMD_MODE X-Streamid-Call
        user.claim amp;claim variable_streamid_claim mixed"""
    for key in keys.split():
        assert repr(key) in refusal(name, {key: "4711"})
        assert repr(key) in refusal(name, {}, [(key, "4711")])
    assert "streamid_track" in refusal(name, {"tracks": "outbound"})
    assert "streamid_consent" in refusal(name, {"enroll": "4711", "concent": "form"})


@everywhere
def test_nested_and_list_forms_are_refused(name):
    for value in (
        {"claim": "4711"}, {"a": [{"enrol": "4711"}]}, [{"name": "claim", "value": "4711"}],
        '{"claim": "4711"}', "lang=en&claim=4711", {"streamid": {"call": "4711"}}, {"mode": "enroll"},
    ):  # fmt: skip
        assert "misplaced" in refusal(name, {"metadata": value}), value
    for value in (["4711"], {"name": "4711"}, [], True):
        assert "claim" in refusal(name, {"claim": value})


@everywhere
def test_a_parameter_may_be_repeated_but_not_contradicted(name):
    assert asked(name, {"claim": "4711", "STREAMID_CLAIM": 4711, "tag": {"claim": 4711}}).claim == "4711"
    assert "twice" in refusal(name, {"claim": "4711", "CLAIM": "bo"})
    assert "twice" in refusal(name, {"streamid_mode": "verify"}, [("mode", "identify")])
    assert "twice" in refusal(name, {}, [("mode", "verify"), ("mode", "identify")])
    texts = opening(name, {"claim": "4711", "again": "bo"})
    assert "twice" in refusal(name, [text.replace("again", "claim") for text in texts], by=fed)


@everywhere
def test_an_applications_own_fields_are_ignored(name):
    keys = """claim_id claimNumber claimant insurance_claim enrolled content model code caller call_id
        calls cell trace tracking tracks max stream_id streamId streamid stream_identifier upstreamid_2
        token CALL_UUID"""
    own = dict.fromkeys(keys.split(), "17") | {
        "customer": {"mode": "gold", "call": 3, "consent": True, "tags": ["claim"]},
        "note": "an open claim: see https://crm.example.com/?claim=17",
        "enrol": "",
    }
    assert asked(name, own, [(key, "17") for key in keys.split()]) == asked(name, {})


@everywhere
def test_values_that_cannot_be_obeyed_are_refused(name):
    assert "2000 fields" in refusal(name, {"history": [0] * 3000, "claim": "4711"})
    assert "65536 characters" in refusal(name, {"note": "x" * 70_000})
    if name not in ("freeswitch", "jambonz"):
        assert "one channel" in refusal(name, {"streamid_mix": "stereo"})


@everywhere
def test_odd_json_is_a_clear_error(name):
    for value in ('"\\ud800"', "[" * 1000 + "]" * 1000):
        texts = [text.replace('"odd"', value) for text in opening(name, {"streamid_call": "odd"})]
        assert "malformed" in refusal(name, texts, by=fed)


def test_custom_fields_in_an_unexpected_place_are_refused():
    moved = [text.replace("custom_parameters", "parameters") for text in opening("telnyx", {"claim": "4711"})]
    assert "misplaced" in refusal("telnyx", moved, by=fed)


def test_a_described_stream_cannot_be_contradicted():
    assert "twice" in refusal("jambonz", {"mixType": "mixed", "mix": "mono"})
    assert "twice" in refusal("freeswitch", {}, [("rate", "16k")])
    assert asked("freeswitch", {}, [("rate", "8k")]) == asked("jambonz", {"rate": "0.02"})


@pytest.mark.parametrize(
    "text", ["claim=4711", '\'{"claim":"4711"}\'', "lang: en, enroll: 4711", "{claim:4711}"]
)
def test_free_text_cannot_hide_a_parameter(text):
    refusal("freeswitch", [text], by=fed)
    refusal("freeswitch", [b"ab", text], by=fed)


@pytest.mark.parametrize("name", ["freeswitch", "jambonz"])
def test_only_the_claim_changes_in_mid_call(name):
    start = opening(name, {"streamid_track": "inbound"})
    later = ['{"mode": "hold", "streamid_track": "inbound"}', '{"STREAMID_CLAIM": 4711}']
    assert fed(name, [*start, *later]).claims == ["4711"]
    for text in ('{"enroll": "4711"}', '{"claims": "4711"}', '{"claim": ["4711"]}', '{"dtmf_claim": true}'):
        refusal(name, [*start, text], by=fed)


def test_a_dialplans_common_variables_need_the_prefix():
    assert asked("asterisk", {"__MODE": "night", "CALL": "1", "TRACK": "7"}).mode == "identify"
    assert "streamid_mix" in refusal("asterisk", {"__MIX": "mixed"})


@pytest.mark.parametrize("key", ["claim", "ENROLL", "streamid_claim", "dtmf_claim", "consent", "call"])
@pytest.mark.parametrize("variables", [{}, {"__STREAMID_CLAIM": "bo"}])
def test_asterisks_query_may_be_an_earlier_calls(key, variables):
    assert "restart Asterisk" in refusal("asterisk", variables, [(key, "4711")])


def test_asterisks_query_may_describe_the_line():
    assert asked("asterisk", {}, [("mix", "mixed"), ("token", "t")]).mixed


def test_releases_without_a_channel_id_report_the_channel():
    start = "MEDIA_START connection_id:streamid channel:WebSocket/streamid/0x7f01 format:ulaw"
    assert fed("asterisk", [start]).labels["call"] == "WebSocket/streamid/0x7f01"


def test_plain_text_control_carries_key_presses():
    adapter = fed("asterisk", opening("asterisk", {"DTMF_CLAIM": "true"}))
    for key in "42#":
        adapter.feed(f"DTMF_END digit:{key} channel_id:17.4")
    assert adapter.claims == ["42"]


def test_the_guides_dialplans_make_their_claim():
    inherited = dict(re.findall(r"same => n,Set\((__\w+)=(.*)\)", GUIDE))
    (options,) = re.findall(r"same => n,Originate\(.*av\((.*)\)\)", GUIDE)
    for variables in (inherited, dict(pair.split("=") for pair in options.split("^"))):
        adapter = fed("asterisk", opening("asterisk", variables))
        assert (adapter.request.claim, adapter.labels["call"]) == ("4711", "${UNIQUEID}")


@pytest.mark.parametrize("kind", [senders.FreeSwitch, senders.Jambonz])
def test_the_replayer_leaves_out_long_credentials_as_mod_audio_fork_does(kind):
    longest = 90 - len(kind().name)
    assert [bool(kind().headers("t" * size, None, "")) for size in (longest, longest + 1)] == [True, False]
