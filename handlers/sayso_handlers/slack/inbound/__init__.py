"""What comes from Slack.

listeners        the Bolt app, which stores what came and then acks. Start here.
socket_mode      the connection that feeds it
events, modals   from Slack's payloads to the agent's inputs
catch_up         fetches the replies that were missed
following        reaches a channel whose id has changed
directory        looks up people, groups and history
"""
