"""Kinds of column that several tables have."""

import math
import secrets
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, Enum, Integer, TypeDecorator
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


class _Seconds(TypeDecorator[float]):
    """Whole milliseconds. The driver's floats cannot be read without a cursor's description."""

    impl, cache_ok = BigInteger, True

    def process_bind_param(self, value: float | None, _: object) -> int | None:
        return None if value is None else math.ceil(value * 1000)

    def process_result_value(self, value: int | None, _: object) -> float | None:
        return None if value is None else value / 1000


def duration_column() -> Any:
    return Field(default=None, sa_type=_Seconds)


def name_column(names: type[StrEnum], **options: Any) -> Any:
    """An enum kept as plain text, so that a new member needs no migration."""
    column: Any = Enum(
        names, native_enum=False, length=32, values_callable=lambda _: [str(n) for n in names]
    )
    return Field(sa_type=column, **options)
