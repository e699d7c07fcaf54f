"""The model, behind one call that returns a whole reply or a failure.

client, providers   that call, and the SDK's client for each provider
stream, replies     from a stream to a reply that is safe to store
prefix              tools for a model that has no tool calling
"""
