import argparse
import sys

from harness.base.questions import printing_questions, repeated_flags
from harness.standin.options import add_arguments

parser = argparse.ArgumentParser(
    prog="python -m harness.standin", description="Serve a stand-in for the rooms platform."
)
add_arguments(parser)
arguments = parser.parse_args()

from harness.standin.main import serve  # noqa: E402  (after parsing, so that --help is quick)

with printing_questions(repeated_flags(arguments)):
    sys.exit(serve(arguments))
