"""The same round against a copy of superloop that checks no token. It exits 0 if the checker objects.

python -m bench.chaos.unfenced --seed 1 --faults 100
"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
CHECK = "return redis.call('HGET', run_key(id), 'token') == token end"


def installed_copy(folder):
    """Returns the package's folder in a new venv, which borrows our dependencies."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copytree(ROOT / "superloop", packages / "superloop")
    return packages / "superloop"


def main():
    with tempfile.TemporaryDirectory(prefix="unfenced-") as folder:
        lua = installed_copy(folder) / "store/lua/common.lua"
        before, after = lua.read_text().split(CHECK)
        lua.write_text(f"{before}return true end{after}")
        command = [f"{folder}/bin/python", "-m", "bench.chaos", *sys.argv[1:]]
        report = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout
    print(report, end="")
    if "VIOLATION" not in report:
        sys.exit("The checker noticed nothing, although no token was checked.")


if __name__ == "__main__":
    main()
