"""The HTTP server.

server      health checks, and Slack's signed requests
callbacks   where a pending job says that it has ended
metrics     `/metrics`
"""
