"""What the model and the people read. After a change that is meant, run `make snapshots`."""

import json
import re

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from sayso_handlers.standins.slack import text_of
from tests.product.test_main_job import do_the_job, script_the_job
from tests.support.team import OPS, done

pytestmark = pytest.mark.quick

# The cost goes by the length of the prompt, which holds the day's name.
VARYING = {r"<!date\^[^>]*>": "<time>", r"\$\d+\.\d+": "<cost>"}


class TextFile(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture
def snapshot(snapshot):
    return snapshot.use_extension(TextFile)


def shown(message):
    """The text of its notification, and then each block as a person sees it."""
    lines = [f"=== {message['user']}: {message['text']}"]
    for block in message.get("blocks", []):
        lines += [f"--- {block['type']}", text_of({"blocks": [block]})]
    return "\n".join(lines) + "\n"


def transcript(team):
    text = "\n".join(map(shown, team.slack.messages(OPS)))
    for pattern, placeholder in VARYING.items():
        text = re.sub(pattern, placeholder, text)
    return text


async def test_the_prompt(office, snapshot):
    office.configure(defaults="")  # This leaves only the loop's own tools.
    office.model.script(done())
    await office.start()
    await (await office.ask()).says("All done.")
    [request] = office.model.requests
    assert request.system + "\n" == snapshot(name="system")
    assert json.dumps(request.body["tools"], indent=2) + "\n" == snapshot(name="tools")


async def test_the_main_job(office, snapshot):
    pauses = []

    async def look():
        await office.idle()
        pauses.append(transcript(office))

    script_the_job(office)
    await office.start()
    await do_the_job(office, look)
    question, card = pauses
    assert question == snapshot(name="1-question")
    assert card == snapshot(name="2-card")
    assert transcript(office) == snapshot(name="3-summary")
