"""Samples, and how they are printed."""

import statistics


def percentile(samples, share):
    return sorted(samples)[min(int(len(samples) * share), len(samples) - 1)]


def spread(samples, digits=1):
    """The median, and the range of the middle half."""
    if not samples:
        return "none"
    low, high = percentile(samples, 0.25), percentile(samples, 0.75)
    return f"{statistics.median(samples):,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"


def ratio(samples, others):
    """Of samples that were taken in turn. Pairing them cancels the machine's changes of pace."""
    return statistics.median(a / b for a, b in zip(samples, others, strict=True))


def table(*rows):
    head, *body = ("| " + " | ".join(map(str, row)) + " |" for row in rows)
    print(head, "|" + "---|" * len(rows[0]), *body, "", sep="\n", flush=True)


def target(measure, figure, is_met):
    print(f"{'met   ' if is_met else 'MISSED'} {measure}: {figure}", flush=True)
