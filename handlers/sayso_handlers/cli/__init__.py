"""The `sayso` command. Each command imports what it needs, so that `--help` is quick.

init, doctor, tools, playground, eval   setting up and trying out
live, findings                          `doctor --live`, and a row of either table
run, db, purge                          serving, and caring for the database
runs, audit, usage                      reading the record
policy, policy_answers, policy_text     explaining the policy, and testing a new one
ask, hook                               asking a running Sayso, for a script or a coding agent
asking, endings                         one request from start to finish, and how it can fail
remote, interruptions                   HTTP that outlasts a restart, and what ends a wait
audit_text, audit_names                 what `audit` prints, and Slack's names for its ids
common, text, moments                   what the commands share
leaving                                 ending the process on time
"""

from typing import Annotated

import typer

from sayso_handlers.cli import (
    ask,
    audit,
    db,
    doctor,
    hook,
    init,
    playground,
    policy,
    purge,
    run,
    runs,
    tools,
    usage,
)
from sayso_handlers.cli.eval import evaluate
from sayso_handlers.cli.leaving import leave_soon

app = typer.Typer(
    help="A Slack agent that acts on your team's say-so.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(playground.playground)
app.command()(init.init)
app.command()(init.manifest)
app.command()(doctor.doctor)
app.command()(tools.tools)
app.command("eval")(evaluate)
app.command()(run.run)
app.command()(run.migrate)
app.command()(usage.usage)
app.command()(purge.purge)
app.command()(ask.ask)
app.add_typer(hook.app, name="hook")
app.add_typer(db.app, name="db")
app.add_typer(runs.app, name="runs")
app.add_typer(audit.app, name="audit")
app.add_typer(policy.app, name="policy")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"sayso {version('sayso')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    code = 1
    try:
        app(prog_name="sayso")
    except SystemExit as ending:
        code = ending.code if isinstance(ending.code, int) else int(bool(ending.code))
        raise
    finally:
        leave_soon(code)
