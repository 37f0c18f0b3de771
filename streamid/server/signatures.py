"""Checking secrets and carriers' signatures, in constant time."""

import base64
import hashlib
import hmac
import time
from urllib.parse import urlsplit

import jwt

_JWT_SECONDS = 300  # of age, and of disagreement between clocks


def same(given: object, secret: str) -> bool:
    """Digests are compared, so that the secret's length stays hidden too."""
    digests = (hashlib.sha256(str(text).encode(errors="surrogatepass")).digest() for text in (given, secret))
    return hmac.compare_digest(*digests) and isinstance(given, str)


def is_from_twilio(signature: str, url: str, auth_token: str) -> bool:
    """Twilio signs the websocket URL, with or without its port and a final slash."""
    parts = urlsplit(url)
    scheme = parts.scheme.replace("http", "ws")
    bare_host = parts.netloc.rpartition(":")[0] if parts.port else parts.netloc
    hosts = (bare_host, f"{bare_host}:{parts.port or (443 if scheme == 'wss' else 80)}")
    urls = [f"{scheme}://{host}{parts.path}{slash}" for host in hosts for slash in ("", "/")]
    digests = [hmac.digest(auth_token.encode(), signed.encode(), "sha1") for signed in urls]
    return any(same(signature, base64.b64encode(digest).decode()) for digest in digests)


def is_from_vonage(token: str, secret: str) -> bool:
    """Its claims on a handshake are undocumented, so times are checked where they are given."""
    key = jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(secret.encode()).decode()}, "HS256")
    try:
        claims = jwt.decode(token, key, ["HS256"], options={"verify_aud": False}, leeway=_JWT_SECONDS)
        return "iat" not in claims or time.time() - float(claims["iat"]) < _JWT_SECONDS
    except jwt.PyJWTError, ValueError, TypeError, OverflowError:
        return False
