import subprocess
import sys

# The check has a moment's work left when the process, frozen for longer than its limit, thaws.
FROZEN = """
import os, signal, subprocess, time
from sayso_tools.support.calling import briefly

def check():
    time.sleep(0.2)  # So that the wait for it has begun.
    subprocess.Popen(["sh", "-c", f"sleep 2.5; kill -CONT {os.getpid()}"])
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(0.2)
    return "valid"

print(briefly(check, TimeoutError))
"""


def test_a_stall_of_the_process_is_not_held_against_a_validator():
    ran = subprocess.run([sys.executable, "-c", FROZEN], capture_output=True, text=True, timeout=60)
    assert ran.stdout == "valid\n", ran.stderr
