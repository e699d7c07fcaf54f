import pytest

from sayso.settings import ChannelSettings, ConfigError

CONFIG = """
[tools]
workspace = "shared"

[defaults]
instructions = "Be brief."
allow_guests = true
tools = { "read_*" = "auto" }

[dms]
instructions = "Be friendly."
workspace = "private"
tools = { grep = "off" }

[channels.C0OPS]
instructions = "Be careful."
workspace = "ops"
allow_guests = false
tools = { deploy = "ask" }
"""
DEFAULTS = ("defaults", {"read_*": "auto"})
NAMES = {"C0OPS": "ops", "C0GEN": "general", "G0DEP": "deploys", "CABCDEFGH": "old"}


def test_a_channel_a_dm_and_anywhere_else_build_on_the_defaults(load, tmp_path):
    settings = load(CONFIG)
    assert settings.channel("C0OPS") == ChannelSettings(
        "Be brief.\n\nBe careful.",
        tmp_path / "ops",
        False,
        (("channels.C0OPS", {"deploy": "ask"}), DEFAULTS),
    )
    assert settings.channel("D0ANA") == ChannelSettings(
        "Be brief.\n\nBe friendly.",
        tmp_path / "private",
        True,
        (("dms", {"grep": "off"}), DEFAULTS),
    )
    assert settings.channel("C0ELSE") == ChannelSettings(
        "Be brief.", tmp_path / "shared", True, (DEFAULTS,)
    )
    assert not settings.needs_channel_list


def test_guests_and_tools_are_off_until_something_names_them(load):
    assert load().channel("C0OPS") == ChannelSettings("", None, False, ())


@pytest.mark.parametrize(
    ("key", "channel_id"),
    [
        ("#ops", "C0OPS"),
        ("#Ops", "C0OPS"),
        ("c0ops", "C0OPS"),
        ("general", "C0GEN"),
        ("deploys", "G0DEP"),
        ("cabcdefgh", "CABCDEFGH"),
        ("d0ana", "D0ANA"),
    ],
)
def test_names_and_lower_case_ids_become_ids(load, key, channel_id):
    settings = load(f'[channels."{key}"]\ninstructions = "Here."\n[channels.C0UNLISTED]')
    assert settings.needs_channel_list
    assert key in settings.channels
    resolved = settings.with_channel_ids(NAMES)
    assert list(resolved.channels) == [channel_id, "C0UNLISTED"]
    assert resolved.channel(channel_id).instructions == "Here."


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[channels.deploy]", 'channels.deploy: .*no such channel. Did you mean "#deploys"'),
        ("[channels.'#finance']", 'channels."#finance": .*invite the bot'),
        ("[channels.C0OPS]\n[channels.ops]", "channels.ops: channels.C0OPS is the same channel"),
    ],
)
def test_an_entry_that_names_no_channel_of_its_own_is_an_error(load, config, message):
    with pytest.raises(ConfigError, match=message):
        load(config).with_channel_ids(NAMES)
