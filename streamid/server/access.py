"""Who may use the server, and for what."""

import base64
import ipaddress
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from websockets.datastructures import Headers

from streamid.config.calls import EVERY_SCOPE, Scope
from streamid.config.server import ServerSettings
from streamid.errors import StreamIdError
from streamid.server import call_tokens, signatures
from streamid.service.grants import Grant

_FORWARDING_HEADERS = ("forwarded", "via", "x-real-ip", "x-client-ip", "true-client-ip", "cf-connecting-ip")


class UnauthorizedError(StreamIdError):
    code = "unauthorized"


class NotLocalError(UnauthorizedError):
    """No credential could help."""


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def has_credentials(settings: ServerSettings) -> bool:
    return bool(settings.all_tokens or settings.twilio.auth_token or settings.vonage.signature_secret)


def require_local(peer: str, headers: Headers) -> None:
    """A proxy, a tunnel or another site's page must not make an open server reachable."""
    hosts = headers.get_all("Host")
    try:
        named_locally = len(hosts) == 1 and is_loopback(urlsplit(f"//{hosts[0]}").hostname or "")
    except ValueError:
        named_locally = False
    forwarded = any(name in _FORWARDING_HEADERS or name.startswith("x-forwarded-") for name in headers)
    if not is_loopback(peer) or not named_locally or forwarded:
        raise NotLocalError("with no token set, only direct local connections are served")
    own_origins = {f"{scheme}://{hosts[0]}".lower() for scheme in ("http", "https")}
    if any(origin.lower() not in own_origins for origin in headers.get_all("Origin")):
        raise NotLocalError("with no token set, pages from other origins are refused")


def for_token(settings: ServerSettings, token: object) -> Grant:
    matches = [t for t in settings.all_tokens if signatures.same(token, t.secret.get_secret_value())]
    if not matches:
        if isinstance(token, str) and (grant := call_tokens.grant_of(settings, token)):
            return grant
        raise UnauthorizedError("a valid token is needed: send `Authorization: Bearer <token>`")
    return Grant(matches[0].name, matches[0].scopes, "websocket", limited=True)


def for_request(settings: ServerSettings, peer: str, headers: Headers) -> Grant | None:
    """None if a token is needed and none came: a browser sends it in its first message."""
    if not settings.all_tokens:
        require_local(peer, headers)
        return Grant("local", EVERY_SCOPE, "websocket")  # never limited: a local program may be measuring
    return for_token(settings, _authorization(headers)) if "Authorization" in headers else None


def for_carrier(
    settings: ServerSettings, carrier: str, peer: str, headers: Headers, query: Mapping[str, str]
) -> Grant:
    """The carrier's own signature where its secret is set; otherwise any token."""
    twilio, vonage = settings.twilio, settings.vonage
    if carrier == "twilio" and twilio.auth_token:
        url, secret = f"{(settings.public_url or '').rstrip('/')}/v1/twilio", twilio.auth_token
        if not signatures.is_from_twilio(
            _only(headers, "X-Twilio-Signature"), url, secret.get_secret_value()
        ):
            raise UnauthorizedError("X-Twilio-Signature does not match server.public_url and the auth token")
        return on_a_call("twilio", twilio.scopes)
    if carrier == "vonage" and vonage.signature_secret:
        if not signatures.is_from_vonage(_authorization(headers), vonage.signature_secret.get_secret_value()):
            raise UnauthorizedError("a current JWT signed with the Vonage signature secret is needed")
        return on_a_call("vonage", vonage.scopes)
    token = _only(headers, "X-Telnyx-Streaming-Auth-Token") or query.get("token")
    if token and settings.all_tokens:
        grant = for_token(settings, token)
    else:
        grant = for_request(settings, peer, headers) or for_token(settings, None)
    return on_a_call(grant.name, grant.scopes)


def on_a_call(name: str, scopes: frozenset[Scope]) -> Grant:
    """A call manages nothing, whatever its credential could do elsewhere."""
    return Grant(name, scopes - {"manage"}, "call", limited=True)


def _only(headers: Headers, name: str) -> str:
    values = headers.get_all(name)
    return values[0] if len(values) == 1 else ""


def _authorization(headers: Headers) -> str:
    """A bearer token, or the password of Basic credentials. Empty for anything else."""
    scheme, _, value = _only(headers, "Authorization").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    return value.strip() if scheme.lower() == "bearer" else ""
