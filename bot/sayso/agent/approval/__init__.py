"""On what terms a call may run, and the card that asks for it.

lookups      the facts that terms depend on, looked up outside a transaction
call_terms   hands a call and those facts to `authority`
requests     raises cards, counts signatures and makes revisions
"""
