"""Stands for your own clients. It makes up its answers, and touches nothing."""

import time

DEPLOY_SECONDS = 10
CHECKOUT_LOGS = """\
14:02:11 INFO  release 42 is live, in place of release 41
14:02:40 ERROR POST /pay KeyError: 'currency'
14:02:41 ERROR POST /pay KeyError: 'currency' (1,312 more like this)"""

releases = {"checkout": 42, "search": 7}


def logs(service: str) -> str:
    return CHECKOUT_LOGS if service == "checkout" else "No errors."


def error_rate(service: str) -> float:
    return 0.14 if releases[service] == 42 else 0.002


def start_deploy(service: str, release: int) -> str:
    return f"{service}/{release}/{time.time() + DEPLOY_SECONDS}"


def has_finished(job: str) -> bool:
    service, release, ends_at = job.split("/")
    if is_over := time.time() >= float(ends_at):
        releases[service] = int(release)
    return is_over
