import asyncio
import io
import json
import re
import signal
import subprocess
import sys

import pytest
from PIL import Image

from sayso import ToolContext, ToolError
from sayso_tools.builtin.data import DATA_TOOLS, RESULT_TOOLS, child, digest_result, read_upload
from sayso_tools.builtin.data.pages import read_page
from sayso_tools.builtin.data.sql import answer
from sayso_tools.host import Dataset

TOOLS = {tool.name: tool for tool in RESULT_TOOLS + DATA_TOOLS}
ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"
# As it is in the databases of those who ran the first release.
STORED = Dataset(
    b"Title\nwho,paid\r\nAna,0.10\r\nBo,0.20\r\n",
    '{"kind":"table","types":["VARCHAR","DECIMAL(38,2)"],"start":6,"version":1}',
    "",
)


class Results(dict):
    async def result_names(self):
        return [*self]

    async def result(self, name):
        return self.pop(name)


async def call(tool, results, **arguments):
    context = ToolContext(requester="U1", channel="C1", idempotency_key="k", _host=results)
    return await TOOLS[tool].run(TOOLS[tool].validate(arguments), context)


async def test_a_result_is_redacted_stored_and_summed_exactly():
    text = "[" + ",".join(['{"n": 0.1, "key": "\\u0073ecret"}'] * 3000) + "]"
    dataset = await digest_result(text, lambda text: text.replace("secret", "gone"))
    results = Results(order=dataset, größe=STORED, other=STORED)
    sql = 'SELECT sum(n), max(key), (SELECT sum(paid) FROM größe) FROM "order"'
    assert "\n300.0,gone,0.30\n" in await call("query", results, sql=sql)
    assert [*results] == ["other"]  # It was not loaded.


async def test_a_chart_is_shared_as_a_png():
    output = await call("chart", Results(t=STORED), sql="FROM t", title="Paid in $, by $")
    assert output.share.name == "paid_in_by.png"
    assert Image.open(io.BytesIO(output.share.content)).format == "PNG"


def test_a_scatter_chart_has_a_loose_point_for_each_row(monkeypatch):
    from matplotlib.figure import Figure  # Slow to import, and every worker collects this file.

    from sayso_tools.builtin.data.charts import draw

    figures, save = [], Figure.savefig

    def keep(figure, *args, **options):
        figures.append(figure)
        save(figure, *args, **options)

    monkeypatch.setattr(Figure, "savefig", keep)
    picture, _ = draw("FROM (VALUES (10, 1), (2.5, 4), (2.5, 3))", [], [], "Points", "scatter")
    [axes] = figures[0].axes
    assert axes.collections[0].get_offsets().tolist() == [[2.5, 4], [2.5, 3], [10, 1]]
    assert not axes.lines and not axes.patches and picture.startswith(b"\x89PNG")
    assert TOOLS["chart"].validate({"sql": "FROM t", "title": "T", "kind": "scatter"})


async def test_a_file_over_the_limit_is_refused():
    with pytest.raises(ToolError, match="50 MB"):
        await read_upload("a.txt", bytes(50_000_001), str)


async def test_a_child_is_stopped_at_its_limits():
    with pytest.raises(ToolError, match="longer than"):
        await child.run("sql:answer", ENDLESS, [], [], seconds=1)
    with pytest.raises(ToolError, match="memory"):
        await child.run("sql:answer", "SELECT repeat('x', 4000000000)", [], [])


async def test_a_child_is_killed_on_cancellation(monkeypatch):
    started, start = [], child._start
    monkeypatch.setattr(child, "_start", lambda at: started.append(start(at)) or started[0])
    task = asyncio.create_task(call("query", Results(), sql=ENDLESS))
    while not started:
        await asyncio.sleep(0.01)
    task.cancel()
    assert await asyncio.to_thread(started[0].wait) == -signal.SIGKILL


def test_the_bot_imports_no_parser():
    heavy = {"duckdb", "python_calamine", "PIL", "pypdf", "matplotlib"}
    code = f"import sys, sayso_tools.builtin.data; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("FROM read_text('FILE')", "only stored results"),
        ("COPY t TO 'FILE'", "one SELECT"),
        ("SET enable_external_access = true", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("SELECT nope FROM t", '"paid" DECIMAL'),
        ("FROM nope", "results: t"),
        ("SELECT order FROM t", "double quotes"),
    ],
)
def test_a_refused_query_says_what_to_do(sql, hint, tmp_path):
    (file := tmp_path / "mine").write_text("private")
    with pytest.raises(ToolError, match=hint):
        answer(sql.replace("FILE", str(file)), [("t", STORED)], ["t"])
    assert file.read_text() == "private"


def test_output_says_what_was_cut():
    assert "Cut after 200 rows" in answer("FROM range(1000000000)", [], [])
    wide = answer("SELECT repeat('é', 9000) FROM range(50)", [], [])
    assert len(wide.encode()) < 24_000 and "Long values are cut" in wide


def test_pages_reach_every_character_and_match():
    lines = ["short", "", "😀" * 30_000 + "Needle" + "x" * 9000 + "needle", *map(str, range(900))]
    body, line, char, seen = "\n".join(lines).encode(), 1, 1, ""
    while True:
        page = read_page(body, line, char, "")
        assert len(page.encode()) < 24_000
        seen += "".join(each.partition(": ")[2] for each in page.splitlines()[:-1])
        if not (more := re.search(r"line=(\d+)(?:, char=(\d+))?", page)):
            break
        line, char = int(more[1]), int(more[2] or 1)
    assert seen == "".join(lines)
    assert read_page(body, 1, 1, "NEEDLE").lower().count("needle") == 2


def test_the_tools_in_every_prompt_are_brief():
    assert len(json.dumps([[tool.description, tool.schema] for tool in RESULT_TOOLS])) < 600
