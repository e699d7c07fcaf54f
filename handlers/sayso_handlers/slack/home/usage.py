"""What was spent, as `/sayso usage` and its modal show it."""

from datetime import timedelta
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from sayso.domain.money import dollars, exact_dollars
from sayso.facade.admin import Administration
from sayso.facade.conversations import StoreError
from sayso.facade.usage import Account, AccountLine, BudgetStanding, UsageLine, UsageReports
from sayso_handlers.slack.client.api import SlackApi
from sayso_handlers.slack.home.pieces import (
    NO_DATABASE,
    caveat,
    show,
    warning,
)
from sayso_handlers.slack.text.escaping import chunks
from sayso_handlers.slack.views.blocks import Block, context, mention, place, section
from sayso_handlers.slack.views.controls import modal
from sayso_tools.support.words import counted

_PERIODS = {"month_usd": "this month", "day_usd": "today", "user_day_usd": "today"}
_MAX_BUDGETS = 3


class UsageReport:
    def __init__(self, api: SlackApi, admin: Administration, usage: UsageReports) -> None:
        self._api = api
        self._admin = admin
        self._usage = usage

    def register(self, app: AsyncApp) -> None:
        app.action("usage:open")(self._open)

    async def blocks(self, user: str, channel: str | None) -> list[Block]:
        is_admin = await self._admin.seems_admin(user)
        accounts = await self._usage.accounts(user, channel, is_admin=bool(is_admin))
        blocks = [section("*Usage this month*, in UTC"), *caveat(is_admin)]
        for account in accounts:
            blocks += map(section, chunks(_account(account), 2_900))
        if any(account.is_cut for account in accounts):
            blocks.append(context("Each list stops at ten. `sayso usage` on the server has all."))
        return blocks

    async def _open(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        try:
            blocks = await self.blocks(body["user"]["id"], None)
        except StoreError:
            blocks = warning(NO_DATABASE)
        await show(self._api, body, modal("Usage", blocks))
        await ack()


def _account(account: Account) -> str:
    scope, total = account.scope, account.total
    whose = "Here" if scope.channel else "Your runs" if scope.person else "Everyone"
    lines = [f"*{whose}:* {_spend(total)}", *_rates(total.line)]
    for by, entries in account.parts.items():
        if entries:
            lines += [f"_By {by}_", *(f"• {_name(e.line)}: {_spend(e)}" for e in entries)]
    return "\n".join(lines)


def _name(line: UsageLine) -> str:
    if line.by == "person":
        return mention(line.key) or "Unattended runs"
    return place(line.key) if line.by == "channel" else line.key


def _spend(entry: AccountLine) -> str:
    line = entry.line
    text = f"{dollars(line.cost / 1e6)} for {counted(line.requests, 'request')}"
    if line.unpriced_requests:
        text += f" ({line.unpriced_requests:,} of unknown price, left out of the cost)"
    return " · ".join([text, *map(_budget, entry.budgets[:_MAX_BUDGETS])])


def _budget(budget: BudgetStanding) -> str:
    limit = exact_dollars(budget.usd)
    if budget.cost is None:
        return f"budget {limit} a run"
    return f"{dollars(budget.cost / 1e6)} of {limit} {_PERIODS[budget.kind]}"


def _rates(line: UsageLine) -> list[str]:
    said = []
    if line.cache_hit_rate is not None:
        said.append(f"Cache hit rate: {line.cache_hit_rate:.0%}")
    if line.approval_rate is not None:
        cards = f"{line.approved:,} approved, {line.denied:,} denied, {line.expired:,} expired"
        said.append(f"Approval rate: {line.approval_rate:.0%} ({cards})")
    if line.waits:
        waited = timedelta(seconds=line.seconds_waited)
        mean = timedelta(seconds=line.seconds_waited // line.waits)
        said.append(f"Waited for people: {waited} in all, {mean} on average")
    return said
