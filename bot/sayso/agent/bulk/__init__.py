"""`for_each`: a call of a tool for each row of a query, under one card.

freezing    validates the rows and stores them
surveying   judges each row by policy
summing_up  says what came of that, for the card
advancing   makes a call of each row in turn, and asks whether to go on
"""
