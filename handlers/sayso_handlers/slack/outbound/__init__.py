"""What goes to Slack.

delivery     the courier, which posts the outbox in order and once
duplicates   finds a post that may already be there
uploads      posts a file
addresses    reaches one person, wherever they are
"""
