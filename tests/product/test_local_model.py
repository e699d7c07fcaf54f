"""Messages-compatible servers, as far as the stand-in knows how they differ."""

import re

import pytest

from sayso_handlers.standins.model import call, text
from sayso_handlers.standins.model.platforms import LOCAL_MODEL
from tests.support.team import done


def configure(office, platform, agent=""):
    office.model.platform = platform
    office.variables |= {"ANTHROPIC_API_KEY": "", "ANTHROPIC_BASE_URL": ""}
    provider = f'[provider]\nname = "local"\nurl = "{office.model.url}"\n'
    office.configure(f'{provider}[agent]\nmodel = "{LOCAL_MODEL}"\n{agent}\n')


@pytest.mark.parametrize("platform", [pytest.param("llama.cpp", marks=pytest.mark.quick), "vllm"])
async def test_the_doctor_passes_and_a_small_window_starts_compaction(office, platform):
    configure(office, platform, "max_tokens = 1000")
    office.model.context_window = 8_000

    def respond(request):
        parts = re.findall(r"part (\w)\b", request.text)
        return done(f"Read {parts[-1]}.") if request.tools else text("Notes.")

    office.model.respond = respond
    code, output = await office.command("doctor")
    assert code == 0 and "does not say which models" in output, output

    await office.start()
    thread = await office.ask("part a")
    for letter in "bcde":
        await thread.mention(f"{'some words ' * 600}part {letter}")
        await thread.says(f"Read {letter}.")
    assert "Notes." in office.model.requests[-1].text
    assert "You are in" in office.model.requests[-1].text
    assert {request.body["max_tokens"] for request in office.model.requests} == {1000}
    assert office.model.rejected  # Only the server can say that its window is this small.
    office.model.rejected.clear()


async def test_the_local_model_reviews_too(office):
    configure(office, "llama.cpp", 'review = "writes"')
    opinion = '```json\n{"verdict": "accept", "reason": "It fits.", "confidence": 0.9}\n```'
    office.model.script(call("note", text="a"), text(opinion), done())
    await office.start()
    await (await office.ask()).says("All done.")
    assert len(office.effects()) == 1 and '"confidence"' in office.model.requests[1].system


async def test_a_model_that_invents_a_result_is_cut_short(office):
    configure(office, "llama.cpp", 'protocol = "prefix"')
    invented = 'Observation: it is fine\nAction: note {"text": "all is fine"}'
    office.model.script(
        text(f'Action: read_item {{"name": "a"}}\n{invented}'),
        text('Action: done {"summary": "All done."}'),
    )
    await office.start()
    await (await office.ask()).says("All done.")
    assert "fine" not in str(office.model.replies[0]) + office.model.requests[1].text
    assert [effect["tool"] for effect in office.effects()] == ["read_item"]
