"""How the store talks to the database. No other code uses SQLAlchemy's compiler.

database              runs each operation as one transaction, and tells an outage from a bug
transaction           loads each row once, and saves what was changed on it
query                 a query that is built once
shapes, statements    the compiled statements behind those two. Private to this folder.
pool                  the threads that transactions run on
engines, connections  connecting, and beginning a transaction, with or without a pooler
disk                  noticing a full disk
clock                 the time for SQLite, which never goes back
known_moves           the channels whose id has changed
"""
