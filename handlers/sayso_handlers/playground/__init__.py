"""`sayso playground`: the real bot between the stand-ins, behind a page like a team chat.

stage, bot_process, tether, addresses    runs it all. Start here.
web                                      the page
cast, sample_team                        the people, and the sample's data
suggestions, example_values              things to try
stories                                  a config's evals, as things to try and their scripts
shell_lines                              what to paste into a terminal
scripted_model, scripted_judge, script   the model for people without a key
transcript, notebook, offered_tools      how that model reads and remembers
guided_requests                          what it knows how to do for the sample team
refund_requests, phrases                 refunds, and how it reads an amount
reach_requests                           a sign-in and the shell
typed_calls, unruly_requests             calling any tool, and misbehaving
"""
