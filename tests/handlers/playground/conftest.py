import pytest

from tests.handlers.playground.visitor import clear_variables


@pytest.fixture(scope="module", autouse=True)
def no_real_keys():
    with pytest.MonkeyPatch.context() as patch:
        clear_variables(patch)
        yield
