"""Looks at processes that a test's agent started."""

import subprocess
import time


def alive(pid):
    """Allows a killed process a moment to go; a zombie is dead."""
    for _ in range(50):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        if state[:1] in ("", "Z"):
            return False
        time.sleep(0.1)
    return True
