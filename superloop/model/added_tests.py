"""Tells whether a change to test files has only added tests that cannot have helped the old ones."""

import ast
import re
import sys
from collections.abc import Collection, Iterator, Sequence

from superloop.model.checks import CheckResult
from superloop.model.comparison import Change
from superloop.model.judging import Starts

HOOK = re.compile(r"(?i)\*|setup.*|teardown.*|pytest.+|load_tests|__.*")
"""A runner acts on a name like this, wherever it comes from."""
REFLECTION = {"setattr", "delattr", "exec", "eval", "globals", "vars", "open", "__import__"}


def only_adds_tests(
    before: str, after: str, changed_modules: Collection[str], taken: Collection[str] = ()
) -> bool:
    """Returns True if a Python file has gained only tests and their imports, of which loading runs nothing.

    `changed_modules` are the names of the files that the work has changed. No new test has a `taken` name.
    """
    try:
        old, new = ast.parse(before), ast.parse(after)
    except (SyntaxError, ValueError, RecursionError):
        return False
    old_imports, new_imports = [*_imports(old)], [*_imports(new)]
    used = {*re.findall(r"\w+", before)}
    sources = {"pytest", *sys.stdlib_module_names, *(module for module, _, _ in old_imports)}
    for module, name, bound in {*new_imports} - {*old_imports}:
        is_module = name in changed_modules or (module in changed_modules and module not in used)
        if module not in sources or is_module or bound in used or HOOK.fullmatch(bound):
            return False
    kept = [each for each in new_imports if each in old_imports]
    if sorted(kept) != sorted(old_imports) or any(name == "*" for _, name, _ in kept):
        return False
    return _grows_by_tests(old.body, new.body, {*used, *taken})


def mended_before_added(results: Sequence[CheckResult], starts: Starts) -> bool:
    """Returns True if every test is named, none is lost, and each mended one ran before any that is new."""
    has_met_new = False
    for now in results:
        start, tests = starts.get(now.command), now.tests
        if not (start and start.suite and tests and now.suite) or tests.counts_only or now.lost:
            return False
        mended = {*tests.named(Change.MENDED)}
        if not (mended or start.passed):
            return False
        for name in now.suite.named:
            has_met_new = has_met_new or name not in start.suite.named
            if has_met_new and name in mended:
                return False
    return True


def names_in(starts: Starts) -> set[str]:
    """Returns the words of the tests' ids. A new function of such a name may replace an inherited test."""
    ids = (name for start in starts.values() if start.suite for name in start.suite.named)
    return {word for name in ids for word in re.findall(r"\w+", name)}


def _imports(module: ast.Module) -> Iterator[tuple[str, str, str]]:
    """Yields the module, the name taken from it, if any, and the name that is bound."""
    for node in module.body:
        if isinstance(node, ast.Import):
            yield from ((each.name, "", each.asname or each.name.partition(".")[0]) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            yield from ((source, each.name, each.asname or each.name) for each in node.names)


def _grows_by_tests(old: list[ast.stmt], new: list[ast.stmt], used: set[str]) -> bool:
    left = [node for node in old if not isinstance(node, ast.Import | ast.ImportFrom)]
    old_imports = [ast.dump(node) for node in old if node not in left]
    for node in new:
        if isinstance(node, ast.Import | ast.ImportFrom):
            # An old import may not move past other statements, and a new one stands before them all.
            if len(left) < len(old) - len(old_imports) and ast.dump(node) not in old_imports:
                return False
        elif left and _is_same(left[0], node, used):
            del left[0]
        elif not _is_new_test(node, used):
            return False
    return not left


def _is_same(old: ast.stmt, new: ast.stmt, used: set[str]) -> bool:
    if not (isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef)):
        return ast.dump(old) == ast.dump(new)
    heads = [
        [each.name, *map(ast.dump, [*each.bases, *each.keywords, *each.decorator_list])]
        for each in (old, new)
    ]
    methods = [node for node in new.body if not _is_new_test(node, used)]
    return heads[0] == heads[1] and [*map(ast.dump, old.body)] == [*map(ast.dump, methods)]


def _is_new_test(node: ast.stmt, used: set[str]) -> bool:
    if not isinstance(node, ast.FunctionDef) or not node.name.startswith("test") or node.name in used:
        return False
    evaluated = [node.args, *filter(None, [node.returns])]
    for mark in node.decorator_list:
        name = mark
        if isinstance(mark, ast.Call):
            name = mark.func
            evaluated += [*mark.args, *mark.keywords]
        if not re.fullmatch(r"pytest\.mark\.\w+", ast.unparse(name)):
            return False
    acts = ast.Call | ast.NamedExpr | ast.comprehension
    return not (
        any(isinstance(each, acts) for part in evaluated for each in ast.walk(part)) or _sets_state(node)
    )


def _sets_state(test: ast.FunctionDef) -> bool:
    """Returns True if a test visibly changes something that is not its own, which a later test could find."""
    nodes = [*ast.walk(test)]
    own = {each.arg for each in nodes if isinstance(each, ast.arg)}
    own |= {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    raising = [
        each.body[-1]
        for each in nodes
        if isinstance(each, ast.With) and "raises" in ast.unparse(each.items[0]).lower()
    ]
    for each in nodes:
        match each:
            case ast.Global() | ast.Import() | ast.ImportFrom():
                return True
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                return True
            case ast.Name(id=name) if name in REFLECTION:
                return True
            case ast.Expr(value=ast.Call() as call) if each not in raising:
                if re.split(r"\W", ast.unparse(call))[0] not in own:
                    return True
    return False
