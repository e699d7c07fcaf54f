"""Accounts at other services, which tools act under.

config    their keys
keyring   signing in and refreshing, by the MCP SDK's OAuth client
lending   handing a call its owner's token
"""
