"""Replace or remove a file in one step."""

import contextlib
import os
import secrets
import stat
from pathlib import Path


def replace_file(place: Path, data: bytes) -> int:
    """Leave the old file or the new one, never a part of either.

    The new file takes over the name, so other hard links to the old one keep their content.
    Returns its mode.
    """
    new_folders = missing_folders(place)
    draft = place.with_name(f".sayso-{secrets.token_hex(8)}.tmp")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if place.exists():
                copy_owner(original := place.stat(), file.fileno())
                os.fchmod(file.fileno(), stat.S_IMODE(original.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            mode = os.fstat(file.fileno()).st_mode
        draft.replace(place)
    except OSError:
        for undo in (draft.unlink, *(folder.rmdir for folder in new_folders)):
            with contextlib.suppress(OSError):
                undo()
        raise
    return mode


def missing_folders(place: Path) -> list[Path]:
    """The nearest first."""
    return [folder for folder in place.parents if not folder.exists()]


def remove_file(place: Path, folders: int) -> None:
    """So many folders above it go too, as far as they are empty."""
    place.unlink()
    with contextlib.suppress(OSError):
        for folder in place.parents[:folders]:
            folder.rmdir()


def copy_owner(original: os.stat_result, descriptor: int) -> None:
    # Only root may set the owner, but a member may still set the group.
    for owner, group in ((-1, original.st_gid), (original.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.fchown(descriptor, owner, group)
