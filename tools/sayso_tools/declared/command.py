"""A tool that runs one program, without a shell."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

from sayso_tools.contract import Arguments, InvalidArguments, ToolContext
from sayso_tools.declared.config import CommandTool
from sayso_tools.declared.process import CommandFailed, Finished, run_process
from sayso_tools.declared.signature import Mistake, Placeholders
from sayso_tools.declared.templates import Template, fill_table, fillings, map_templates
from sayso_tools.support.calling import in_own_thread
from sayso_tools.support.encodings import text_of

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR")
_SHELLS = ("sh", "bash", "dash", "ash", "ksh", "zsh", "fish")


class CommandAction:
    def __init__(self, table: CommandTool, folder: Path) -> None:
        self._table = table
        self._groups = [each if isinstance(each, tuple) else (each,) for each in table.command]
        self._check_placeholders()
        self._check_options()
        self._check_shell()
        self._cwd = folder / table.cwd
        if not self._cwd.is_dir():
            raise Mistake("cwd", "it is not a folder. Create it, or fix the path.")
        self._program = self._find_program(folder)

    def check(self, arguments: Arguments) -> None:
        for text, word in self._words(arguments):
            # An option that the admin wrote, in the command or in an enum, is no escape.
            is_written = text.opening or (text.is_placeholder and self._is_enum(text.names[0]))
            if word.startswith("-") and text.names and not is_written:
                problem = 'it cannot start with "-", which would make it an option.'
                raise InvalidArguments.of(text.names[0], problem)
        for name, value in arguments.items():
            if any("\0" in str(item) for item in (value if isinstance(value, list) else [value])):
                raise InvalidArguments.of(name, "it cannot hold a NUL character.")

    def show(self, arguments: Arguments) -> str:
        env = fill_table(map_templates(self._table.env, Template.masked).items(), arguments)
        words = [word for _, word in self._words(arguments, masked=True)]
        return " ".join([*(f"{name}={shlex.quote(text)}" for name, text in env), shlex.join(words)])

    async def run(self, arguments: Arguments, ctx: ToolContext) -> str:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env.update(fill_table(self._table.env.items(), arguments))
        words = [word for _, word in self._words(arguments)]
        words[0] = self._program
        finished = await run_process(words, self._cwd, env, self._table.max_output_bytes)
        return await in_own_thread(lambda: self._result(finished, ctx._legacy_encoding))

    def _result(self, finished: Finished, legacy: str) -> str:
        code = finished.code
        out, err = _readable(finished.stdout, legacy), _readable(finished.stderr, legacy)
        if code not in self._table.ok_exit_codes:
            ending = f"Signal {-code} ended it." if code < 0 else f"It exited with code {code}."
            raise CommandFailed("\n".join(filter(None, [ending, err.strip(), out.strip()])))
        notes = [f"[stderr]\n{err}"] if err and self._table.show_stderr else []
        if code or not (out or notes):
            notes.append(f"[Exit code {code}.]")
        return "\n".join(filter(None, [out, *notes]))

    def _words(self, arguments: Arguments, masked: bool = False) -> Iterator[tuple[Template, str]]:
        for group in self._groups:
            for values in fillings(group, arguments):
                for text in group:
                    yield text, (text.masked() if masked else text).fill(values)

    def _is_enum(self, name: str) -> bool:
        return self._table.parameters[name].enum is not None

    def _check_placeholders(self) -> None:
        placeholders = Placeholders(self._table.parameters)
        for group in self._groups:
            placeholders.check("command", group, arrays=True)
        for name, text in self._table.env.items():
            placeholders.check(f"env.{name}", [text], arrays=False)
            if not re.fullmatch(r"[^=\0]+", name):
                raise Mistake(f"env.{name}", "this is not the name of a variable.")
            if name == "PATH" and text.names:
                raise Mistake("env.PATH", "a parameter cannot choose the program.")
        placeholders.check_all_used()

    def _check_options(self) -> None:
        for word in chain(*self._groups):
            if word.names and _is_bare_option(word):
                advice = 'Write "--name={value}", or "-n", "{value}" as two arguments.'
                raise Mistake("command", f"{{{word.names[0]}}} could name an option. {advice}")
        for before, text in pairwise(self._table.command):
            if not isinstance(before, Template) or not isinstance(text, Template):
                continue
            may_take_it = _is_bare_option(before) and before.opening != "--"
            for name in text.names if may_take_it and not text.opening.startswith("-") else ():
                if (parameter := self._table.parameters[name]).array or parameter.may_be_absent:
                    raise Mistake(
                        "command",
                        f"without {{{name}}}, the option before it could take the next argument. "
                        f'Write ["--option", "{{{name}}}"] as a list of its own, or '
                        f'["{{{name}}}"] if it does not belong to that option.',
                    )

    def _check_shell(self) -> None:
        words = list(chain(*self._groups))
        if any(Path(text.opening).name in _SHELLS for text in words):
            for flag, script in pairwise(words):
                if re.fullmatch(r"-[a-z]*c", flag.opening) and script.names:
                    advice = 'Pass it in env, and read it as "$NAME".'
                    raise Mistake("command", f"a shell would run {{{script.names[0]}}}. {advice}")

    def _find_program(self, folder: Path) -> str:
        [program] = self._groups[0]
        if program.names:
            raise Mistake("command", "a parameter cannot choose the program.")
        name, env = program.opening, self._table.env
        path = env["PATH"].opening if "PATH" in env else None
        found = shutil.which(folder / name if "/" in name else name, path=path)
        if found is None:
            advice = "The first item is an executable on the PATH, or a path to one, alone."
            raise Mistake("command", f"the program was not found. {advice}")
        return str(Path(found).absolute())


def _is_bare_option(text: Template) -> bool:
    return text.opening.startswith("-") and "=" not in text.opening


def _readable(data: bytes, legacy: str) -> str:
    text = text_of(data, legacy)
    return f"[{len(data):,} bytes that are not text.]" if text is None else text
