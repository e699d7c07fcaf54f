"""The playground's page: a small team chat over the local Slack."""

from .server import serve_page

__all__ = ["serve_page"]
