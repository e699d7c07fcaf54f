"""Who may do what. Pure functions of the settings and the facts.

terms     the one function that says on what terms a call may run. Start here.
cases     the facts that it is given about one call
rules     which rule the call meets
totals    what the call adds to a total
origins   where its values came from
modes     whether a tool runs, asks or is refused
rows      the terms of the one card for many rows
signing   who may sign a card, and when it has signatures enough
people    who may use the bot or steer a run
budgets   what a request cost, and which budgets it counts toward
"""
