"""Bugs written after the checks were mended against the first set, on any subject.

To add one, call `BUGS.add(name, checks, sentence, *edits)` here, as the other modules do. `planted.bug` has
the kinds of edit. Then run `planted_bugs.py show --set fresh`, and add a step to a tour if it does not show.
"""

from planted.bug import Subject

BUGS = Subject("fresh")
