"""Looking for private text wherever it must not be."""

import json
import re

_LONG_WORD = re.compile(r"(?:\\[nt])?([\w-]{32,})")


def leaks(fleet, owners, audit):
    """`owners` gives, for each secret, the one person who may see it, or None."""

    def found_in(text):
        return owners.keys() & _LONG_WORD.findall(text)

    for call in fleet.slack.calls:  # Even what was deleted again, or never arrived.
        for secret in found_in(json.dumps(call.args, default=str)):
            owner = owners[secret]
            if not owner or call.args.get("channel") not in (owner, f"D{owner[1:]}"):
                yield f"{secret} went to {call.args.get('channel')} by {call.method}"
    places = [("a model request", json.dumps(each.messages)) for each in fleet.model.requests]
    places += [("a model request", each.system) for each in fleet.model.requests]
    places += [(f"replica {n}'s log", each.output) for n, each in enumerate(fleet.replicas)]
    for place, text in [*places, ("the audit log", audit)]:
        yield from (f"{secret} is in {place}" for secret in found_in(text))
