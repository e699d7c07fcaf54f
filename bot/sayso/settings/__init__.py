"""What admins decide: sayso.toml, .env and the environment.

schema, conduct, prices, provider     every key of sayso.toml
values, conditions, members           the kinds of value that they take
load, files, variables, environment   reading them
rereading                             what a running process can take from a changed file
database_url                          the forms that SAYSO_DATABASE_URL takes
model                                 what they come to in one channel
channel_ids                           the ids that stand for one channel
sign_in_needs                         what `auth` needs beyond the file
client_actions                        other programs' actions, as tools
toolbox                               loading the tools that they name
errors, explain                       how a mistake is reported
"""

from sayso.settings.conduct import Conduct
from sayso.settings.environment import Environment
from sayso.settings.errors import ConfigError
from sayso.settings.load import load_settings
from sayso.settings.model import ChannelSettings, Settings
from sayso.settings.schema import AgentTable, Changes, Limits
from sayso.settings.toolbox import load_tools
from sayso.settings.values import Mode

__all__ = [
    "AgentTable",
    "Changes",
    "ChannelSettings",
    "Conduct",
    "ConfigError",
    "Environment",
    "Limits",
    "Mode",
    "Settings",
    "load_settings",
    "load_tools",
]
