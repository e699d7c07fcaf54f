"""The loop, and everything that changes a run. Each part imports only those below it.

loop              works out the next step from the record, and takes it. Start here.
polling           ends jobs: by a callback, by a poll or at the deadline
undoing           takes a call back, at a click or when its time is up
steps             the steps that carry a plan out: asking for approval, running tools
batch, policies   which of a reply's calls may run, and what decides before the model does
authorising       holds each call to its terms
bulk              `for_each`: a call for each row, under one card
outages           waiting out Slack's bad spells, and catching up afterwards
pauses            the wait that follows when a tool pauses
checks            checking a plan before any of it runs
turn              asking the model
hosts             what a running tool may ask of its thread
services          what steps reach the world through
gaps              when nobody may have been listening to Slack
explaining        the terms of imagined calls, and of past ones under other policy
approval          a call's terms, and its card
run               the life of runs, calls and waits on record
execution         running a tool's code, and saving its result
definition        the tools and the prompt of a channel
"""
