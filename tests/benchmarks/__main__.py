"""Run benchmarks and simulations by name, or all: `python -m tests.benchmarks [NAME]...`."""

import os
import sys
from importlib import import_module
from pathlib import Path

BENCHMARKS = {
    "rivals": [
        "money",
        "deciding",
        "optimum",
        "tiers",
        "compare",
        "compare_shapes",
        "apply",
        "record",
        "dragging",
    ],
    "everywhere": ["commands", "python", "pages", "lessons", "setting_up", "growth", "visitors"],
    "simulations": [
        "honest_cost",
        "versus_today",
        "honest_pipeline",
        "verdicts",
        "audit",
        "policies",
        "unchanged",
    ],
}

if __name__ == "__main__":
    # Worker processes import these modules too.
    sys.path.insert(0, os.environ.setdefault("PYTHONPATH", str(Path(__file__).parents[1])))
    homes = {name: module for module, names in BENCHMARKS.items() for name in names}
    for name in sys.argv[1:] or homes:
        print(f"\n== {name}", flush=True)
        import_module("benchmarks.timing").fresh_home()
        getattr(import_module(f"benchmarks.{homes[name]}"), name)()
