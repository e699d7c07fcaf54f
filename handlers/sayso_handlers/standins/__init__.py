"""Strict local copies of the two services, for the playground, evals and tests.

slack, model   the two servers
values         what both are built from
"""
