"""Asking the model.

model_turn       one turn, and what its reply or failure does to the record
transcript       builds the request from the record
briefing         tells the model where it is, for whom it acts, and who approved
refusals         what follows when the model declines
sources          links the pages that an answer cites
compaction       summarises the older turns of a long thread
media, uploads   images and PDFs in a request, and reading people's files
"""
