"""Tools from MCP servers.

server, link, transports   one server over time, and a connection to it
protected                  one that needs a sign-in, and so a connection for each call
source                     what those two have in common
replies                    mending what it sends, so that a flaw costs only its own part
offers, schemas, names     from what it lists to tools like any other
results, elicitation       its results and its questions
tasks                      calls that it finishes later
config                     its keys
"""
