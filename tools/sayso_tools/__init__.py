"""What a tool is, and every source of tools. Each part imports only those below it.

mcp, declared   tools from MCP servers, and tools that sayso.toml declares
connections     accounts at other services, which tools act under
builtin         the tools that come with Sayso
python          `@tool`, `@skill` and `@judgment`
waits           what a tool raises to have its call wait
contract        what every tool is, whatever its source. Start here.
host            what built-in tools may ask of their thread
support         small pieces that several sources share
"""
