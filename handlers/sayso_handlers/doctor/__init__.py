"""Examining a set-up: what works, what is risky, and what the policy comes to.

examine                               every check, in order. Start here.
slack_app, transport                  checks of the app, and of how its events arrive
sign_in                               checks of what `auth` needs
replicas                              which config the running processes have
people, roles                         checks of the people named, and in what capacity
sources                               checks of the tools
clients                               whether other programs can ask for anything
sandbox                               whether the shell can run
policy, quorums, timers, unattended   checks of policy that is valid, but unwise
conditions, probing, samples          checks of rules and totals against the tools' schemas
permissions, places                   what the policy comes to, and where
findings, slack_link                  a line of the report, and a short-lived link to Slack
"""
