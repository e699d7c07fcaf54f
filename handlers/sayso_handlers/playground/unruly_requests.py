"""Scripts in which the model misbehaves, so that the loop has something to put right."""

from itertools import count

from .script import Move, Script


def run_away(_: str) -> Script:
    """Each call differs, since the loop would catch a repeat long before the budget did."""
    attempts = count(1)
    while True:
        yield Move("recall", {"words": f"blend{next(attempts)}"}, "Perhaps it is the next one.")


def go_in_circles(_: str) -> Script:
    while True:
        yield Move("look_up_order", {"number": 1041}, "Perhaps it has changed.")


def insist(_: str) -> Script:
    """Its first retry comes without the note that is due after an error."""
    arguments = {"number": 1044}
    yield Move("track_parcel", arguments)
    yield Move("track_parcel", arguments, reason=None)
    while True:
        yield Move("track_parcel", arguments, "Perhaps it works this time.")
