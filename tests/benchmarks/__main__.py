"""python -m tests.benchmarks [SECTION…], where a section may also be a whole file's name. By default, all."""

import sys

from tests.benchmarks import learners, metrics, peers, prediction, scaling, speed
from tests.benchmarks.harness import print_machine

FILES = {
    "learners": learners,
    "prediction": prediction,
    "comparisons": peers,
    "scores": metrics,
    "speed": speed,
    "scaling": scaling,
}
known = [*FILES, *(section for file in FILES.values() for section in file.SECTIONS)]
asked = set(sys.argv[1:] or FILES)
for name in sorted(asked - set(known)):
    sys.exit(f"unknown section {name!r}. Choose from: {', '.join(known)}")
print_machine()
for name, file in FILES.items():
    if sections := [each for each in file.SECTIONS if asked & {name, each}]:
        file.main(sections)
