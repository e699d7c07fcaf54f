"""Local stand-ins for Slack and the model API."""
