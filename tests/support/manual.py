"""Reading the manual, so that tests can run what it shows."""

import re

from support.cli import ROOT


def page(path):
    return (ROOT / path).read_text(encoding="utf-8")


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", page(path), re.DOTALL)
