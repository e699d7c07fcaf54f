"""The life of runs, calls and waits. All of it happens inside a thread's transaction.

lifecycle           starts, pauses and finishes a run
proposals, skills   makes calls of what the model, a policy or a skill proposes
asks, edits         who asked for a call, and what people have changed in it
perform             carries out the loop's own tools
launches            what a call's tool is given
outcomes, settle    takes in what came of it, and gives the call its outcome
sign_ins            calls that wait for someone to connect an account
jobs, job_endings   calls whose work goes on elsewhere, and what follows when it ends
releases            results from a person's own account, until they share them
clients             calls that another program asks for, and makes itself
undoable            what it takes to take a call back
receipts            what really ran
bulk_report         what became of each row of a `for_each`
waits, questions    opens and closes waits, and says what a call is waiting for
spending            usage and budgets
alerts, trace       news outside any run, and `!debug on`
"""
