import pytest

from sayso.settings import load_settings


@pytest.fixture
def load(tmp_path):
    """Save a config, and perhaps a .env, and load them with only the given variables set."""

    def load(config="", dotenv=None, encoding="utf-8", **environ):
        (tmp_path / "sayso.toml").write_bytes(config.encode(encoding))
        if dotenv is not None:
            (tmp_path / ".env").write_bytes(dotenv.encode(encoding))
        return load_settings(tmp_path / "sayso.toml", environ)

    return load
