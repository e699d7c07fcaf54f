"""The stored records, and the transactions that change them. No SQL is written elsewhere.

thread                        one thread's records, under its lock. Start here.
inbox, outbox                 its inputs and its notices
overheard                     its earlier messages, stored in bulk
queries                       the queries of every pass, built once
routing                       which thread an input belongs to
repeats                       which thread has an alert, and the later posts that it was sent
admin, schedules, knowledge   what admins set, schedules and facts
ledger, readings              what calls add to totals, and what a call's model had read
undos, bulks                  calls that can be taken back, and the rows of `for_each`
client_requests               what other programs have asked
sign_ins                      who has connected which account
credentials, tool_lists       their encrypted tokens, and the tools that those have shown
judged                        past calls, with what it takes to judge them again
audit, usage, blobs           the audit chain, spending and large values
call_report                   one row for each call, for auditors and the model
rate_limits                   what the replicas have used of Slack's allowances
replicas                      who is serving, under which config, and reloads asked of them
overview, reports, backlog    what App Home, the command line and the metrics read
paging, working_state         plain values that those share
maintenance                   migrating, copying and purging
lanes                         leases on a thread's queues of work
engine                        connections, transactions and compiled statements
tables                        the tables
"""
