"""What an operator sees of a running bot: its log, its metrics and its spans."""

import json
import re
import signal
import sqlite3
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from sayso_handlers.standins.model import ApiError, call
from sayso_handlers.standins.slack import TooManyRequests
from tests.support.process import eventually
from tests.support.team import BEN, GUEST, done

WORDS = "swordfish"
LEAKY_TOOL = '''
import logging

@tool(risk="read")
def leak(text: str) -> str:
    """Fail, and quote the text in every way."""
    logging.getLogger("library").warning(f"about {text}")
    logging.getLogger("library").warning("about %s", text)
    try:
        int(text)
    except ValueError as error:
        raise RuntimeError(text, os.environ["SLACK_BOT_TOKEN"]) from error
'''
EXPORTER = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export

to_file = export.ConsoleSpanExporter(
    out=(HOME / "spans.jsonl").open("a"), formatter=lambda span: span.to_json(None) + "\\n"
)
provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(to_file))
trace.set_tracer_provider(provider)
"""


def add_to_tools(office, code):
    with (office.folder / "ops_tools.py").open("a") as tools:
        tools.write(code)


def logged(office, event):
    lines = map(json.loads, office.log.split("\n")[:-1])
    return [line for line in lines if line["event"] == event]


async def scrape(office, url=None):
    async with office.http.get(url or f"{office.url}/metrics") as response:
        assert response.status == 200
        families = text_string_to_metric_families(await response.text())
    samples = (sample for family in families for sample in family.samples)
    return {" ".join([each.name, *each.labels.values()]): each.value for each in samples}


async def fail_in_many_words(office):
    add_to_tools(office, LEAKY_TOOL)
    refusal = ApiError(400, "invalid_request_error", f"no {WORDS}")
    office.model.script(call("leak", text=WORDS), call(WORDS), refusal)
    await office.start()
    await (await office.ask(WORDS)).says("would not take my request")
    await eventually(lambda: logged(office, "run finished"))


@pytest.mark.quick
async def test_the_log_and_spans_have_ids_and_nobodys_words(office):
    add_to_tools(office, EXPORTER)
    await fail_in_many_words(office)
    [(thread, run)] = office.query("SELECT thread_id, id FROM runs")
    [(call_id,)] = office.query("SELECT id FROM calls WHERE tool = 'leak'")
    [raised], [rejected] = logged(office, "tool raised"), logged(office, "model request failed")
    assert (raised["thread"], raised["run"], raised["call"]) == (thread, run, call_id)
    assert re.search(r"in leak\nValueError\n.*in leak\nRuntimeError$", raised["exception"], re.S)
    assert logged(office, "message withheld") and logged(office, "about %s")
    assert (rejected["run"], rejected["error"]) == (run, "invalid_request_error")

    exported = office.folder / "spans.jsonl"
    await eventually(lambda: '"sayso.stop_reason": "failed"' in exported.read_text())
    assert WORDS not in f"{office.log}{exported.read_text()}{await scrape(office)}"
    spans = [*map(json.loads, exported.read_text().split("\n")[:-1])]
    agent = next(span for span in spans if "sayso.stop_reason" in span["attributes"])
    assert agent["name"] == "invoke_agent sayso"
    assert agent["attributes"]["gen_ai.conversation.id"] == thread
    assert agent["attributes"]["sayso.run.id"] == run
    inner = [span["attributes"] for span in spans if span["parent_id"]]
    operations = [span["gen_ai.operation.name"] for span in inner]
    assert operations == ["chat", "execute_tool", "chat", "chat"]
    assert inner[0]["gen_ai.usage.output_tokens"] > 0
    assert (inner[1]["gen_ai.tool.call.id"], inner[1]["error.type"]) == (call_id, "failed")


async def test_content_can_be_asked_for_but_never_secrets(office):
    (office.folder / ".env").write_text("SAYSO_LOG_CONTENT=true\n")
    await fail_in_many_words(office)
    assert f"('{WORDS}', '[redacted]')" in logged(office, "tool raised")[0]["exception"]
    assert logged(office, "model request failed")[0]["detail"] == f"no {WORDS}"
    assert len(logged(office, f"about {WORDS}")) == 2


async def test_a_wrong_log_setting_is_named(office):
    office.variables["SAYSO_LOG_LEVEL"] = "loud"
    code, output = await office.command("run")
    assert (code, output.count("\n")) == (1, 1) and "SAYSO_LOG_LEVEL" in output


async def test_ignored_events_give_their_reason(office):
    office.variables |= {"SAYSO_LOG_LEVEL": "debug", "SAYSO_LOG_FORMAT": "text"}
    office.model.script(done())
    await office.start()
    thread = await office.ask()
    await thread.says("All done.")
    await thread.reply(WORDS, user=BEN)
    await office.post(WORDS)
    await office.ask(WORDS, user=GUEST)
    reasons = {"duplicate", "own_message", "overheard", "not_addressed", "refused"}
    await eventually(lambda: reasons <= {*re.findall(r"event ignored.* reason=(\w+)", office.log)})
    assert WORDS not in office.log


@pytest.mark.databases
@pytest.mark.quick
async def test_metrics_follow_a_run(team):
    limited = ApiError(429, "rate_limit_error")
    team.model.script(call("deploy", service="web"), done(), limited)
    thread = await team.ask()
    card = await thread.card()
    waiting = await scrape(team)
    assert waiting["sayso_waits_open approval"] == 1
    assert 0 < waiting["sayso_wait_age_seconds approval"] < 60

    await thread.click(card, "Approve")
    await thread.says("All done.")
    await team.idle()
    metrics = await scrape(team)
    [(model, tokens, cost)] = team.query(
        "SELECT model, SUM(output_tokens), SUM(cost) FROM usage GROUP BY model"
    )
    expected = {
        "sayso_runs_finished_total done": 1,
        "sayso_runs_finished_total failed": 0,
        "sayso_calls_total succeeded": 1,
        "sayso_waits_closed_total approval approved": 1,
        "sayso_waits_open approval": 0,
        "sayso_queue_depth loop": 0,
        "sayso_tool_call_seconds_count deploy": 1,
        f"sayso_model_request_seconds_count {model} ok": 2,
        f"sayso_tokens_total {model} output": tokens,
        f"sayso_cost_usd_total {model}": pytest.approx(int(cost) / 1e6),
    }
    assert {name: metrics.get(name) for name in expected} == expected

    async def both_limits_are_counted():
        now = await scrape(team)
        return now["sayso_rate_limited_total slack"] and now["sayso_rate_limited_total model"]

    team.model.script(done())
    team.slack.fail("reactions.add", TooManyRequests(1))
    await team.ask()
    await eventually(both_limits_are_counted)


@pytest.mark.databases("sqlite")
async def test_a_queue_shows_and_what_was_undone_does_not(office):
    office.configure("[limits]\nconcurrent_runs = 1\n")
    office.model.script(call("read_item", name="a"), done(), done())
    release = office.hold("read_item")
    await office.start()
    await office.ask()
    await office.started("read_item")
    await office.ask()

    async def is_queued():
        now = await scrape(office)
        return now["sayso_queue_depth loop"] == 1 and now["sayso_queue_age_seconds loop"] > 0

    await eventually(is_queued)
    office.execute(
        "CREATE TRIGGER no_end BEFORE UPDATE OF ended_at ON runs"
        " BEGIN SELECT RAISE(ABORT, 'no'); END"
    )
    release()
    await eventually(lambda: logged(office, "work failed, and is set aside"))
    assert (await scrape(office))["sayso_runs_finished_total done"] == 0
    assert not logged(office, "run finished")


@pytest.mark.databases("sqlite")
async def test_metrics_on_their_own_port_outlast_a_silent_database(office):
    bot = office.spawn("run", "--port", "0", "--metrics-port", "0")
    [public] = await eventually(lambda: logged(office, "listening"))
    [private] = logged(office, "serving metrics")
    async with office.http.get(f"{public['url']}/metrics") as response:
        assert response.status == 404
    with closing(sqlite3.connect(office.folder / "sayso.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        during = await scrape(office, private["at"])
    assert during["sayso_database_up"] == 0 and "sayso_queue_depth loop" not in during
    assert (await scrape(office, private["at"]))["sayso_database_up"] == 1
    bot.signal(signal.SIGTERM)
    assert await bot.ended() == 0
