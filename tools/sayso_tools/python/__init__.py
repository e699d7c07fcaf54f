"""Tools that are written in Python.

decorator, parameters   `@tool`, and a function's parameters as a schema
afterwards              its `poll` and `undo`
skills, judgments       `@skill` and `@judgment`
loader, importing       finds them in the files that the config names
"""
