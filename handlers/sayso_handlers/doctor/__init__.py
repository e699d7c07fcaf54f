"""Examining a set-up: what works, what is risky, and what the policy comes to."""
