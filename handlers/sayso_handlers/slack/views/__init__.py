"""How notices and modals look. Nothing here calls Slack.

cards, card_body, values           a request for approval, what it says, and its arguments
grounds, rows                      its rule, totals and origins, and the rows of `for_each`
questions, outcome_line            a question, and how it or a card ended
summaries, receipts                answers, and what really ran
progress, working_state, nudges    work under way, reminders and alerts
clients                            another program's request, around its card
jobs, undos                        a job or a timer, and taking a call back
accounts                           signing in, and what is for one person alone
mishaps                            what is said when a post could not be made
edit_modal, argument_inputs        editing a card
blocks, buttons, controls          the pieces of messages and modals
"""
