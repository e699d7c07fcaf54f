"""One spelling of a URL, so that the card, the host list and the request agree on it."""

from yarl import URL


def web_url(written: str | URL) -> URL:
    """Raises ValueError."""
    url = URL(str(written).strip())
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ValueError("expected a URL that starts with https:// or http://")
    if "@" in url.raw_authority:  # https://trusted.example@other.example misleads an approver.
        raise ValueError("a URL cannot hold a user name or password")
    return url.with_fragment(None)


def hostname(url: URL) -> str:
    """In lower-case ASCII, as it is looked up."""
    return (url.raw_host or "").removesuffix(".")
