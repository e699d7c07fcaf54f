"""`sayso doctor --live`: the product's own code, tried on the real Slack and the real model.

plan               what it will do, and then every step in order. Start here.
posts, samples     a message of each kind, the search for one, the status and a file
clicks             a real click and a real form
thread, watched    the thread that those use, its courier, and what Slack said to each call
model_run, meter   one run of the loop on throwaway tools, and what the model said to each request
observations       a row of the table
"""
