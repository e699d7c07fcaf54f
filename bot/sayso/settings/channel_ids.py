"""The ids that stand for one channel. Sharing a private one turns `G123` into `C123`."""

from collections.abc import Mapping


def id_once_shared(channel: str) -> str | None:
    return f"C{channel[1:]}" if channel.startswith("G") and channel.isupper() else None


def id_before_sharing(channel: str) -> str | None:
    return f"G{channel[1:]}" if channel.startswith("C") and channel.isupper() else None


def ids_of(channel: str, new_ids: Mapping[str, str]) -> list[str]:
    """Its own first, then those on record, and then the one that its spelling implies."""
    present = new_ids.get(channel, channel)
    former = [old for old, new in dict(new_ids).items() if new == present]  # It can grow meanwhile.
    twin = id_once_shared(channel) or id_before_sharing(channel)
    return [channel, present, *former, *filter(None, [twin])]
