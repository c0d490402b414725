"""Maths as other renderers know it: between dollars, and in no other form."""

from __future__ import annotations

import re

from ..text import MARKDOWN_CODE

# What is maths must agree with js/ui/markdown/math.ts.
_SPAN = re.compile(
    rf"""{MARKDOWN_CODE.pattern} | ~~~.*?(?:~~~|\Z)
      | \$\$.{{1,2000}}?\$\$ | \$(?![\s$])(?:\\.|[^$\\`]){{1,2000}}(?<!\s)\$(?!\d)
      | \\\((?P<inline>.{{1,2000}}?)\\\) | \\\[(?P<display>.{{1,2000}}?)\\\]
      | (?P<price>\\?\$) | \\.""",
    re.DOTALL | re.VERBOSE,
)
# In Jupyter a backslash is not enough, since MathJax reads the page after Markdown has taken it.
_PRICE_SIGN = r"<span>\$</span>"


def with_dollar_maths(markdown: str) -> str:
    """Jupyter would show `\\(x\\)` as "(x)", and the words between two prices as a formula."""
    could_pair = markdown.count("$") > 1 or "\\(" in markdown

    def rewrite(span: re.Match[str]) -> str:
        if span["inline"]:
            return f"${span['inline'].strip()}$"
        if span["display"]:
            return f"$${span['display']}$$"
        return _PRICE_SIGN if span["price"] and could_pair else span[0]

    return _SPAN.sub(rewrite, markdown)
