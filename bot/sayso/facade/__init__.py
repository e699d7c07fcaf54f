"""What handlers call to read or change the record. Every change checks the person's rights itself.

conversations        messages and clicks on their way in, and reports on runs
callbacks            a job's word that it has ended
approvals            other programs' requests: who asks, within what limits, and long polls
client_requests      what each of those does to the record
sign_ins             who has connected which account, and the calls that wait for one
connections, vault   connecting and disconnecting accounts, and their encrypted tokens
forms                tells someone beforehand that a form of theirs would be refused
admin, overrides     settings that admins change from Slack, and reading them back
memory, schedules    a channel's facts and schedules
audit, usage         the audit log, and what was spent
retention, backup    erasing data, and copying it
moves                follows a channel to its new id
rate_limits          what is left of each Slack method's allowance, among all replicas
replicas             which config each process has, and having them read it again
explanations         why a call ran, whether one would, and what other policy would change
policy, monitoring   names from lower folders that handlers need
"""
