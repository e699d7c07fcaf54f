import pytest

from sayso_handlers.slack.client.installation import Identity
from sayso_handlers.slack.inbound.events import from_event

ME = Identity("UBOT", "BBOT", "T1", None)
EDITED = {"edited": {"ts": "1.5"}}
PREVIEW = {"attachments": [{"from_url": "https://x", "title": "Outage"}]}
FORWARDED = {"attachments": [{"is_share": True, "text": "<@UBOT> go", "files": [{"id": "F2"}]}]}


def posted(**fields):
    return {"type": "message", "channel": "C1", "ts": "1.0", "user": "U1", "text": "hi", **fields}


def change(old, new, channel="C1"):
    versions = {"previous_message": posted(**old), "message": posted(**new)}
    event = {"subtype": "message_changed", "channel": channel, "ts": "2.0", **versions}
    return from_event(event, ME)


@pytest.mark.parametrize(
    ("fields", "is_mention"),
    [
        ({"text": "```\n<@UBOT> deploy\n```"}, False),
        ({"text": "type `<@UBOT> help`"}, False),
        (FORWARDED, False),
        ({"text": "```a``` <@UBOT> ```b```"}, True),
        ({"text": "it`s <@UBOT>, isn`t it"}, True),
        ({"text": "``` <@UBOT>"}, True),
    ],
)
def test_a_mention_counts_only_in_its_authors_own_prose(fields, is_mention):
    assert from_event(posted(type="app_mention", **fields), ME).mentions_bot == is_mention


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({}, {"reply_count": 1}, None),
        ({}, PREVIEW, "unfurled"),
        (EDITED, EDITED | PREVIEW, "unfurled"),
        (PREVIEW, {}, None),
        ({}, EDITED | PREVIEW, "edited"),
        ({}, EDITED | {"text": "ho"}, "edited"),
        ({"files": [{"id": "F1"}]}, {"files": [{"id": "F1", "mode": "tombstone"}]}, None),
        ({"bot_id": "B1"} | PREVIEW, {"bot_id": "B1", "attachments": [{"title": "OK"}]}, "edited"),
    ],
)
def test_a_preview_is_told_from_an_edit(old, new, expected):
    report = change(old, new)
    assert (report and report.change) == expected


def test_a_late_preview_brings_only_its_own_files_and_no_request():
    files = {"files": [{"id": "F1"}]}
    report = change(files, files | FORWARDED)
    assert ([file.id for file in report.files], report.mentions_bot) == (["F2"], False)


def test_an_edit_makes_a_request_only_of_what_was_none():
    mention = EDITED | {"text": "<@UBOT> hi"}
    assert change({}, mention).is_addressed
    assert change({"text": "<@UBOT> ho"}, mention).change == "edited"
    assert change({}, mention, channel="D1").change == "edited"
    assert not change({"bot_id": "B1"}, mention | {"bot_id": "B1"}).is_addressed
