"""The HTTP server.

server      health checks, and Slack's signed requests
callbacks   where a pending job says that it has ended
approvals   where other programs ask for approval
openapi     the description of those routes
sign_in     where a person connects an account
pages       how those pages look
metrics     `/metrics`
"""
