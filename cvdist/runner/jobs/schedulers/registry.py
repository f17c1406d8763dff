"""The schedulers that a profile can name."""

from cvdist.runner.jobs.schedulers.base import Scheduler
from cvdist.runner.jobs.schedulers.lsf import LSF
from cvdist.runner.jobs.schedulers.pbs import PBS
from cvdist.runner.jobs.schedulers.sge import GridEngine
from cvdist.runner.jobs.schedulers.slurm import Slurm

SCHEDULERS: dict[str, Scheduler] = {"slurm": Slurm(), "pbs": PBS(), "sge": GridEngine(), "lsf": LSF()}
