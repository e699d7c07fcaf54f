"""What a running tool may ask of its thread: the other side of `sayso_tools.host`.

thread              the host itself: stored results, history, questions and skills' steps
schedules, memory   what the schedule tools and the memory tools may do
past_actions        the calls that were made in the channel
judgments           puts one typed question to a model
progress            shows the thread how far a call has come
"""
