"""What a server's tool is called on a card."""

import pytest
from mcp import types

from sayso_tools.mcp.config import McpServer
from sayso_tools.mcp.offers import to_tool

ANNOTATED = types.ToolAnnotations(title="File a bug")


@pytest.mark.parametrize(
    ("offered", "title"),
    [
        ({}, "Tracker: Create issue"),
        ({"annotations": ANNOTATED}, "Tracker: File a bug"),
        ({"title": "Open a\n ticket", "annotations": ANNOTATED}, "Tracker: Open a ticket"),
        ({"title": "x" * 101}, "Tracker: " + "x" * 100),
    ],
)
def test_a_title_is_one_short_line_that_names_the_server(offered, title):
    offer = types.Tool(name="create_issue", input_schema={"type": "object"}, **offered)
    tool = to_tool("tracker", McpServer(command="tracker"), offer, lambda value: value, None)
    assert tool.title == title
