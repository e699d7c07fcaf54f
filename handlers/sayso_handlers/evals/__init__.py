"""`sayso eval`: scenarios played through the real loop, with canned tools and no Slack.

runner                      plays one. Start here.
scenario, files, staging    a scenario's keys, its file and its settings
people, directory, thread   stand in for the people and for Slack
made_up_ids                 ids for a config's names
canned, prompter            stand in for the tools and the model
scoring, report             what happened, against what was expected
"""
