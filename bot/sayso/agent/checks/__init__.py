"""Checking the model's plan before any of it runs.

check_plan   puts a plan to each evaluator, and applies their verdicts
evaluators   the evaluators that need no model
reviewer     the one that asks a second model
verdicts     a plan, and what can be ruled on it
"""
