"""People's Databricks tokens, and sign-ins that have begun. Secrets arrive here encrypted."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from bot.store import audit
from bot.store.schema import Json, metadata, put

USED = b""  # In place of the verifier, it marks a link that led to a sign-in.


@dataclass(frozen=True, slots=True)
class SignIn:
    user: str
    account_id: str
    account_name: str
    sealed: bytes
    refreshing_until: float
    signed_in_at: float
    workspace: str  # Its key.


@dataclass(frozen=True, slots=True)
class Attempt:
    user: str
    workspace: str
    sealed_verifier: bytes


signins = sa.Table(
    "gb_signins",
    metadata,
    sa.Column("user", sa.Text, primary_key=True),
    sa.Column("account_id", sa.Text, nullable=False),
    sa.Column("account_name", Json(str), nullable=False),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("refreshing_until", sa.Double, nullable=False),
    sa.Column("signed_in_at", sa.Double, nullable=False, server_default="0"),
    sa.Column("workspace", sa.Text, primary_key=True),
)

attempts = sa.Table(
    "gb_signin_attempts",
    metadata,
    sa.Column("state_hash", sa.Text, primary_key=True),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("sealed_verifier", sa.LargeBinary, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Column("workspace", sa.Text, nullable=False),
)


def get(connection: sa.Connection, user: str, workspace: str) -> SignIn | None:
    row = connection.execute(sa.select(signins).filter_by(user=user, workspace=workspace)).mappings().first()
    return SignIn(**row) if row else None


def everyone(connection: sa.Connection) -> list[SignIn]:
    return [SignIn(**row) for row in connection.execute(sa.select(signins)).mappings()]


def save(
    connection: sa.Connection, user: str, workspace: str, account_id: str, account_name: str, sealed: bytes
) -> None:
    account = {"workspace": workspace, "account_id": account_id, "account_name": account_name}
    put(
        connection, signins, user=user, sealed=sealed, refreshing_until=0, signed_in_at=time.time(), **account
    )


def _unchanged(signin: SignIn) -> sa.ColumnElement[bool]:
    return sa.and_(
        signins.c.user == signin.user,
        signins.c.workspace == signin.workspace,
        signins.c.sealed == signin.sealed,
    )


def _idle() -> sa.ColumnElement[bool]:
    return signins.c.refreshing_until < time.time()


def claim_refresh(connection: sa.Connection, signin: SignIn, seconds: float) -> bool:
    """Become the only one, on any replica, who may spend this refresh token."""
    claim = (
        sa.update(signins).where(_unchanged(signin), _idle()).values(refreshing_until=time.time() + seconds)
    )
    return connection.execute(claim).rowcount == 1


def end_refresh(connection: sa.Connection, signin: SignIn, sealed: bytes) -> None:
    """Store a refresh's result, unless the person has signed in or out meanwhile."""
    connection.execute(sa.update(signins).where(_unchanged(signin)).values(sealed=sealed, refreshing_until=0))


def reseal(connection: sa.Connection, signin: SignIn, sealed: bytes) -> None:
    connection.execute(sa.update(signins).where(_unchanged(signin), _idle()).values(sealed=sealed))


def discard(connection: sa.Connection, signin: SignIn) -> None:
    connection.execute(sa.delete(signins).where(_unchanged(signin)))


def sign_out(connection: sa.Connection, /, user: str, only: str | None = None, **details: Any) -> bool:
    """Delete a person's tokens and open links, in one workspace or all. Say whether they were signed in."""
    theirs = {"user": user} if only is None else {"user": user, "workspace": only}
    connection.execute(sa.delete(attempts).filter_by(**theirs))
    if was_in := connection.execute(sa.delete(signins).filter_by(**theirs)).rowcount > 0:
        audit.record(connection, "sign_out", user, **details)
    return was_in


def begin(connection: sa.Connection, state_hash: str, attempt: Attempt, lifetime: float) -> None:
    now = time.time()
    connection.execute(sa.delete(attempts).where(attempts.c.expires_at < now))
    put(connection, attempts, state_hash=state_hash, expires_at=now + lifetime, **asdict(attempt))


def take_attempt(connection: sa.Connection, state_hash: str) -> Attempt | None:
    """Use up a sign-in link, and give what it was for if it was still good."""
    row = connection.execute(
        sa.delete(attempts).where(attempts.c.state_hash == state_hash).returning(attempts)
    ).first()
    return (
        Attempt(row.user, row.workspace, row.sealed_verifier)
        if row and row.expires_at > time.time()
        else None
    )


def was_completed(connection: sa.Connection, state_hash: str) -> SignIn | None:
    """Give the sign-in that a used link led to, if its person is still signed in."""
    used = sa.select(attempts.c.user, attempts.c.workspace).filter_by(
        state_hash=state_hash, sealed_verifier=USED
    )
    return get(connection, *row) if (row := connection.execute(used).first()) else None
