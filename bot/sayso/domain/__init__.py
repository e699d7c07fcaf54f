"""The plain types that the agent and the handlers share. Nothing here does I/O of its own.

transitions        the states of runs, calls and waits, and the legal moves
inputs, notices    what comes into a thread, and what goes out
descriptions       a call in people's words
endings            how a run ended, in people's words
grounds            why a call ran, asked or was refused
surveys            what policy makes of the rows of a `for_each`
rulings            answers to questions about policy
reloads            what came of reading the config again
call_rows          a call as one row of a report
callbacks          the secret part of a callback's address
approvals          what another program sends, and is answered
events             what the event log records
messages           what goes to the model and comes back
directory, ids     what may be asked of Slack, and what an id says
arguments, money   comparing a call's arguments, and writing dollars
"""
