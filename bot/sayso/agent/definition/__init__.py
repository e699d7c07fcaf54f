"""What the agent is, in one channel.

definition   the settings and the tools, together
loop_tools   the loop's own tools, such as `done` and `ask_user`
catalog      `find_tools`, which stands for a channel's tools when they are many
ranking      which tools best fit some words
prompt       the system prompt, and how people's words are quoted
"""
