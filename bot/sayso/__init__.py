"""Sayso: a Slack agent that acts on your say-so."""
