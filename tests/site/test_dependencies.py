"""Every imported package is declared, and every declared one is used."""

import ast
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Loaded by name, or by another library.
USED_WITHOUT_IMPORT = re.compile("django-csp|fontpkg-.*|noto-cjk-.*|numba|psycopg|tzdata")


def names(requirements):
    found = (re.match(r"[\w.-]+", line) for line in requirements)
    return {re.sub(r"[_.]", "-", match[0]).lower() for match in found if match}


def imported(*folders):
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module:
                modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, "aedweb", "detection"}
    packages = packages_distributions()
    return names(packages.get(module, [module])[0] for module in modules)


def test_the_requirements_are_what_the_product_imports():
    declared = names((ROOT / "requirements.txt").read_text().splitlines())
    used = imported("aedweb", "detection")
    assert used - declared == set()
    assert [x for x in declared - used if not USED_WITHOUT_IMPORT.fullmatch(x)] == []
