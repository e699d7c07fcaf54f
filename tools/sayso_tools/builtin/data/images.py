"""Make any common image one that the model API accepts."""

import io

from PIL import Image, ImageOps

from sayso_tools.contract import ToolError
from sayso_tools.host import Media

_SIDE = 1568  # The API scales a larger one down anyway.
_BYTES = 3_000_000
_PIXELS = 120_000_000
_FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]
_BOMB = f"The image is over the limit of {_PIXELS // 10**6} million pixels."


def read_image(data: bytes) -> Media:
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > _PIXELS:
            raise ToolError(_BOMB)
        kind, size = image.format, image.size
        image.draft(None, (_SIDE, _SIDE))  # A JPEG can be decoded at a fraction of its size.
        image.load()
    except Image.DecompressionBombError:
        raise ToolError(_BOMB) from None
    except (OSError, SyntaxError, ValueError, EOFError):
        raise ToolError("The image is damaged, or of a type that is not supported.") from None
    is_plain = not image.getexif() and not getattr(image, "is_animated", False)
    if kind in _FORMATS[:4] and is_plain and max(size) <= _SIDE and len(data) <= _BYTES:
        return Media(Image.MIME[kind], data)
    image = _in_colour(ImageOps.exif_transpose(image))
    image.thumbnail((_SIDE, _SIDE))
    if kind not in ("JPEG", "MPO") and len(png := _saved(image, "PNG")) <= _BYTES:
        return Media("image/png", png)
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image if image.mode == "RGBA" else None)
    return Media("image/jpeg", _saved(page, "JPEG"))


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Converting clips, and would leave it white.
        image = image.convert("I").point(lambda level: level / 256)
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _saved(image: Image.Image, kind: str) -> bytes:
    out = io.BytesIO()
    image.save(out, kind, quality=85)
    return out.getvalue()
