"""The schedulers that a profile can name."""

from cvdist.runner.batch.schedulers.base import Scheduler
from cvdist.runner.batch.schedulers.lsf import LSF
from cvdist.runner.batch.schedulers.pbs import PBS
from cvdist.runner.batch.schedulers.sge import GridEngine
from cvdist.runner.batch.schedulers.slurm import Slurm

SCHEDULERS: dict[str, Scheduler] = {"slurm": Slurm(), "pbs": PBS(), "sge": GridEngine(), "lsf": LSF()}
