import pytest

from sayso.domain.notices import Standing


@pytest.mark.parametrize(
    ("stored", "was_edited"),
    [
        ({"state": "withdrawn", "note": "Edited."}, True),
        ({"state": "withdrawn", "note": "The run was stopped."}, False),
        ({"state": "denied", "note": "Edited."}, False),
        ({"state": "withdrawn", "note": "Edited.", "was_edited": False}, False),
    ],
)
def test_only_a_card_from_0_1_0_is_taken_for_edited_by_its_note(stored, was_edited):
    assert Standing.model_validate(stored).was_edited is was_edited
