"""Rules for images and PDFs, checked against what their bytes really are."""

import base64
import io
from collections.abc import Iterator
from functools import lru_cache

from PIL import Image

from sayso_handlers.standins.values import Json

from .catalog import ModelLimits
from .wire import Rejection, as_blocks

MAX_PIXELS = 8000
MAX_PIXELS_AMONG_MANY = 2000
MANY_IMAGES = 20


def check_media(messages: list[Json], model: ModelLimits) -> None:
    sources = list(_sources("messages", messages))
    images = [(path, source) for path, type, source in sources if type == "image"]
    if len(images) > model.max_media:
        raise Rejection(f"messages: a request may hold at most {model.max_media} images")
    limit = MAX_PIXELS_AMONG_MANY if len(images) > MANY_IMAGES else MAX_PIXELS
    pages = 0
    for path, type, source in sources:
        if source["type"] != "base64":
            continue
        try:
            if type == "image":
                _check_image(source, limit)
            else:
                pages += count_pages(source["data"])
        except ValueError as problem:
            code = (
                "image_dimensions_too_large"
                if type == "image" and "dimensions" in str(problem)
                else "media_processing_failed"
            )
            raise Rejection(f"{path}.{type}.source.base64: {problem}", code=code) from None
    if pages > model.max_media:
        raise Rejection(f"messages: A maximum of {model.max_media} PDF pages may be provided")


def _check_image(source: Json, limit: int) -> None:
    data = _decode(source["data"])
    try:
        with Image.open(data) as image:
            real, size = Image.MIME.get(image.format or ""), image.size
            image.verify()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError("Could not process image") from None
    if {"image/mpo": "image/jpeg"}.get(real or "", real) != source["media_type"]:
        raise ValueError(f"The image is {real}, and does not match {source['media_type']}")
    if max(size) > limit:
        raise ValueError(f"The image dimensions exceed the maximum of {limit} pixels")


@lru_cache(maxsize=4)
def count_pages(encoded: str) -> int:
    from pypdf import PdfReader  # Slow to import, and seldom needed.

    data = _decode(encoded)
    try:
        reader = PdfReader(data)
        pages = 0 if reader.is_encrypted else len(reader.pages)
    except Exception:  # A damaged file can raise anything.
        raise ValueError("The PDF specified was not valid") from None
    if not pages:
        raise ValueError("The PDF specified is password protected or empty")
    return pages


def _decode(encoded: str) -> io.BytesIO:
    try:
        return io.BytesIO(base64.b64decode(encoded, validate=True))
    except ValueError:
        raise ValueError("invalid base64 data") from None


def _sources(path: str, holders: list[Json]) -> Iterator[tuple[str, str, Json]]:
    for index, holder in enumerate(holders):
        if holder.get("type") in ("image", "document"):
            yield f"{path}.{index}", holder["type"], holder["source"]
        elif holder.get("type") in (None, "tool_result"):
            yield from _sources(f"{path}.{index}.content", as_blocks(holder.get("content", [])))
