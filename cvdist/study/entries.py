"""An entry of `schemes`, or `inner`: a scheme's name, or a table with its options."""

from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from cvdist.errors import unknown
from cvdist.fields import bare, hint_for
from cvdist.schemes.intervals import INTERVALS
from cvdist.schemes.ratios import parse_ratio
from cvdist.schemes.registry import SCHEMES
from cvdist.study.values import listed

_FOLDS = "The number of folds follows from the ratio: gamma = 0.1 gives 10."
_NAMES = {
    r"loo(cv)?|leaveoneout": 'Leave-one-out is a ratio of "kfold": write gamma = "loo".',
    r"\d+fold(cv)?|cv": f'Write "kfold". {_FOLDS}',
    r"repeated.*|\d+x\d+.*": 'Write { scheme = "kfold", repeats = 10 }.',
    r"stratified.*": 'Write { scheme = "kfold", stratify = true }.',
    r"group.*|leaveonegroupout|logo": 'Write { scheme = "kfold", group = true }.',
    r"timeseries.*|forward.*|walkforward|expanding|sliding": 'Write "rolling".',
    r"shuffle(split)?|montecarlo|mccv|subsampl.*": 'Write "permutation".',
    r"traintest(split)?|split": 'Write "holdout".',
    r"oob|outofbag|boot": 'Write "bootstrap".',
    r"resubstitution|training": 'Write "apparent".',
    r"nested.*": (
        'Nested selection is the experiment\'s key `inner`, as in inner = { scheme = "kfold", gamma = 0.2 }.'
    ),
    r"\w+\(.*": 'Name a splitter of scikit-learn as { splitter = "KFold(5)" }, or give options in a table.',
}
_OPTIONS = {
    r"k|n?folds?|cv|nsplits|v": _FOLDS,
    r"testsize|ratio": "The share of rows to test on is `gamma`.",
    r"stratif.*|strata": 'Write it in an entry of `schemes`: { scheme = "kfold", stratify = true }.',
    r"group(s|ed|by)?": (
        'Write it in an entry of `schemes`: { scheme = "kfold", group = true }. The model gives the groups: '
        "`table` by params.groups, and `linear` by params.group_size."
    ),
    r"n?repeats?|repetitions": 'Write it in an entry of `schemes`: { scheme = "kfold", repeats = 10 }.',
    r"n?resamples|b|n?boot(straps?)?|times": (
        'Write it in an entry of `schemes`: { scheme = "632+", resamples = 200 }.'
    ),
    r"pool(ed)?": 'Write it in an entry of `schemes`: { scheme = "kfold", pool = true }.',
    r"window|maxtrainsize": 'Write it in an entry of `schemes`: { scheme = "rolling", window = 50 }.',
    r"intervals?|ci": 'Write it in an entry of `schemes`: { scheme = "kfold", interval = "rows" }.',
    r"splitter": 'Write it as an entry of `schemes`: { splitter = "KFold(5)" }.',
    r"loss|scoring|metric": 'The loss is a parameter of the model: params = { loss = "1-auc" }.',
}
_OF_EXPERIMENT = ("gap", "shuffle", "permutations", "level")


class Entry(NamedTuple):
    label: str
    options: dict[str, Any]  # with "scheme": all that decides its values
    gamma: list[str]  # "0" alone, for a scheme without a ratio


def misplaced(key: str) -> str | None:
    """What to say of a key that belongs to a scheme, or to another tool."""
    return (hint := hint_for(key, _OPTIONS)) and f"{key!r} is not a key here. {hint}"


def ratio(value: Any) -> str:
    word = bare(value).replace("leaveoneout", "loo")
    return word if word in ("all", "loo") else str(parse_ratio(value))


def checked(given: Any) -> str | dict[str, Any]:
    """The entry in one spelling: a bare name where that says it all."""
    table = dict(given) if isinstance(given, dict) else {"scheme": given}
    if "scheme" not in table and "splitter" not in table:
        raise ValueError(f'{given} names no scheme. Write {{ scheme = "kfold", … }}.')
    name = _name(table.pop("scheme", "splitter"))
    if name == "splitter" and "splitter" not in table:
        raise ValueError('say which, as in { splitter = "KFold(5)" }.')
    options = SCHEMES[name].options
    for key in table.keys() - {*options, "interval", "gamma", "label"}:
        raise ValueError(_no_option(name, key))
    entry = {key: _option(key, kind, table[key]) for key, kind in options.items() if key in table}
    entry = {key: value for key, value in entry.items() if value is not False}
    if "interval" in table:
        entry["interval"] = _interval(name, table["interval"], entry)
    if "gamma" in table:
        if not SCHEMES[name].has_ratio:
            raise ValueError(f"{name} takes no ratio. Remove its gamma.")
        entry["gamma"] = list(dict.fromkeys(map(ratio, listed(table["gamma"]))))
    if "label" in table:
        if not isinstance(table["label"], str) or not table["label"].strip():
            raise ValueError(f"the label {table['label']!r} is not a name. Give some text, in quotes.")
        entry["label"] = table["label"]
    return {"scheme": name} | entry if entry else name


def entry_of(given: str | dict[str, Any], gamma: list[str]) -> Entry:
    options: dict[str, Any] = dict(given) if isinstance(given, dict) else {"scheme": given}
    label, gamma = options.pop("label", None), options.pop("gamma", gamma)
    return Entry(label or _label(options), options, gamma if SCHEMES[options["scheme"]].has_ratio else ["0"])


def _label(options: dict[str, Any]) -> str:
    rest = dict(options)
    name = rest.pop("scheme")
    name = rest.pop("splitter", name)
    words = [key if value is True else f"{key}={value}" for key, value in rest.items()]
    return f"{name}({', '.join(words)})" if words else name


def _name(given: Any) -> str:
    name = bare(given).removeprefix("0").removeprefix(".").replace("plus", "+")
    if name not in SCHEMES:
        hint = hint_for(given, _NAMES)
        raise ValueError(f"{given!r} is not a scheme. {hint}" if hint else unknown("scheme", given, SCHEMES))
    return name


def _no_option(name: str, key: str) -> str:
    if takers := [other for other, scheme in SCHEMES.items() if key in scheme.options]:
        remedy = " For more splits, use permutation." * ((name, key) == ("holdout", "repeats"))
        return f"{key} has no meaning for {name}. It is an option of {', '.join(takers)}.{remedy}"
    if key in _OF_EXPERIMENT:
        return f"{key} is a key of the experiment. Move it out of the scheme's table."
    return misplaced(key) or unknown("option", key, [*SCHEMES[name].options, "interval", "gamma", "label"])


def _option(key: str, kind: Any, value: Any) -> Any:
    try:
        checked = TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        problem = (
            first["ctx"]["error"] if first["type"] == "value_error" else f"{first['msg']}; found {value!r}."
        )
        raise ValueError(f"{key}: {problem}") from None
    return checked.strip() if isinstance(checked, str) else checked


def _interval(name: str, given: Any, options: dict[str, Any]) -> str:
    interval, possible = bare(given), SCHEMES[name].intervals
    if interval not in INTERVALS:
        raise ValueError(unknown("interval", given, INTERVALS))
    if interval not in possible:
        needs = {"rows": "test sets from a ratio", "bates": "kfold"}.get(interval, "several test sets")
        raise ValueError(
            f'interval = "{interval}" needs {needs}, which {name} does not give. '
            + (f"Use {' or '.join(possible)}." if possible else "Remove it.")
        )
    if interval == "bates" and "repeats" not in options:
        raise ValueError('interval = "bates" averages over random orders. Add repeats, such as 50.')
    return interval
