"""The model, behind one call that returns a whole reply or a failure."""
