"""Every way in and out of Sayso. Each part imports only those below it.

cli                     the `sayso` command
rehearsal               tries the real services, for `sayso doctor --live`
serve, evals            wires up `sayso run`, and plays scenarios
playground              a local team chat around the real bot
doctor, http            examines a set-up, and serves the HTTP routes
slack, standins, logs   Slack itself, strict local copies of both services, and the log
hangups                 SIGHUP, which asks for a reload
"""
