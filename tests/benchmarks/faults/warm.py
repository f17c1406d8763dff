"""Importing this loads what a run would: its modules, and the kernels of the trials' models."""

import gc

import distributed.deploy.local  # noqa: F401

import cvdist.runner.run
from cvdist.cli import build_app
from tests.benchmarks.faults.trials import LOCATION

build_app()
cvdist.plan({"experiments": {"e": LOCATION | {"n": 8, "replications": 10}}})
gc.freeze()
