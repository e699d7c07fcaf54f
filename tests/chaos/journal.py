"""What the tools have written down, read as it comes."""

import json
from collections import defaultdict

MOMENTS = ("freezing", "surveying")  # Entries that are no effects.


class Journal:
    def __init__(self, path):
        self._path, self._offset = path, 0
        path.touch()
        self.effects = defaultdict(list)  # By job.
        self.latest = None
        self.ambushes = {}  # By job and tool: what to do to the process that gets there.

    def read_on(self):
        if self._path.stat().st_size == self._offset:
            return
        with self._path.open("rb") as file:
            file.seek(self._offset)
            *lines, _unfinished = file.read().split(b"\n")
        for line in lines:
            self._offset += len(line) + 1
            entry = self.latest = json.loads(line)
            if entry["tool"] not in MOMENTS:
                self.effects[entry["job"]].append(entry)
            if spring := self.ambushes.pop((entry["job"], entry["tool"]), None):
                spring(entry["pid"])
