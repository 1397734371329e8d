"""Our time and peak memory beside the peers', as Markdown tables. It needs Linux.

python -m tests.benchmarks.speed [GROUP ...] [--only WORD,WORD] [--cap SECONDS]

The peers are in the `benchmark` and `test` extras; bnlearn needs Rscript on the PATH (conda-forge: r-bnlearn).
"""

import argparse
import sys
import time
import warnings

from tests.benchmarks.speed import classifiers, commands, files, measuring, scaling, views

GROUPS = {
    "single": classifiers.single,
    "compound": classifiers.compound,
    "special": classifiers.special,
    "views": views.views,
    "readers": files.readers,
    "saving": files.saving,
    "commands": commands.commands,
    "scaling": scaling.scaling,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    parser.add_argument("--only", default="", help="keep the cases whose row and column have all these words")
    parser.add_argument("--cap", type=float, default=measuring.Settings.cap, help="seconds until a case is stopped")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {', '.join(sorted(unknown))}")
    measuring.Settings.cap, measuring.Settings.only = options.cap, options.only.split(",")
    warnings.simplefilter("ignore")
    classifiers.warm_up()
    for name in options.groups:
        start = time.perf_counter()
        GROUPS[name]()
        print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
