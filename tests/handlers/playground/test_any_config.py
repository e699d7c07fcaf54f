"""The scripted model under each way of governing the loop, with one channel for each."""

import json
from datetime import date
from typing import Annotated, Literal

import anthropic
import pytest
import pytest_asyncio
from pydantic import BaseModel, Field

from sayso_handlers.evals.made_up_ids import channel_id
from sayso_handlers.playground.sample_team import SampleTeam
from sayso_handlers.playground.scripted_judge import judge
from sayso_handlers.playground.stage import Stage
from sayso_handlers.standins.slack import text_of
from tests.handlers.playground.visitor import Visitor, press

CONFIG = """
[agent]
review = "all"
review_model = "a-judge-of-the-future"
think = { every = 1 }
compact_at = 1000

[tools]
python = ["order_tools.py"]

[defaults.tools]
"*" = "auto"

[channels."#native"]
[channels."#text"]
finish = "text"
[channels."#prefix"]
protocol = "prefix"
[channels."#both"]
finish = "text"
protocol = "prefix"
"""
in_the_stages_loop = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def visitor(no_real_keys, tmp_path_factory):
    config = SampleTeam(tmp_path_factory.mktemp("any") / "sample", calendar_port=1).config
    config.write_text(CONFIG)
    async with Stage(config) as stage:
        assert stage.bot_error is None
        yield Visitor(stage)


@in_the_stages_loop
@pytest.mark.parametrize("channel", ["#native", "#text", "#prefix", "#both"])
@pytest.mark.slow
async def test_a_request_outlasts_gates_reviews_and_compaction(visitor, channel):
    thread = await visitor.ask(channel_id(channel), "Refund order 1043")
    await thread.says("How much")
    await thread.reply("hmm " * 300)
    await thread.says("type only the amount")
    await thread.reply("$2")
    assert "Refund $2.00 on order 1043" in text_of(await thread.card())
    await press(thread, "Approve")
    await thread.says("I refunded $2.00")

    events = (await visitor.stage.run_in(thread.channel, thread.ts))["events"]
    kinds = {event["kind"] for event in events}
    assert "compacted" in kinds and not kinds & {"verdict", "model_failed"}
    reasons = [event["reason"] for event in events if event["kind"] == "reviewed"]
    assert reasons and all("scripted" in reason for reason in reasons)
    await thread.reply("hello")
    assert "`refund_order`" in text_of(await thread.says("I am a scripted model"))


@in_the_stages_loop
@pytest.mark.slow
async def test_a_plan_and_a_hand_over_can_be_typed(visitor):
    thread = await visitor.ask(channel_id("#both"), 'call write_plan {"steps": ["Boil water"]}')
    await thread.says("`write_plan` returned")
    run = await visitor.stage.run_in(thread.channel, thread.ts)
    assert run["working_state"]["plan"] == ["Boil water"]

    await thread.reply('call escalate {"reason": "No kettle."}')
    assert "No kettle." in text_of(await thread.says("handing this over"))


class Part(BaseModel):
    kind: Literal["only"]
    due: date


class Answer(BaseModel):
    tone: Literal["calm", "cross"]
    stars: Annotated[int, Field(ge=3, le=5)]
    share: Annotated[float, Field(gt=0, lt=1)]
    debt: Annotated[int, Field(lt=0)]
    code: Annotated[str, Field(max_length=3)]
    parts: Annotated[list[Part], Field(min_length=2)]
    note: str | None


@pytest.mark.parametrize("as_sent", [dict, anthropic.transform_schema])
def test_a_judgment_gets_an_answer_within_its_limits(as_sent):
    Answer.model_validate(json.loads(judge(as_sent(Answer.model_json_schema()))))
