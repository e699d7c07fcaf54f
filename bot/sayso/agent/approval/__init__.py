"""On what terms a call may run, and the card that asks for it.

lookups      the facts that terms depend on, looked up outside a transaction
passages     what the model had read when it proposed a call, and who wrote each part
totals       starts a new total from the calls on record
call_terms   hands a call and those facts to `authority`
reasons      what a card says of why it asks, and of where its values came from
requests     raises cards, counts signatures and makes revisions
"""
