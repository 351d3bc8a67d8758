"""Lets every user reach the folders that are its arguments, but only in the lab's own mount namespace.

Each folder on the way that is closed to others, such as /root, is covered with an open one in memory.
"""

import os
import stat
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    folders = {folder: os.open(folder, os.O_PATH) for folder in sorted(map(Path, sys.argv[1:]))}
    for folder, descriptor in folders.items():
        for parent in reversed(folder.parents):
            if parent.exists() and not parent.stat().st_mode & stat.S_IXOTH:
                subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "open", parent], check=True)
        if not folder.exists():
            folder.mkdir(parents=True)
            bind = ["mount", "--no-canonicalize", "--bind", f"/proc/self/fd/{descriptor}", folder]
            subprocess.run(bind, pass_fds=[descriptor], check=True)
