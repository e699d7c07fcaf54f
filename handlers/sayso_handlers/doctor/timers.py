"""Reminders and escalations that could never happen."""

from collections.abc import Iterator

from sayso.settings import ChannelSettings, Settings
from sayso_handlers.doctor.findings import Finding
from sayso_handlers.doctor.places import scopes_of


def idle_timers(settings: Settings) -> Iterator[Finding]:
    inherited = set(_problems(settings.channel("")))
    for place, (key, _) in scopes_of(settings).items():
        for problem in _problems(settings.channel(place)):
            if key == "defaults" or problem not in inherited:
                yield Finding("warn", "timers", f"{key}: {problem}")


def _problems(channel_settings: ChannelSettings) -> Iterator[str]:
    if channel_settings.escalate_after and not channel_settings.escalate_to:
        yield "`escalate_after` has nobody to escalate to. Name them in `escalate_to`."
    timeouts = {"`approval_timeout`": channel_settings.approval_timeout}
    timeouts |= {
        f"the timeout of {key}": rule.approval_timeout or 0
        for key, rule in channel_settings.rules
        if not rule.shadow
    }
    timers = {
        "remind_after": channel_settings.remind_after,
        "escalate_after": channel_settings.escalate_after,
    }
    for name, delay in timers.items():
        for limit, timeout in timeouts.items():
            if delay and 0 < timeout <= delay:
                yield f"a card expires before `{name}` is up. Make it shorter than {limit}."
