"""Everything that knows how Slack speaks and looks. Each part imports only those below it.

inbound        events, clicks and look-ups
home           App Home and `/sayso`
outbound       posting and editing messages
views          how each notice looks
client, text   the Web API, and keeping text as text
"""
