"""A thread's work is split into queues, called lanes. A worker leases one to work on it.

claims     takes the leases on lanes that are due, and renews them
leases     runs transactions for as long as a lease stands
setbacks   sets aside a lane whose work keeps failing
capacity   how many more lanes this process has room for
"""
