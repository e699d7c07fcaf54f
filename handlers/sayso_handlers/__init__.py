"""Every way in and out of Sayso: Slack, the command line and the HTTP server."""
