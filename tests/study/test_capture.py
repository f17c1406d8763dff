"""A notebook's objects, written as a module, are the objects that the notebook had."""

import sys

import numpy as np
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from cvdist import InputError
from cvdist.study.capture.objects import Objects, code_for
from cvdist.study.load import load_study
from tests.support import study

# Each defines `thing`, whose call must give the same in the notebook and from the module.
NOTEBOOKS = {
    "helpers and globals": [
        "import numpy as np, math\nimport scipy.special\nfrom math import pi as PI, sqrt\nUNUSED = open",
        "SCALE = 2\n"
        "W = np.arange(3, dtype='f4') / 7\n"
        "def helper(x): return scipy.special.erf(sqrt(x)) * SCALE",
        "def thing(): return helper(PI) * W, math.inf\nSCALE = 3",
    ],
    "values from when it was defined": [
        "import numpy as np\nS = 1\nrng = np.random.default_rng()",
        "class M:\n"
        "    s = S  # é\n"
        "    beta = rng.normal(\n"
        "        size=2)\n"
        "    def f(self, é='é', t=S): return self.s, t, self.beta",
        "S = 2\ndef thing(): return M().f()",
    ],
    "members set later": [
        "class M:\n"
        "    c = [1]\n"
        "    d = 1\n"
        "    def f(self): return 1\n"
        "    @property\n"
        "    def p(self): return self.f()",
        "M.c.append(2); M.d = 5; M.e = {'b', 'a'}\nM.f = lambda self: 7",
        "thing = lambda: (M.c, M.d, sorted(M.e), M().p)",
    ],
    "a cell run again": [
        "class M:\n    a = 1",
        "class M:\n    a = 2\n    b = 3",
        "def thing(): return M.a + M.b",
    ],
    "a family": [
        "class A:\n    def f(self): return B().g() + ONE.g()\n    def g(self): return 1",
        "class B(A):\n    def g(self): return super().g() + 1\nONE = B()",
        "def thing(): return A().f()",
    ],
    "dataclasses and enums": [
        "import enum\nfrom dataclasses import dataclass, field\nfrom typing import ClassVar, NamedTuple",
        "class K(enum.Enum):\n    A = 1\nclass P(NamedTuple):\n    x: int = 4",
        "@dataclass(frozen=True)\n"
        "class C:\n"
        "    k: K\n"
        "    p: P = P(5)\n"
        "    v: ClassVar[int] = 3\n"
        "    l: list = field(default_factory=list)",
        "CONFIG = C(K.A, l=[1.5])\ndef thing(): return repr(CONFIG), C.v",
    ],
    "decorators, closures and lambdas": [
        "import functools\n"
        "def twice(f):\n"
        "    @functools.wraps(f)\n"
        "    def g(*a): return 2 * f(*a)\n"
        "    return g",
        "@twice\n"
        "def one(): return 1\n"
        "@functools.cache\n"
        "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)",
        "def make(k):\n    def add(x): return x + k\n    return add\nplus = make(4)",
        "FS = [lambda x: x + 1, lambda x: x * 5, *(lambda x, a=a: x - a for a in (1, 2)),\n"
        "    functools.partial(pow, 3)]",
        "def thing(): return one(), fib(9), plus(1), [f(2) for f in FS]",
    ],
    "tables, fits and distributions": [
        "import numpy as np, pandas as pd\nfrom scipy import stats\nfrom sklearn.linear_model import Ridge",
        "from sklearn.pipeline import make_pipeline\nfrom sklearn.preprocessing import FunctionTransformer",
        "df = pd.DataFrame({'a': np.arange(5.0), 'b': [*'vwxyz']})\n"
        "BIG = np.arange(5000)\n"
        "noise = stats.t(3, scale=2)",
        "def square(X): return X**2\n"
        "truth = make_pipeline(FunctionTransformer(square), Ridge(3)).fit(df[['a']], df.a)",
        "def thing(): return truth.predict(df[['a']]), df.b.tolist(), BIG.sum(), noise.rvs(random_state=1)",
    ],
}


