"""What keeps work moving.

app           the agent's parts, put together
worker        takes lanes as they fall due, and runs a task for each
outbox        a thread's unsent notices, as the courier that posts them sees them
undelivered   what becomes of a notice that cannot be posted
reloader      applies a changed config, and compares it with the other replicas'
mcp_servers   runs the MCP servers, and follows the tools that they offer
tool_lists    stores those of servers that need a sign-in
"""
