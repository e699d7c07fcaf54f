"""The pages that a web search's answer rests on, which have to be shown with it."""

import re
from urllib.parse import quote

from sayso.domain.descriptions import clip
from sayso.store.thread import ThreadState

_MAX_SOURCES = 10


def with_sources(thread: ThreadState, summary: str) -> str:
    """It adds those that the model has cited in this run, and has not linked itself."""
    titles = {
        quote(url, safe=":/?#@!$&'*+,;=%~"): citation.get("title") or url
        for message in thread.appended_since(thread.run.started_at)
        for block in message.content
        for citation in block.get("citations") or ()
        if (url := citation.get("url", "")).startswith(("https://", "http://"))
    }
    links = [f"- [{_literal(title)}]({url})" for url, title in titles.items() if url not in summary]
    return "\n".join([summary, "", "Sources:", *links[:_MAX_SOURCES]]) if links else summary


def _literal(title: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|]", r"\\\g<0>", clip(" ".join(title.split()), 100))