@pytest.fixture
def notebook(monkeypatch, tmp_path):
    """Runs cells in a new IPython session, and returns its names."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))

    def session(*cells):
        shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
        for cell in cells:
            shell.run_cell(cell, store_history=True).raise_error()
        return shell.user_ns

    return session


@pytest.mark.parametrize("cells", NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_the_module_gives_what_the_notebook_gives(notebook, cells):
    thing = notebook(*cells)["thing"]
    code = code_for(thing)
    assert code.value() is not thing
    assert repr(code.value()()) == repr(thing())
    assert "UNUSED" not in str(code.files)
    if "default_rng()" not in cells[0]:
        assert code_for(notebook("other = 1", *cells)["thing"]).files == code.files


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            ["import numpy as np\nrng = np.random.default_rng(0)\ndef thing(): return rng.random()"],
            "same copy",
        ),
        (["class A: pass", "class B(A): pass", "class A: x = 1", "def thing(): return A, B"], "two things"),
        (["exec('def thing(): pass')"], "source of thing cannot be found"),
        (["import threading\nL = threading.Lock()\ndef thing(): return L"], "cannot be sent"),
    ],
)
def test_what_cannot_be_written_down_is_refused(notebook, cells, message):
    with pytest.raises(InputError, match=message):
        code_for(notebook(*cells)["thing"])


def test_a_table_is_known_by_its_content():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": pd.Series(["1", [2]], dtype=object)})
    twin = pd.concat([frame[["a"]], frame[["b"]]], axis=1).iloc[[0, 1]]
    others = [
        frame[::-1],
        frame.rename(columns={"a": "c"}),
        frame.assign(b=[1, [2]]),
        frame.assign(a=[1, 2.1]),
    ]
    assert len({Objects().of(each) for each in (frame, twin)}) == 1
    assert len({Objects().of(each) for each in (frame, *others)}) == 5


def test_estimators_become_a_study_files_text_only_where_that_builds_the_same():
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    fitted, odd = Ridge(2).fit([[0], [1]], [0, 1]), make_pipeline(FunctionTransformer(lambda X: -X), Ridge())
    grid = {"estimator": Ridge(), "grid": {"alpha": np.array([1, 2])}}
    loaded = load_study(study(model="linear", candidates=[fitted, grid, odd]))
    text, table, reference = loaded.experiments["e"].candidates
    assert (text, table) == ("Ridge(alpha=2)", {"estimator": "Ridge()", "grid": {"alpha": [1, 2]}})
    assert loaded.recipes["e"].parts[reference["python"]].value()[0].func(3) == -3
    with pytest.raises(InputError, match="Estimators go in candidates"):
        load_study(study(model=Ridge()))


@pytest.mark.parametrize("home", ["the notebook", "a module beside it"])
def test_a_model_recognizes_the_objects_that_it_is_given(notebook, tmp_path, monkeypatch, home):
    (tmp_path / "kinds.py").write_text(
        text := "import enum\nclass Kind(enum.Enum):\n    A = 1\ndef f(): pass"
    )
    monkeypatch.syspath_prepend(tmp_path)
    model = """
class M:
    def __init__(self, kind=None, dtype=np.float32, candidates=None):
        self.candidates, self.knows = candidates, kind is Kind.A and candidates[0] is f
    def sample(self, rng, n): pass
    def fit(self, X, y, candidate, rng): pass
    def loss(self, fitted, X, y): pass
"""
    names = notebook("import numpy as np", text if home == "the notebook" else "from kinds import *", model)
    loaded = load_study(study(model=names["M"], params={"kind": names["Kind"].A}, candidates=[names["f"]]))
    assert loaded.recipes["e"].build({}).learners[0].own.knows
    assert loaded.recipes["e"].defaults([{}])["dtype"] == {"repr": "<class 'numpy.float32'>"}


def test_an_estimator_of_the_notebook_is_a_candidate(notebook):
    cell = """
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
class Power(TransformerMixin, BaseEstimator):
    def __init__(self, k=2): self.k = k
    def fit(self, X, y=None, sample_weight=None): return self
    def transform(self, X): return X**self.k
thing = make_pipeline(Power(3), Ridge())
"""
    recipe = load_study(study(model="linear", candidates=[notebook(cell)["thing"]])).recipes["e"]
    assert recipe.build({}).learners[0].estimator[0].transform(np.array([[2]])) == 8
