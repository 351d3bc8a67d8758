"""Tells whether a change to test files has only added tests that cannot have helped the old ones."""

import ast
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence

from superloop.model.checks import CheckResult
from superloop.model.comparison import Change
from superloop.model.judging import Starts

HOOK = re.compile(r"(?i)\*|setup.*|teardown.*|pytest.+|load_tests|__.*")
"""A runner acts on a name like this, wherever it comes from."""
LIBRARIES = {"pytest", *sys.stdlib_module_names} - {"__future__", "__main__"}
LITERAL = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp, ast.USub, ast.Load, ast.keyword)
REFLECTION = {"setattr", "delattr", "exec", "eval", "globals", "vars", "open", "__import__"}


def only_adds_tests(
    before: str, after: str, own_modules: Collection[str], taken: Collection[str] = ()
) -> bool:
    """Returns True if a Python file has gained only tests and imports, of which loading runs nothing.

    `own_modules` are the names of the project's files and folders. No new test has a `taken` name.
    """
    try:  # only bytes are read in the encoding that a comment declares, as Python will read them
        old, new = ast.parse(os.fsencode(before)), ast.parse(os.fsencode(after))
    except (SyntaxError, ValueError, RecursionError):
        return False
    used, left = {*re.findall(r"\w+", before)}, [*_statements(old)]
    if any(isinstance(node, ast.ImportFrom) and node.names[0].name == "*" for node in left):
        return False
    for node in _statements(new):
        if left and _is_same(left[0], node, {*used, *taken}):
            del left[0]
        elif not (_is_new_test(node, {*used, *taken}) or _is_harmless_import(node, used, own_modules)):
            return False
    return not left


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


def _statements(module: ast.Module) -> Iterator[ast.stmt]:
    """Yields the statements, with an import of several names as one for each."""
    for node in module.body:
        if isinstance(node, ast.Import):
            yield from (ast.Import([name]) for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (ast.ImportFrom(node.module, [name], node.level) for name in node.names)
        else:
            yield node


def _is_harmless_import(node: ast.stmt, used: set[str], own_modules: Collection[str]) -> bool:
    """Nothing of the project's is harmless: it may load the code earlier, or be a fixture of every test."""
    match node:
        case ast.Import(names=[alias]):
            source = alias.name.partition(".")[0]
            bound = alias.asname or source
        case ast.ImportFrom(module=str(module), names=[alias], level=0):
            source, bound = module.partition(".")[0], alias.asname or alias.name
        case _:
            return False
    return source in LIBRARIES and source not in own_modules and not (bound in used or HOOK.fullmatch(bound))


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
    arguments = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    hints = filter(None, [node.returns, *(each.annotation for each in arguments)])
    has_defaults = any([*node.args.defaults, *node.args.kw_defaults])
    return (
        all(isinstance(hint, ast.Name | ast.Constant) for hint in hints)
        and all(map(_is_plain_mark, node.decorator_list))
        and not (has_defaults or _sets_state(node))
    )


def _is_plain_mark(mark: ast.expr) -> bool:
    """Only literals will do, because pytest calls or iterates a mark's arguments as it collects the tests."""
    if not isinstance(mark, ast.Call):
        return bool(re.fullmatch(r"pytest\.mark\.\w+", ast.unparse(mark)))
    parts = (each for argument in (*mark.args, *mark.keywords) for each in ast.walk(argument))
    is_literal = all(isinstance(each, LITERAL) for each in parts)
    return is_literal and ast.unparse(mark.func) == "pytest.mark.parametrize"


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
