"""AES-256-GCM, under a key that scrypt derives from the user's."""

import hashlib
import secrets
from typing import Self

from streamid.errors import StoreError
from streamid.extras import require_extra

KEY_VARIABLE = "STREAMID_STORE_KEY"
SHORTEST_KEY = 16

_SALT_BYTES = 16
_NONCE_BYTES = 12
_CHECK = "key check"


class Cipher:
    """Leaves data as it is. `check` is kept with the data, and tells the right key from a wrong one."""

    check: bytes | None = None

    def seal(self, data: bytes, context: str) -> bytes:
        """`context` says whose the data is, so that it cannot be moved to someone else."""
        return data

    def open(self, sealed: bytes, context: str) -> bytes:
        return sealed


class _AesGcm(Cipher):
    def __init__(self, key: str, salt: bytes) -> None:
        require_extra("cryptography", "encryption", "encryption")
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        text = key.encode(errors="surrogateescape")
        self._aead = AESGCM(hashlib.scrypt(text, salt=salt, n=1 << 15, r=8, p=1, maxmem=64 << 20, dklen=32))

    @classmethod
    def new(cls, key: str) -> Self:
        cipher = cls(key, salt := secrets.token_bytes(_SALT_BYTES))
        cipher.check = salt + cipher.seal(b"", _CHECK)
        return cipher

    def seal(self, data: bytes, context: str) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, data, context.encode())

    def open(self, sealed: bytes, context: str) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            return self._aead.decrypt(
                sealed[:_NONCE_BYTES], memoryview(sealed)[_NONCE_BYTES:], context.encode()
            )
        except InvalidTag, ValueError:
            raise CipherError("encrypted data is damaged, or has been altered") from None


class CipherError(StoreError):
    """Data cannot be read or written under this program's key, however often it is tried."""


class MissingKeyError(StoreError):
    pass


def new_cipher(key: str | None) -> Cipher:
    if key is None:
        return Cipher()
    if len(key) < SHORTEST_KEY:
        raise StoreError(f"a key needs {SHORTEST_KEY} characters or more; try `openssl rand -base64 32`")
    return _AesGcm.new(key)


def unlock(check: bytes | None, key: str | None, variable: str = KEY_VARIABLE) -> Cipher:
    """The cipher of data that was stored with this check. `variable` is where a user gives the key."""
    if check is None:
        return Cipher()
    if key is None:
        raise MissingKeyError(f"is encrypted, and no key is set; put it in {variable}")
    cipher = _AesGcm(key, check[:_SALT_BYTES])
    try:
        cipher.open(check[_SALT_BYTES:], _CHECK)
    except CipherError:
        raise StoreError(f"was encrypted with another key; put that one in {variable}") from None
    cipher.check = check
    return cipher
