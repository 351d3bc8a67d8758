"""What each released format stored: Redis's keys, a home and a repository. An archive is never made again.

`record.py` made the first two, and `record_3.py` the third, which has only what was new in it.
"""

import io
import json
import sys
import tarfile
from pathlib import Path

from tests.harness.family import ACCEPT, WHICH_PART, part
from tests.harness.script import say

HERE = Path(__file__).parent
WORKFLOWS = ("task", "review", "spec", "diagnose")
STATES = ("finished", "blocked", "working")
ROOT = b"@ROOT@"
READ = {
    "hash": ("HGETALL",),
    "list": ("LRANGE", 0, -1),
    "set": ("SMEMBERS",),
    "stream": ("XRANGE", "-", "+"),
    "string": ("GET",),
    "zset": ("ZRANGE", 0, -1, "WITHSCORES"),
}


def write_agent(root):
    """The demos' agents. `agent WORKFLOW STATE` goes astray at the step that the file of that name holds."""
    (root / "agent").write_text(f"""#!/bin/sh
echo "$SUPERLOOP_RUN $SUPERLOOP_STEP" >> {root}/calls
if [ "$SUPERLOOP_STEP" = "$(cat {root}/$1-$2 2>/dev/null)" ]; then
    [ $2 = blocked ] && exit 1
    superloop state checkpoint --summary Half-way; touch {root}/$1-hangs; sleep 600
fi
[ "$SUPERLOOP_STEP" = resolve ] && sed -i '/^[<|=>]/d' note && exit
[ $1 = update ] && echo mine > note && exit
[ $1 = task ] && set -- review
exec {sys.executable} -I -m superloop.demo.$1
""")
    (root / "agent").chmod(0o755)


def write_agent_3(root):
    """It plans a part `b` and then `a`, which hangs while the file `hang` is there."""
    (root / "agent").write_text(f"""#!/bin/sh
echo "$SUPERLOOP_RUN $SUPERLOOP_STEP" >> {root}/calls
prompt=/dev/stdin
case $SUPERLOOP_STEP in
plan*) {say({"parts": [part("b"), part("a", "b")]})};;
compare*) {say({"why": "", "best": 1})};;
review) {ACCEPT};;
*) {WHICH_PART} touch $part; [ $part = a ] && [ -e {root}/hang ] && touch {root}/hangs-$$ && sleep 600; true;;
esac
""")
    (root / "agent").chmod(0o755)


def keys_of(redis):
    kinds = {key: redis.command("TYPE", key) for key in sorted(redis.command("KEYS", "superloop:*"))}
    return {key: (kind, redis.command(READ[kind][0], key, *READ[kind][1:])) for key, kind in kinds.items()}


def pack(archive, root, keys):
    """With a placeholder for the folder that it all lay in."""
    (root / "keys.json").write_text(json.dumps(keys, default=sorted))
    wanted = [
        root / "keys.json",
        root / "home/node",
        *root.glob("shop/**/*"),
        *root.glob("home/[rw][uo]*/**/*"),
    ]
    with tarfile.open(archive, "w:xz") as tar:
        for file in sorted(wanted):
            info = tar.gettarinfo(file, str(file.relative_to(root)))
            info.uid, info.gid, info.uname, info.gname = 0, 0, "", ""
            if file.is_symlink():
                info.linkname = info.linkname.replace(str(root), ROOT.decode())
                tar.addfile(info)
            elif file.is_dir():
                tar.addfile(info)
            elif file.suffix not in (".sample", ".pyc") and file.name != "superloop":
                data = file.read_bytes().replace(bytes(root), ROOT)
                info.type, info.linkname, info.size = tarfile.REGTYPE, "", len(data)
                tar.addfile(info, io.BytesIO(data))


def unpack(archive, root):
    """Returns the commands that put its keys into Redis."""
    with tarfile.open(archive) as tar:
        for info in tar:
            (root / info.name).parent.mkdir(parents=True, exist_ok=True)
            if info.isdir():
                (root / info.name).mkdir(exist_ok=True)
            elif info.issym():
                (root / info.name).symlink_to(info.linkname.replace(ROOT.decode(), str(root)))
            else:
                (root / info.name).write_bytes(tar.extractfile(info).read().replace(ROOT, bytes(root)))
                (root / info.name).chmod(info.mode)
    keys = json.loads((root / "keys.json").read_text())
    return [command for key, (kind, value) in keys.items() for command in _writes(key, kind, value)]


def _writes(key, kind, value):
    match kind:
        case "hash":
            return [("HSET", key, *pair) for pair in value.items()]
        case "stream":
            return [
                ("XADD", key, at, *(word for pair in fields.items() for word in pair)) for at, fields in value
            ]
        case "zset":
            return [
                ("ZADD", key, score, member) for member, score in zip(value[::2], value[1::2], strict=True)
            ]
        case "string":
            return [("SET", key, value)]
    return [({"list": "RPUSH", "set": "SADD"}[kind], key, *value)]
