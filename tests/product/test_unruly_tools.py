"""Whatever a tool's code does, it costs that call and nothing else."""

import shutil
import signal
from pathlib import Path

import pytest

from sayso_handlers.standins.model import ScriptedReply, call
from tests.support.process import eventually
from tests.support.team import DEV, data_in, done, think


async def start(office, config=""):
    shutil.copy(Path(__file__).parents[1] / "support/unruly_tools.py", office.folder)
    office.configure(config)
    path = office.folder / "sayso.toml"
    path.write_text(path.read_text().replace("python = [", 'python = ["unruly_tools.py", '))
    await office.start()


async def results_of(office, *calls, channel="C0OPS"):
    office.model.script(ScriptedReply(*calls), done())
    await (await office.ask(channel=channel)).says("All done.")
    return office.model.requests[-1].results


def hung(office):
    marks = office.folder / "hung"
    return len(marks.read_text()) if marks.exists() else 0


@pytest.mark.quick
async def test_tools_that_hang_in_threads_starve_nobody(office):
    await start(office)
    results = await results_of(
        office, *(call("hang_in_the_default_pool", number=n) for n in range(6))
    )
    assert all("did not finish" in result.text for result in results)
    [result] = await results_of(office, call("use_the_default_pool"), channel=DEV)
    assert "a line" in result.text
    assert hung(office) == 36
    office.bot.signal(signal.SIGTERM)
    assert await office.bot.ended() == 0


async def test_a_tool_that_blocks_its_loop_does_not_hold_up_another_threads_write(office):
    await start(office)
    office.model.script(call("block_the_loop_for_long"))
    await office.ask()
    await eventually(lambda: hung(office))
    [result] = await results_of(office, call("note", text="x"), channel=DEV)
    assert (data_in(result), len(office.effects())) == ("noted x", 1)


async def test_no_tool_keeps_the_process_from_ending(office):
    await start(office, '[limits]\ndrain = "200ms"\n')
    office.model.script(ScriptedReply(call("hang_in_its_own_pool"), call("ignore_cancellation")))
    await office.ask()
    await eventually(lambda: hung(office) == 2)
    office.bot.signal(signal.SIGTERM)
    await eventually(lambda: not office.bot.is_running)
    assert office.bot.exit_code() == 0
    assert (office.folder / "cleaned-up").exists()


@pytest.mark.parametrize(
    ("unruly", "told"),
    [
        pytest.param(call("exit_in_a_child_task"), "SystemExit(3)", marks=pytest.mark.quick),
        (call("exit_in_a_callback"), "went on"),
        (call("slow_generator"), "did not finish within 1 second."),
        (call("slow_to_show"), "did not finish within 1 second."),
        (call("block_the_loop"), "did not finish within 1 second."),
        (call("slow_validator", name="x"), "validators did not finish"),
    ],
    ids=["child task", "callback", "generator", "text", "blocked loop", "validator"],
)
async def test_all_of_a_tools_code_is_guarded(office, unruly, told):
    await start(office)
    office.model.script(unruly, ScriptedReply(think(), call("read_item", name="api")), done())
    await (await office.ask()).says("All done.")
    assert told in office.model.requests[1].results[0].text
    assert data_in(office.model.requests[2].results[1]) == "item says api"


async def test_a_write_whose_generator_fails_is_no_success(office):
    await start(office, '[channels.C0OPS]\ntools = { failing_generator = "allow" }\n')
    [result] = await results_of(office, call("failing_generator"))
    assert "Outcome unknown" in result.text and "ZeroDivisionError" in result.text


async def test_a_slow_approver_function_ends_the_run_and_nothing_runs(office):
    function = 'approvers_from = "unruly_tools.py:slow_approvers"'
    limits = '[agent]\ntool_timeout = "1s"\n[limits]\nslack_outage = "1s"\n'
    await start(office, f"{limits}[channels.C0OPS]\n{function}\n")
    office.model.script(call("deploy", service="api"))
    await (await office.ask()).says("I kept trying to check who may do this")
    assert (hung(office) > 0, office.effects()) == (True, [])


async def test_async_tools_can_share_what_is_bound_to_a_loop(office):
    await start(office)
    for _ in range(2):
        results = await results_of(office, *(call("share_a_lock", number=n) for n in range(3)))
        assert [*map(data_in, results)] == ["had it"] * 3


async def test_a_secret_that_is_escaped_twice_does_not_reach_the_model(office):
    office.variables["DB_PASSWORD"] = 'hunter2"hünter2'
    await start(office, 'secrets = ["DB_PASSWORD"]\n')
    [result] = await results_of(office, call("read_a_json_log"))
    assert "[redacted]" in result.text and "hunter2" not in result.text


@pytest.mark.databases
async def test_timers_and_leases_outlast_a_clock_that_steps_back(office):
    channel = 'tools = { step_the_clock_back = "allow" }'
    other = '[channels.C0DEV]\napproval_timeout = "3s"\n'
    await start(office, f'[limits]\nlease = "2s"\n[channels.C0OPS]\n{channel}\n{other}')
    office.model.script(call("deploy", service="api"))
    waiting = await office.ask(channel=DEV)
    await waiting.card()
    office.hold("note")
    office.model.script(call("step_the_clock_back"), call("note", text="x"))
    await office.ask()
    await office.started("note")

    ends = set()
    lease = "SELECT due_at FROM lanes WHERE kind = 'loop' AND owner IS NOT NULL"
    await eventually(lambda: ends.update(office.query(lease)) or len(ends) > 3)
    await waiting.offers("Ask again")
