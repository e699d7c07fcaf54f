"""What a card says of many rows."""

from collections.abc import Iterator

from sayso.domain.notices import SharedFile
from sayso.domain.surveys import RowSums, SomeRows, Survey
from sayso_handlers.slack.views.blocks import Block, context, inert, mention, section
from sayso_tools.support.durations import duration_in_words
from sayso_tools.support.words import counted

_GROUPS_SHOWN = 3
_WARNINGS_SHOWN = 4


def file_of(survey: Survey) -> SharedFile:
    return SharedFile(blob=survey.file, name="rows.csv", title=f"All {counted(survey.size, 'row')}")


def overview(survey: Survey) -> Iterator[Block]:
    for warning in survey.warnings[:_WARNINGS_SHOWN]:
        yield section(f":warning: {inert(warning, 400)}")
    figures = [f"*Can run:* {_figures(survey.runnable)}"]
    if survey.has_exceptions:
        figures.append(f"*Without exceptions:* {_figures(survey.ordinary)}")
    yield section("\n".join(figures))
    if survey.lasts:
        time = " to ".join(dict.fromkeys(map(duration_in_words, survey.lasts)))
        yield section(
            f":timer_clock: *I undo each {time} after it starts.* One approval covers both."
        )
    yield _listed("*Largest*" if survey.runnable.sums else "*First rows*", survey.largest)
    if survey.unusual.count:
        yield _listed(
            f":warning: *Exceptions under another rule: {survey.unusual.count:,}*", survey.unusual
        )
        yield from _other_terms(survey)
    for lead, rows in [
        (":warning: *Exceptions that are duplicates", survey.duplicates),
        (":no_entry_sign: *Refused, and will not run", survey.refused),
        (":no_entry_sign: *Invalid, and will not run", survey.invalid),
    ]:
        if rows.count:
            yield _listed(f"{lead}: {rows.count:,}*", rows)
    if rule := survey.groups[survey.usual].rule:
        yield context(inert(rule, 400))
    yield context(":paperclip: Every row is in the file above.")


def choice(survey: Survey, *, leaves_out_exceptions: bool) -> str:
    if leaves_out_exceptions:
        return "\nThe exceptions are left out."
    if not survey.has_exceptions:
        return ""
    twice = ", even duplicates" if survey.duplicates.count else ""
    return (
        f"\n*Approve* covers every row that you may approve{twice}."
        f"\n*Leave out exceptions* approves only {counted(survey.ordinary.count, 'row')}."
    )


def _figures(rows: RowSums) -> str:
    sums = (f"{inert(label, 40)} {total}" for label, total in rows.sums)
    return " · ".join([counted(rows.count, "row"), *sums])


def _listed(lead: str, rows: SomeRows) -> Block:
    lines = [f"• Row {number:,} · {inert(words)}" for number, words in rows.examples]
    return section("\n".join([lead, *lines]))


def _other_terms(survey: Survey) -> Iterator[Block]:
    others = [group for number, group in enumerate(survey.groups) if number != survey.usual]
    for group in others[:_GROUPS_SHOWN]:
        needs = "need" if group.count > 1 else "needs"
        whom = mention(*group.members, limit=6) or "signers whom nobody has named"
        whom = whom if not group.needs_nobody else "no approval"
        yield context(
            f"{counted(group.count, 'row')} {needs} {whom}. {inert(group.rule, 300)}".strip()
        )
    if more := others[_GROUPS_SHOWN:]:
        yield context(f"And {counted(sum(each.count for each in more), 'row')} for other signers.")
