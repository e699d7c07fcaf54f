"""The authority function on other input than a live call. Nothing here changes the record.

imagined     what would become of a call that nobody has made
replay       what other policy would have made of past calls
hindsight    what those two share
"""
