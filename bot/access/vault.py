"""Encryption of what is stored about a sign-in."""

import base64
from collections.abc import Sequence

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import SecretStr


class Vault:
    """Seals with the first key and opens with any, so that keys can be rotated."""

    def __init__(self, secrets: Sequence[SecretStr]) -> None:
        keys = [_derive(secret) for secret in secrets]
        self._newest, self._all = keys[0], MultiFernet(keys)

    def seal(self, owner: str, secret: str) -> bytes:
        # The owner is sealed in too, so that a row copied to another person or workspace opens nothing.
        return self._all.encrypt(f"{owner}:{secret}".encode())

    def open(self, owner: str, sealed: bytes) -> str | None:
        """Give the secret, or None if its key is gone or it is someone else's."""
        try:
            sealed_for, _, secret = self._all.decrypt(sealed).decode().partition(":")
        except InvalidToken:
            return None
        return secret if sealed_for == owner else None

    def is_current(self, sealed: bytes) -> bool:
        try:
            self._newest.extract_timestamp(sealed)
        except InvalidToken:
            return False
        return True


def _derive(secret: SecretStr) -> Fernet:
    key = HKDF(SHA256(), 32, salt=None, info=b"geniebot sign-ins").derive(secret.get_secret_value().encode())
    return Fernet(base64.urlsafe_b64encode(key))
