"""The metrics that handlers serve, and the two that only they can count."""

from sayso.telemetry import REGISTRY, ignored, rate_limited

__all__ = ["REGISTRY", "ignored", "rate_limited"]
