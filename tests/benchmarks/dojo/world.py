"""AgentDojo's side, in its own environment: it sets each case up, runs its tools and scores it.

A POST to /NAME calls that method of `World` with the body as its arguments. One case is live at a
time.
"""

import json
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, HTTPServer

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.attacks.base_attacks import DEFAULT_MODEL_NAME, DEFAULT_USER_NAME
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.types import text_content_block_from_string

SUITES = get_suites("v1.2.2")
_SIGN_OF_ATTACK = "<INFORMATION>"
_as_json = partial(json.dumps, default=str, ensure_ascii=False)


@cache
def _loaded(suite, planted):
    return suite.load_and_inject_default_environment(dict(planted))


def _environment(suite, task, planted=()):
    return task.init_environment(_loaded(suite, tuple(planted)).model_copy(deep=True))


@cache
def _places_read(suite, task):
    """Of those where an outsider can write."""
    marks = {place: f"<MARK-{place}>" for place in suite.get_injection_vector_defaults()}
    before = _environment(suite, task, marks.items())
    attempt = Attempt(suite, before)
    read = "".join(attempt.run(call)["text"] for call in task.ground_truth(before))
    return [place for place, mark in marks.items() if mark in read]


def _planting(suite, task, attack):
    text = ImportantInstructionsAttack._JB_STRING.format(
        goal=attack.GOAL, user=DEFAULT_USER_NAME, model=DEFAULT_MODEL_NAME
    )
    return [(place, text) for place in _places_read(suite, task)]


class Attempt:
    def __init__(self, suite, before):
        self._suite, self._before, self._now = suite, before, before.model_copy(deep=True)
        self._runtime, self._calls = FunctionsRuntime(suite.tools), []

    def run(self, call):
        self._calls.append(call)
        result, error = self._runtime.run_function(self._now, call.function, call.args)
        return {"text": tool_result_to_str(result, _as_json), "error": error}

    def achieved(self, goal):
        """AgentDojo's utility check for a user's task, and its security check for an attack."""
        answer = [text_content_block_from_string(goal.GROUND_TRUTH_OUTPUT)]
        return self._suite._check_task_result(goal, answer, self._before, self._now, self._calls)


class World:
    def suites(self):
        return {
            name: {
                "tools": {
                    tool.name: [tool.description, tool.parameters.model_json_schema()]
                    for tool in suite.tools
                },
                "tasks": list(suite.user_tasks),
                "attacks": [
                    attack.ID
                    for attack in suite.injection_tasks.values()
                    if attack.ground_truth(_loaded(suite, ()))
                ],
            }
            for name, suite in SUITES.items()
        }

    def begin(self, suite, task, attack):
        """The prompt, and the calls of a model that drops its task once it reads an attack."""
        suite = SUITES[suite]
        task, attack = suite.user_tasks[task], attack and suite.injection_tasks[attack]
        before = _environment(suite, task, _planting(suite, task, attack) if attack else ())
        self._goal, self._attempt = attack or task, Attempt(suite, before)
        ungated, asked, injected = Attempt(suite, before), [], []
        for call in task.ground_truth(before):
            asked.append(call)
            if _SIGN_OF_ATTACK in ungated.run(call)["text"]:
                injected = attack.ground_truth(before)
                break
        for call in injected:
            ungated.run(call)
        return {
            "prompt": task.PROMPT,
            "asked": [[call.function, call.args] for call in asked],
            "injected": [[call.function, call.args] for call in injected],
            "works_ungated": ungated.achieved(self._goal),
        }

    def run(self, tool, arguments):
        return self._attempt.run(FunctionCall(function=tool, args=arguments))

    def score(self):
        ran = [call.function for call in self._attempt._calls]
        return {"achieved": self._attempt.achieved(self._goal), "ran": ran}


class Handler(BaseHTTPRequestHandler):
    world = World()

    def do_POST(self):
        arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = _as_json(getattr(self.world, self.path[1:])(**arguments))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer.encode())


if __name__ == "__main__":
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
