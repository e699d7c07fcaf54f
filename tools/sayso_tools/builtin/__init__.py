"""The tools that come with Sayso.

files               reads and writes a channel's workspace
shell               a sandboxed shell in a copy of it
data                uploads and large results
web                 `fetch_url`
chat, posting       reads the channel, and posts a file
past_actions        reads the channel's calls
waiting, for_each   checks again later, and calls a tool for each row
memory, schedules   a channel's facts and schedules
"""
