"""Policy, for the handlers that explain it or stand in for a model. Nothing here changes a run."""

from sayso.agent.checks.reviewer import Opinion, review_plan
from sayso.agent.definition.loop_tools import LOOP_TOOLS, READERS
from sayso.authority.budgets import cost_of
from sayso.authority.cases import NOBODY, Case
from sayso.authority.modes import NEEDS_ITS_NAME, Gate
from sayso.authority.signing import Approvers, Demand, Panel, Signature
from sayso.authority.terms import NO_APPROVER, STARTER, Terms, asks_for_some, terms_for

__all__ = [
    "LOOP_TOOLS",
    "NEEDS_ITS_NAME",
    "NOBODY",
    "NO_APPROVER",
    "READERS",
    "STARTER",
    "Approvers",
    "Case",
    "Demand",
    "Gate",
    "Opinion",
    "Panel",
    "Signature",
    "Terms",
    "asks_for_some",
    "cost_of",
    "review_plan",
    "terms_for",
]
