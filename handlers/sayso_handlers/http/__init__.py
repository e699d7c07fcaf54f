"""The HTTP server.

server    health checks, and Slack's signed requests
metrics   `/metrics`
"""
