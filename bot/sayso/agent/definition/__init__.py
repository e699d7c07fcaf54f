"""What the agent is, in one channel.

definition   the settings and the tools, together
loop_tools   the loop's own tools, such as `done` and `ask_user`
prompt       the system prompt, and how people's words are quoted
"""
