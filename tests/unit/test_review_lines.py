"""The numbers and colours of a diff's lines, and the layout of a batch."""

import html
import re

from hypothesis import given
from hypothesis import strategies as st

from superloop.reports.html import graph
from superloop.reports.html.markup import marked
from superloop.reports.html.patch import File
from superloop.reports.html.review import lines_of


def changed(*lines, path="a.py"):
    return File(path, "changed", lines=lines)


def test_each_line_has_the_number_of_its_side():
    file = changed("@@ -7,2 +9,2 @@", " a", "-b", "\\ No newline at end of file", "+c", "@@ -20 +22 @@", "+d")
    assert [line.number for line in lines_of(file)] == [None, 9, 8, None, 10, None, 22]


def test_a_hunk_that_begins_inside_a_string_takes_its_colours_from_the_whole_function():
    hunk = (' """', "+return 1")
    wider = changed("@@ -1,3 +1,4 @@", " def f():", ' """Words', *hunk)
    assert 'class="k"' not in lines_of(changed("@@ -3 +3,2 @@", *hunk))[-1].html
    assert '<span class="k">return</span>' in lines_of(changed("@@ -3 +3,2 @@", *hunk), [wider])[-1].html


@given(
    st.lists(st.text("<>&'\"/*#\\`a \t\r\x1b\u202e", max_size=12), max_size=6),
    st.sampled_from(["a.py", "a.html", "a.js", "a.md"]),
)
def test_colours_never_change_the_text(texts, path):
    lines = lines_of(changed("@@ -1 +1 @@", *(f"+{text}" for text in texts), path=path))[1:]
    bare = [html.unescape(re.sub(r'</?span( class="\w")?>', "", line.html)) for line in lines]
    assert bare == [html.unescape(marked(text)) for text in texts]


def test_a_run_is_right_of_all_that_it_needs_and_a_loner_is_left_out():
    laid = graph.laid_out({"c": ["a", "b"], "a": ["gone"], "b": ["a"], "alone": []})
    assert sorted(laid.corners, key=laid.corners.get) == ["a", "b", "c"]
    assert len(laid.edges) == 3
