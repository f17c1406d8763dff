"""Built-in models by their parameters, and single fits of them."""

import numpy as np

from cvdist import streams
from cvdist.learners.base import Training
from cvdist.metrics.base import Targets
from cvdist.metrics.scoring import Scoring
from cvdist.models.batch import Batch
from cvdist.models.model import Model
from cvdist.models.own.adapter import adapt
from cvdist.models.registry import built_in
from cvdist.simulation.fits import PlainFit
from cvdist.simulation.samples import Samples
from cvdist.simulation.scores import score_plainly
from cvdist.simulation.simulate import simulate
from cvdist.truths.base import Question, Replications, Rows


def _builder(name, *positional):
    def build(*values, metrics=(), **parameters):
        entries = [each if isinstance(each, dict) else {"metric": each} for each in metrics]
        return built_in(name, dict(zip(positional, values, strict=False)) | parameters, entries)

    return build


location = _builder("location", "w0", "sigma", "candidates")
ar = _builder("ar", "coefficients", "sigma", "kappa", "candidates")
henon = _builder("henon", "hidden", "decay", "noise", "risk_rows", "candidates")
linear = _builder("linear", "weights")
logistic = _builder("logistic", "weights")
normal_classes = _builder("normal_classes", "means")
friedman = _builder("friedman")
table = _builder("table", "path", "target")
population = _builder("population", "path", "target")


def as_model(model):
    """A user's object is adapted."""
    return model if isinstance(model, Model) else adapt(model)


def simulated(model, batch):
    """The outcomes and the tracebacks of the first metric."""
    return simulate(as_model(model), batch)[0]


def plainly(model, batch):
    scores, failures = score_plainly(as_model(model), batch)
    assert not failures, next(iter(failures.values()))
    return scores


def data_of(model, batch):
    """X and y by replication."""
    samples = Samples(as_model(model).source, batch)
    return samples.X, samples.y


def draw(model, n, seed=0):
    return model.source.sample(np.random.default_rng(seed), n)


def fit(model, X, y, candidate=0):
    return model.learners[candidate].fit(Training(X, y, model.source.task, np.uint64(0), given_y=y))


def loss_on(model, fitted, X, y):
    (loss,) = Scoring([model.loss], model.source.task).metrics
    return PlainFit(fitted).score(loss, Rows.all_of(X, drawn=Targets.sure(y)))


def row_losses(model, fitted, X, y):
    return model.loss.at_rows(fitted.predict(X, model.loss.needs), y)


def true_values(model, fitted, context=None, n=10, replication=0, metric=None, candidate=0):
    """A final fit's truth, and then its noise if it is sampled."""
    metric = metric or model.loss
    keys = streams.keys(0, n, range(replication, replication + 1), "risk")
    one = np.zeros(1, int)
    question = Question(Replications(n, keys, [context]), one, one + n, one, 0)
    truth = model.truth(metric, model.learners[candidate])
    return truth.risks(PlainFit(fitted), [metric], question)[:, 0, 0, 0]


def batch_of(n, replications=3, seed=0, shuffle=False):
    """Without splittings."""
    return Batch(seed, n, range(5, 5 + replications), (), shuffle)
