"""The loop, and everything that changes a run."""
