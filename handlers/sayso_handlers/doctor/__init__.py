"""Examining a set-up: what works, what is risky, and what the policy comes to.

examine                               every check, in order. Start here.
slack_app, transport                  checks of the app, and of how its events arrive
sign_in                               checks of what `auth` needs
replicas                              which config the running processes have
people, sources                       checks of the people named, and of the tools
clients                               whether other programs can ask for anything
sandbox                               whether the shell can run
policy, quorums, timers, unattended   checks of policy that is valid, but unwise
conditions, probing, samples          checks of rules and totals against the tools' schemas
grants, places, roles                 what the config comes to, and where
findings, connection                  a line of the report, and a link to Slack
"""
