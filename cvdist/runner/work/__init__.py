"""Planning a run. `finding` starts it, `experiment` plans one experiment, and `todo` is the plan."""

from cvdist.runner.work.finding import Stores, find_work
from cvdist.runner.work.todo import Work

__all__ = ["Stores", "Work", "find_work"]
