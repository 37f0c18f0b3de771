"""Tokens for one call's events. Each is signed with the token that asked for it, so any server knows it."""

import base64
import hashlib
from contextlib import suppress
from datetime import datetime
from functools import cache

import jwt

from streamid.config.server import ServerSettings, TokenSettings
from streamid.errors import ConflictError
from streamid.service.grants import Grant


def issue(settings: ServerSettings, grant: Grant, call: str, expires: datetime) -> str:
    grant.events_of(None)
    issuer = next(
        (one for one in settings.all_tokens if one.name == grant.name and "events" in one.scopes), None
    )
    if issuer is None:
        raise ConflictError("this server has no token set, so any local program may read every call")
    return jwt.encode({"sub": call, "exp": expires}, _key(issuer))


def grant_of(settings: ServerSettings, token: str) -> Grant | None:
    for issuer in settings.all_tokens if token.count(".") == 2 and token.isascii() else ():
        if "events" in issuer.scopes:
            with suppress(jwt.PyJWTError):
                claims = jwt.decode(token, _key(issuer), ["HS256"], options={"require": ["exp", "sub"]})
                return Grant(
                    issuer.name,
                    frozenset({"events"}),
                    "websocket",
                    only_call=claims["sub"],
                    expires=claims["exp"],
                )
    return None


@cache
def _key(issuer: TokenSettings) -> jwt.PyJWK:
    """Slow to derive, or a holder could test guesses at the issuer's secret quickly."""
    secret = issuer.secret.get_secret_value().encode(errors="surrogatepass")
    key = hashlib.scrypt(secret, salt=b"streamid call token", n=1 << 13, r=8, p=1, dklen=32)
    return jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(key).decode()}, "HS256")
