"""The model, behind one call that returns a whole reply or a failure.

client, providers   that call, and the SDK's client for each provider
body, answers       a request as its provider takes it, and answers in JSON
stream, replies     from a stream to a reply that is safe to store
failures            from an error to what it means for the run
prefix              tools for a model that has no tool calling
"""
