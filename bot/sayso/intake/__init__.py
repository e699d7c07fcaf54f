"""What people's input, and the passing of time, do to a run.

reader              reads a thread's inbox in order. Start here.
messages            who is heard, and what a message or a command does
changes             what the edit or deletion of a message does
triggers            what an app's post starts, and where its repeats go
clicks, decisions   what a click does: answer, continue, approve, deny or edit
undo_clicks         what Undo does
own_accounts        clicks about a person's own accounts
outcome_checks      takes a person's word on an unknown outcome
dead_ends           turns down a click that would leave nobody to approve
incoming            what both share: the sender, their rights and a private reply
stop                stops a run, ahead of all that is queued
history             takes in what a thread held before the bot was asked in
deadlines           reminders, escalation and expiry
scheduler           fires schedules
"""
