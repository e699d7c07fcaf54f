"""The playground's page: a small team chat over the local Slack.

server, guards             the routes, and keeping other sites out
live, snapshot, markdown   what a person sees
actions                    what a person can do
"""

from .server import serve_page

__all__ = ["serve_page"]
