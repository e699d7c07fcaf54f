"""Slack's Web API, and the app's standing with it.

api                      calls, with each failure sorted by what can be done about it
installation, manifest   what the app is granted
openid                   Sign in with Slack
names                    turns the config's names into ids
downloads, file_hosts    fetches files, from Slack's hosts only
"""
