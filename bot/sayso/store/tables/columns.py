"""Kinds of column that several tables have."""

import secrets
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, Enum, Integer
from sqlmodel import Field


def new_id() -> str:
    # Random, so that a button left over from another database can never name a live record.
    return secrets.token_hex(8)


def random_key() -> Any:
    return Field(default_factory=new_id, primary_key=True)


def serial_key() -> Any:
    big: Any = BigInteger().with_variant(Integer, "sqlite")  # SQLite only counts in INTEGER.
    return Field(default=None, primary_key=True, sa_type=big)


def json_column(**options: Any) -> Any:
    # Not JSONB: it reorders keys and rewrites numbers, and the model's blocks must not change.
    return Field(sa_type=JSON, **options)


def name_column(names: type[StrEnum], **options: Any) -> Any:
    """An enum kept as plain text, so that a new member needs no migration."""
    column: Any = Enum(
        names, native_enum=False, length=32, values_callable=lambda _: [str(n) for n in names]
    )
    return Field(sa_type=column, **options)
