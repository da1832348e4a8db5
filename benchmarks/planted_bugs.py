"""Realistic server bugs, planted in the stand-in from outside the package.

python benchmarks/planted_bugs.py list    each bug, and the checks that fit it
"""

import argparse
import sys

from planted.bugs import SETS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["list"])
    parser.parse_args()
    for bugs in SETS.values():
        for bug in bugs:
            print(f"{bug.subject}: {bug.name} ({', '.join(bug.checks)}): {bug.sentence}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
