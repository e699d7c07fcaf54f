"""Replace a file in one step."""

import contextlib
import os
import secrets
import stat
from pathlib import Path


def replace_file(place: Path, data: bytes) -> None:
    """Leave the old file or the new one, never a part of either.

    The new file takes over the name, so other hard links to the old one keep their content.
    """
    missing_folders = [folder for folder in place.parents if not folder.exists()]
    draft = place.with_name(f".sayso-{secrets.token_hex(8)}.tmp")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if place.exists():
                _copy_permissions(place.stat(), file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(place)
    except OSError:
        for undo in (draft.unlink, *(folder.rmdir for folder in missing_folders)):
            with contextlib.suppress(OSError):
                undo()
        raise


def _copy_permissions(original: os.stat_result, descriptor: int) -> None:
    # Only root may set the owner, but a member may still set the group.
    for owner, group in ((-1, original.st_gid), (original.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.fchown(descriptor, owner, group)
    os.fchmod(descriptor, stat.S_IMODE(original.st_mode))
