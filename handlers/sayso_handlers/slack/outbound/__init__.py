"""What goes to Slack.

delivery        the courier, which works through the outbox and decides what a failure means
posting         posts a notice's next part, once, and tells a bad post from an outage
layout          the parts that a notice takes
duplicates      finds a post that may already be there, or may have landed outside its thread
response_urls   edits a clicked message without spending an allowance
status          sets Slack's own status of a thread
uploads         posts a file
addresses       reaches one person, wherever they are
"""
