"""Asking the model.

model_turn       one turn, and what its reply or failure does to the record
transcript       builds the request from the record
compaction       summarises the older turns of a long thread
media, uploads   images and PDFs in a request, and reading people's files
"""
