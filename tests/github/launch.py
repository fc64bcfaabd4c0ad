"""The ways to start the action: as a process here, or inside the built image."""

import json
import os
import subprocess
import sys

IMAGE, WHEELS = os.environ.get("ACTION_IMAGE"), os.environ.get("WHEELHOUSE")
ENTRY_POINT = [sys.executable, "-P", "-m", "entrypoint"]


def on_host(workspace, temp, variables):
    return subprocess.run(
        ENTRY_POINT, cwd=workspace, env=os.environ | variables, capture_output=True, text=True, timeout=300
    )


def in_image(workspace, temp, variables):
    """With the runner's mounts, as root, over a workspace that belongs to someone else."""
    mounts = {str(workspace): "/github/workspace", str(temp): "/github/file_commands"}
    for outside, inside in mounts.items():
        variables = {name: value.replace(outside, inside) for name, value in variables.items()}
    subprocess.run(["chown", "-R", "1001:1001", workspace], check=True)
    config = json.loads(_buildah("inspect", "--type", "image", IMAGE))["OCIv1"]["config"]
    container = _buildah("from", "--pull-never", IMAGE)
    try:
        command = ["buildah", "run", "--runtime", "runc", "--network=host", "--workingdir", "/github/workspace"]
        command += [f"--volume={outside}:{inside}" for outside, inside in mounts.items()]
        command += [f"--volume={WHEELS}:{WHEELS}:ro"] if WHEELS else []
        command += [f"--env={name}={value}" for name, value in variables.items()]
        return subprocess.run(
            [*command, container, "--", *config["Entrypoint"]], capture_output=True, text=True, timeout=300
        )
    finally:
        _buildah("rm", container)


def _buildah(*arguments):
    return subprocess.run(["buildah", *arguments], capture_output=True, text=True, check=True).stdout.strip()
