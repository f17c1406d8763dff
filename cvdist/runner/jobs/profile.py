"""The keys of a cluster profile."""

import math
import os
import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from cvdist.errors import InputError
from cvdist.fields import one_of, whole_number
from cvdist.paths import resolved
from cvdist.runner.jobs.schedulers.base import Arrays, Resources, Scheduler
from cvdist.runner.jobs.schedulers.registry import SCHEDULERS
from cvdist.study.files import read_toml, validate
from cvdist.study.schema import Keys

ProfileLike = str | os.PathLike[str] | Mapping[str, object]

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def _memory(value: object) -> int:
    """Read a size as bytes."""
    from dask.utils import parse_bytes

    text = str(value).strip()
    if text.lower() == "none":  # sites that allot whole nodes reject a request for memory
        return 0
    if re.fullmatch(r"\d+(\.\d+)? ?[kmgt](i?b)?", text, re.I) and parse_bytes(text) >= 1e8:
        return parse_bytes(text)
    raise ValueError(
        f'{value!r} is not a size of 100MB or more. Give a job\'s memory with a unit, as in "2GB", '
        'or "none" to ask for none.'
    )


def _walltime(value: object) -> int:
    """Read a time as seconds. A bare "30" or "1:30" is refused: schedulers disagree on what they mean."""
    text = str(value).strip().lower()
    clock = re.fullmatch(r"(?:(\d{1,3})-)?(\d{1,4}):([0-5]\d):([0-5]\d)", text)
    with_unit = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd]|(?:sec|second|min|minute|hr|hour|day)s?)", text)
    seconds = 0.0
    if clock:
        parts = zip(clock.groups(), _SECONDS.values(), strict=True)
        seconds = sum(int(count or 0) * unit for count, unit in parts)
    elif with_unit:
        seconds = float(with_unit[1]) * _SECONDS[with_unit[2][0]]
    if seconds < 10:
        raise ValueError(f'{text!r} is not a time of 10 seconds or more. Give HH:MM:SS, as in "00:30:00".')
    return round(seconds)


def _name(value: object) -> str | None:
    name = str(value).strip()
    if type(value) not in (str, int) or re.search(r"[\s\"'\\#\0]", name):
        raise ValueError(f"{value!r} is not a name. Give one word, in quotes.")
    return name or None


def _lines(value: object) -> list[str]:
    parts = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError(f"{value!r} is not text or a list of texts. Put each line in quotes.")
    return [line for part in parts for line in str(part).splitlines() if line.strip()]


def _directives(value: object) -> list[str]:
    lines = [re.sub(r"^#(SBATCH|PBS|BSUB|\$)\s*", "", line.strip()) for line in _lines(value)]
    for line in lines:
        if not line.startswith("-"):
            raise ValueError(f'{line!r} is not an option of the scheduler. Write it as in "--qos=long".')
        if re.match(r"--(job-name|array|chdir|output|error)\b|-J", line):
            raise ValueError(f"cvdist sets {line!r} itself, to keep track of its jobs. Remove it.")
    return lines


Name = Annotated[str | None, BeforeValidator(_name)]


class Profile(Keys):
    """A profile has the keys scheduler, jobs, cores, memory and walltime."""

    scheduler: Annotated[str, one_of("scheduler", SCHEDULERS)]
    jobs: Annotated[int, whole_number(1, 10_000)]
    cores: Annotated[int, whole_number(1, 1024)] = 1
    memory: Annotated[int, BeforeValidator(_memory)]  # bytes a job
    walltime: Annotated[int, BeforeValidator(_walltime)]  # seconds
    queue: Name = None
    account: Name = None
    interface: Name = None
    prologue: Annotated[tuple[str, ...], BeforeValidator(_lines)] = ()
    directives: Annotated[tuple[str, ...], BeforeValidator(_directives)] = ()
    continuations: Annotated[int, whole_number(0, 1000)] = 20

    @model_validator(mode="after")
    def _can_be_asked_for(self) -> Self:
        self.kind.options(self.request)
        return self

    @property
    def kind(self) -> Scheduler:
        return SCHEDULERS[self.scheduler]

    def require_arrays(self) -> Arrays:
        """Say how the scheduler makes array jobs. Raises InputError if cvdist cannot use them there."""
        if self.kind.arrays is None:
            able = " or ".join(each.title for each in SCHEDULERS.values() if each.arrays)
            raise InputError(f"`submit` needs {able}. With {self.scheduler}, use `cvdist run --cluster`.")
        return self.kind.arrays

    @property
    def request(self) -> Resources:
        return Resources(self.cores, self.memory, self.walltime, self.account, self.directives)

    @property
    def working_seconds(self) -> float:
        """The walltime, less a margin in which to stop."""
        return self.walltime - min(max(0.05 * self.walltime, 5), 120)

    def jobs_for(self, blocks: int) -> int:
        """Count the jobs that so many blocks can keep busy."""
        return min(self.jobs, math.ceil(blocks / self.cores))


def load_profile(profile: ProfileLike) -> Profile:
    if isinstance(profile, Mapping):
        return validate(Profile, dict(profile), "cluster profile")
    path = resolved(profile)
    return validate(Profile, read_toml(path), path)
