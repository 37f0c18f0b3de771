import base64
import json
import shutil
import ssl
import subprocess
import time

import jwt
import pytest
from twilio.request_validator import RequestValidator
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from clients.replay.carriers import CARRIERS, AudioSocket, Twilio
from streamid import ConfigError, load_config
from streamid.config.calls import EVERY_SCOPE, AudioSocketSettings
from streamid.server.telephony.audiosocket import is_allowed
from tests.server.support import events_of, read_all, until

SECRET = "a secret that is long enough for HS256"
TOKENS = [{"name": scope, "secret": f"{scope}-token", "scopes": [scope]} for scope in EVERY_SCOPE]


async def status(server, path, **options):
    try:
        async with server.connect(path, **options):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


@pytest.mark.parametrize("public_url", ["wss://gw.example.com", "https://gw.example.com:443/"])
async def test_twilios_own_validator_makes_the_signatures_that_pass(start_server, public_url):
    server = await start_server(public_url=public_url, twilio={"auth_token": "account"})
    for secret, url, expected in [
        ("account", "wss://gw.example.com/v1/twilio", 101),
        ("account", "wss://gw.example.com/v1/twilio/", 101),
        ("account", "wss://gw.example.com:443/v1/twilio", 101),
        ("account", "wss://other.example.com/v1/twilio", 401),
        ("account", server.url("/v1/twilio"), 401),
        ("another", "wss://gw.example.com/v1/twilio", 401),
    ]:
        signature = RequestValidator(secret).compute_signature(url, {})
        headers = {"x-twilio-signature": signature, "X-Forwarded-For": "192.0.2.1"}
        assert await status(server, "/v1/twilio", headers=headers) == expected, url
    assert await status(server, "/v1/twilio") == 401
    assert await status(server, "/v1/events", headers=headers) == 403


def test_twilios_own_validator_accepts_the_replayers_signature():
    url = "wss://gw.example.com/v1/twilio"
    assert RequestValidator("account").validate(
        url, {}, Twilio().headers(None, "account", url)["x-twilio-signature"]
    )


async def test_vonage_needs_a_current_jwt(start_server):
    server, now = await start_server(vonage={"signature_secret": SECRET}), int(time.time())
    for token, expected in [
        (signed({"iat": now, "iss": "Vonage"}, SECRET), 101),
        (signed({"iat": now - 3600}, SECRET), 401),
        (signed({"exp": now - 3600}, SECRET), 401),
        (signed({"iat": now}, SECRET + "!"), 401),
        (jwt.encode({"iat": now}, None, "none"), 401),
        (None, 401),
    ]:
        assert await status(server, "/v1/vonage", token=token) == expected


async def test_every_carrier_presents_a_token_in_its_own_way(start_server):
    server = await start_server(token="right")
    for carrier in (kind() for kind in CARRIERS.values() if kind is not AudioSocket):
        for token, expected in (("right", 101), ("wrong", 401), (None, 401)):
            assert await status(server, carrier.path(), headers=carrier.headers(token, None, "")) == expected
    assert [await status(server, f"/v1/telnyx?token={token}") for token in ("right", "wrong")] == [101, 401]
    assert await status(server, "/v1/asterisk", headers={"Authorization": "Basic \xff"}) == 401


async def test_a_token_does_only_what_its_scopes_allow(start_server):
    server = await start_server(tokens=TOKENS)
    for scope in EVERY_SCOPE:
        token = f"{scope}-token"
        for mode, fields in (("identify", {}), ("verify", {"claim": "bo"}), ("enroll", {"name": "cy"})):
            events, _ = await server.exchange(
                [{"type": "start", "mode": mode, **fields}, {"type": "stop"}], token=token
            )
            assert events[0].get("code") == (None if mode == scope else "forbidden")
            carrier = Twilio({"enroll": "cy"} if mode == "enroll" else fields)
            events = await events_of(
                server,
                "/v1/twilio",
                carrier.opening(),
                "events-token",
                headers=carrier.headers(token, None, ""),
            )
            assert events[0].get("code") == (None if mode == scope else "forbidden")
        assert await status(server, "/v1/events", token=token) == (101 if scope == "events" else 403)
        assert (await server.request("/metrics", token))[0] == (200 if scope == "metrics" else 403)
        claimed, _ = await server.request("/v1/calls/c1/claim?name=bo", token, method="POST")
        assert claimed == (404 if scope == "verify" else 403)
    assert (await server.request("/metrics"))[0] == 401


async def test_a_browser_subscribes_with_its_first_message(start_server):
    server = await start_server(tokens=TOKENS)
    async with server.connect(token="identify-token") as stream:
        await stream.send('{"type": "start"}')
        await stream.recv()
        for token, code in (("verify-token", "forbidden"), ("wrong", "unauthorized"), (None, "unauthorized")):
            async with server.connect("/v1/events") as subscriber:
                await subscriber.send(json.dumps({"type": "subscribe", "token": token}))
                assert [event["code"] for event in await read_all(subscriber)] == [code]
        async with server.connect("/v1/events") as subscriber:
            await subscriber.send('{"type": "subscribe", "token": "events-token"}')
            assert (await until(subscriber, "start"))[0]["credential"] == "identify"


async def test_audiosocket_serves_only_listed_networks(start_server):
    settings = AudioSocketSettings(port=0, allow=["192.0.2.0/24"])
    assert [is_allowed(peer, settings) for peer in ("::1", "192.0.2.9", "198.51.100.1")] == [
        True,
        True,
        False,
    ]
    with pytest.raises(ConfigError, match="allow"):
        await start_server(audiosocket={"port": 0, "host": "0.0.0.0"})


def test_secrets_come_from_the_environment_and_are_not_shown(monkeypatch):
    settings = {"public_url": "wss://gw.example.com", "twilio": {"auth_token": {"env": "TEST_TWILIO"}}}
    with pytest.raises(ConfigError, match="TEST_TWILIO is not set"):
        load_config(server=settings)
    monkeypatch.setenv("TEST_TWILIO", "sesame")
    config = load_config(server=settings)
    assert config.server.twilio.auth_token.get_secret_value() == "sesame"
    assert "sesame" not in repr(config)
    with pytest.raises(ConfigError, match="needs public_url"):
        load_config(server={"twilio": settings["twilio"]})


@pytest.mark.parametrize("host", ["h:44x", "h:70000", "h:0", "[::1", ":443"])
def test_a_url_with_a_bad_host_or_port_is_refused(host):
    for settings in ({"public_url": f"wss://{host}"}, {"webhook": {"url": f"http://{host}", "secret": "s"}}):
        with pytest.raises(ConfigError, match="host or port"):
            load_config(server=settings)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_tls(start_server, tmp_path):
    files = {"certificate": tmp_path / "cert.pem", "key": tmp_path / "key.pem"}
    with pytest.raises(ConfigError, match=r"server\.tls"):
        await start_server(tls=files)
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-out", files["certificate"], "-keyout", files["key"]],
        check=True,
        capture_output=True,
    )
    server = await start_server(tls=files)
    trust = ssl.create_default_context(cafile=files["certificate"])
    async with connect(f"wss://127.0.0.1:{server.port}/v1/stream", ssl=trust, proxy=None) as socket:
        await socket.send('{"type": "start"}')
        assert json.loads(await socket.recv())["type"] == "ready"


def signed(claims, secret):
    key = jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(secret.encode()).decode()}, "HS256")
    return jwt.encode(claims, key)
