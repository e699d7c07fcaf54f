import runpy
from decimal import Decimal

from sayso import ToolContext
from sayso_handlers.playground.sample_team import SampleTeam


def test_a_retried_refund_is_paid_once(tmp_path):
    team = SampleTeam(tmp_path / "sample", calendar_port=1)
    refund = runpy.run_path(str(team.config.with_name("order_tools.py")))["refund_order"]

    for key in ("first", "first", "second"):
        context = ToolContext(requester="U0ANA", channel="C0SUPPORT", idempotency_key=key)
        refund(1042, Decimal("19.99"), context)

    assert ["1042", "Maya Chen", "Glass teapot", "$48.00", "$39.98"] in team.tables()[0].rows
