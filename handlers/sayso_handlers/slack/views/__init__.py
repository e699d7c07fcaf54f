"""How notices and modals look. Nothing here calls Slack.

cards, questions, outcome_line     what waits for a person, and how it ended
summaries, working_state, nudges   answers, progress, reminders and alerts
mishaps                            what is said when a post could not be made
edit_modal, argument_inputs        editing a card
blocks, buttons, controls          the pieces of messages and modals
"""
