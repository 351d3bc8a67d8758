"""A stand-in for `python` that takes away what macOS lacks. It is no Mac: the kernel is still Linux.

superloop starts Python with `-I`, and the supervisor with `-S` too, so no `sitecustomize` would be read.
Instead `sys.executable` names a script that comes back here, and so every process of the stack is changed.
psutil may still read /proc, which stands in for the system calls that it makes on a Mac.
"""

import os
import platform
import runpy
import select
import site
import sys

MISSING = {
    # A Mac has `fork`, but it is not safe there, so Celery spawns its pool.
    os: "fork waitid pidfd_open pipe2 fdatasync posix_fallocate memfd_create eventfd sched_getaffinity "
    "getxattr setxattr listxattr copy_file_range splice O_TMPFILE O_PATH",
    select: "epoll",
}


def install(folder):
    """Writes the script that stands in for `python`, and returns its path."""
    program = folder / "python-like-macos"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "{__file__}" "$0" "$@"\n')
    program.chmod(0o755)
    return program


def refuse_linux(event, args):
    if event == "ctypes.dlsym" and args[1] == "prctl":
        raise AttributeError("prctl: symbol not found")
    reads_proc = event in ("open", "os.listdir", "os.scandir") and str(args[0]).startswith("/proc")
    if reads_proc and not sys._getframe(1).f_globals["__name__"].startswith("psutil"):
        raise FileNotFoundError(2, "No such file or directory", args[0])


def hide_the_environment_of_system_programs(psutil):
    """macOS does not show the variables of its own programs, such as `sh` and `sleep`, to other processes."""
    environ = psutil.Process.environ

    def shown(process):
        folder, name = os.path.split(process.exe())
        is_apples = folder in ("/bin", "/usr/bin") and not name.startswith(("python", "redis", "valkey"))
        return {} if is_apples else environ(process)

    psutil.Process.environ = shown


def take_away():
    for module, names in MISSING.items():
        for name in names.split():
            vars(module).pop(name, None)
    site.main()
    # These choose their compiled parts by the platform's name.
    import ctypes.util  # noqa: F401
    import urllib.request  # noqa: F401
    import zoneinfo  # noqa: F401

    import psutil

    hide_the_environment_of_system_programs(psutil)
    sys.platform, platform.system = "darwin", lambda: "Darwin"
    sys.addaudithook(refuse_linux)


def main(executable, *arguments):
    take_away()
    sys.executable = executable
    while arguments[0].startswith("-") and arguments[0] not in ("-m", "-c"):
        arguments = arguments[1:]
    match arguments:
        case ("-m", module, *rest):
            sys.argv = [module, *rest]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ("-c", code, *rest):
            sys.argv = ["-c", *rest]
            exec(code, {"__name__": "__main__"})
        case (file, *rest):
            sys.argv = [file, *rest]
            runpy.run_path(file, run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
