"""Uploads and large results: reading them, and answering questions about them."""

from collections.abc import Callable

from sayso_tools.contract import Dataset, Media, Tool

RESULT_TOOLS: list[Tool] = []
"""`read_result` and `query`, which are among the loop's own."""
DATA_TOOLS: list[Tool] = []
"""`chart`."""


async def digest_result(text: str, clean: Callable[[str], str]) -> Dataset:
    """A large result, as a table if it is one. What cannot be parsed is kept as text."""
    raise NotImplementedError


async def read_upload(name: str, data: bytes, clean: Callable[[str], str]) -> list[Dataset | Media]:
    """`clean` redacts text. Raises ToolError with a sentence that is fit to show."""
    raise NotImplementedError


async def fit_image(data: bytes) -> Media:
    """Raises ToolError."""
    raise NotImplementedError


def export(name: str, dataset: Dataset) -> tuple[str, str]:
    """A file name and the whole content, for people: a table as CSV whose cells stay text."""
    raise NotImplementedError
