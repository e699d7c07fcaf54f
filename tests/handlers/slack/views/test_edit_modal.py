from typing import Annotated

import pytest
from pydantic import AfterValidator

from sayso import tool
from sayso.domain.notices import ApprovalRequest
from sayso.settings import load_settings
from sayso_handlers.slack.views.controls import Mistakes
from sayso_handlers.slack.views.edit_modal import EditModal
from sayso_tools.python.decorator import tool_of


def plain(text):
    if "!" in text:
        raise ValueError("no shouting; title: is the place for that")
    return text


@tool(risk="write")
def publish(title: str, body: Annotated[str, AfterValidator(plain)], tags: list[int]) -> None:
    """Publish an article."""


def test_a_problem_stands_under_its_argument_whatever_its_words(tmp_path):
    (tmp_path / "sayso.toml").touch()
    card = ApprovalRequest.model_construct(arguments={"title": "a", "body": "b", "tags": []})
    modal = EditModal(card, tool_of(publish), load_settings(tmp_path / "sayso.toml", {}))
    with pytest.raises(Mistakes) as caught:
        modal.read({"title": "c", "body": "Hi!", "tags": '[1, "x"]'})
    problems = caught.value.by_block
    assert problems.keys() == {"body", "tags"}
    assert problems["body"] == "no shouting; title: is the place for that."
    assert problems["tags"] == "1: This should be a whole number."


@pytest.mark.parametrize(
    ("entries", "problem"),
    [
        ({"tags": "[[[1]]]"}, "This is nested more than 3 levels deep."),
        ({"tags": str([1] * 60)}, "This is over the limit of 100 bytes."),
        ({"tags": "[NaN]"}, "Every number must be finite."),
    ],
)
def test_an_edit_keeps_to_the_limits_on_arguments(tmp_path, entries, problem):
    (tmp_path / "sayso.toml").write_text("[limits]\nargument_depth = 3\nargument_bytes = 100")
    card = ApprovalRequest.model_construct(arguments={"title": "a", "body": "b", "tags": []})
    modal = EditModal(card, tool_of(publish), load_settings(tmp_path / "sayso.toml", {}))
    with pytest.raises(Mistakes) as caught:
        modal.read({"title": "a", "body": "b"} | entries)
    assert caught.value.by_block == {"tags": problem}
