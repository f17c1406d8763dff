"""An entry of `schemes`, or `inner`: a scheme's name, or a table with its options."""

from typing import Annotated, Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import JsonSchemaValue

from cvdist.errors import unknown
from cvdist.fields import bare, hint_for, suggested, whole_number
from cvdist.models.reports import RULES
from cvdist.schemes.intervals import INTERVALS
from cvdist.schemes.ratios import parse_ratio
from cvdist.schemes.registry import SCHEMES
from cvdist.schemes.significance import TESTS
from cvdist.study.files import problem_in
from cvdist.study.values import distinct, listed, one_or_more

# Names for K-fold with some of its keys filled in.
_SHORTHANDS: dict[str, dict[str, object]] = {"loo": {"gamma": "loo"}, "5x2": {"gamma": "1/2", "repeats": 5}}
_SPELLINGS = {"loocv": "loo", "leaveoneout": "loo", "5x2cv": "5x2"}
_NAMES = {
    r"\d+fold(cv)?|cv": 'Write { scheme = "kfold", folds = 10 }.',
    r"repeated.*|\d+x\d+.*": 'Write { scheme = "kfold", folds = 10, repeats = 10 }.',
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
    r"k|n?folds?|cv|nsplits|v": "The number of folds is `folds`, of an experiment or a scheme: folds = 10.",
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
    r"tests?": 'Write it in an entry of `schemes`: { scheme = "kfold", test = "corrected" }.',
    r"splitter": 'Write it as an entry of `schemes`: { splitter = "KFold(5)" }.',
    r"loss": 'The loss, which selects, is a parameter of the model: params = { loss = "1-auc" }.',
    r"scor(ing|ers?|es?)|metric": 'List what to report as the experiment\'s metrics = ["auc", "brier"].',
    r"records?": 'It is a parameter of the model: params = { record = "nonzero_weights" }.',
}
_NEEDS = {  # of an interval or a test
    "rows": "test sets from a ratio",
    "bates": "kfold",
    "5x2": "five repeats of 2-fold",
    "5x2-f": "five repeats of 2-fold",
    "mcnemar": "a single test set",
    "conservative": "the random splits of permutation",
}
_OF_EXPERIMENT = ("gap", "shuffle", "permutations", "level", "compare", "select")
_OF_EVERY_SCHEME = ("interval", "test", "gamma", "folds", "label")

# For editors. A scheme may instead describe its option with pydantic's Field.
_MEANINGS = {
    "scheme": "The scheme's name.",
    "gamma": "The ratios for this scheme, in place of the experiment's.",
    "folds": "The numbers of folds of K-fold. K folds are gamma = 1/K.",
    "label": "Its coordinate in the results. By default, its name with its options.",
    "interval": "Give each replication a confidence interval of this kind.",
    "test": "Test in each replication whether the two compared candidates differ.",
    "select": "In `inner` only: the rule that selects, in place of the experiment's.",
    "stratify": "Keep each class's share in the test sets. A numeric target is stratified by quartile.",
    "group": "Split whole groups, which the model gives.",
    "repeats": "Run K-fold on this many random orders of the rows.",
    "pool": "Score each repeat's predictions together, and not split by split.",
    "window": "The most rows in a training set.",
    "resamples": "How many bootstrap resamples.",
    "split_copies": "Let a resampled row's copies fall on both sides of inner splits, as naive code does.",
    "splitter": 'One of scikit-learn\'s, such as "KFold(5)", or "file.py:Name".',
}
RATIO_SHAPE = {
    "anyOf": [{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, suggested(["loo", "all"])]
}
FOLDS_SHAPE = {"anyOf": [{"type": "integer", "minimum": 2}, suggested(["loo"])]}

_Folds = Annotated[int, whole_number(2, 1_000_000)]
Options = dict[str, Any]  # each has the type that its scheme declares


class Entry(NamedTuple):
    """A scheme of an experiment, with its defaults filled in."""

    label: str
    options: Options  # with "scheme": all that decides its values
    gamma: list[str]  # "0" alone, for a scheme without a ratio


def misplaced(key: str) -> str | None:
    """Say where to write a key that belongs to a scheme, or to another tool."""
    hint = hint_for(key, _OPTIONS)
    return f"{key!r} is not a key here. {hint}" if hint else None


def ratio(value: object) -> str:
    """Spell a ratio as a fraction, "loo" or "all"."""
    word = bare(value).replace("leaveoneout", "loo")
    return word if word in ("all", "loo") else str(parse_ratio(value))


def ratios_of_folds(table: Options) -> Options:
    """Replace the `folds` of an experiment or a scheme by the matching `gamma`."""
    rest = dict(table)
    folds = rest.pop("folds", None)
    if folds is None:
        return rest
    if "gamma" in rest:
        raise ValueError(
            "folds and gamma both give the ratios. Keep one, or give a scheme its own, as in "
            '{ scheme = "kfold", folds = 10 }.'
        )
    return rest | {"gamma": [_ratio_of_folds(each) for each in listed(folds)]}


def _ratio_of_folds(folds: object) -> str:
    word = bare(folds)
    if _SPELLINGS.get(word, word) == "loo":
        return "loo"
    return f"1/{_option('folds', _Folds, folds)}"


def checked_entry(given: object) -> str | Options:
    """Check an entry and give it one spelling, which is a bare name where that says it all."""
    table = dict(given) if isinstance(given, dict) else {"scheme": given}
    if "scheme" not in table and "splitter" not in table:
        raise ValueError(f'{given} names no scheme. Write {{ scheme = "kfold", … }}.')
    name = _name(table.pop("scheme", "splitter"))
    if name in _SHORTHANDS:
        return _spelled_out(name, table)
    if "folds" in table and name != "kfold":
        remedy = "Give it a gamma, the share of rows to test on." if SCHEMES[name].has_ratio else "Remove it."
        raise ValueError(f"folds is an option of kfold, and not of {name}. {remedy}")
    entry = _checked_options(name, ratios_of_folds(table))
    return {"scheme": name} | entry if entry else name


def _spelled_out(name: str, table: Options) -> Options:
    """Write "loo" or "5x2" as the K-fold that it is, labelled by that name."""
    fixed = _SHORTHANDS[name]
    for key in table:
        if key in fixed or key == "folds":
            raise ValueError(
                f'"{name}" already says its {key}. For another, write {{ scheme = "kfold", … }}.'
            )
    entry = _checked_options("kfold", table | fixed)
    chosen = {key: value for key, value in entry.items() if key not in fixed}
    return {"scheme": "kfold"} | entry | {"label": entry.get("label") or _label({"scheme": name} | chosen)}


def _checked_options(name: str, table: Options) -> Options:
    if name == "splitter" and "splitter" not in table:
        raise ValueError('say which, as in { splitter = "KFold(5)" }.')
    options = SCHEMES[name].options
    for key in table:
        if key not in options and key not in _OF_EVERY_SCHEME:
            raise ValueError(_no_option(name, key))
    entry: Options = {key: _option(key, kind, table[key]) for key, kind in options.items() if key in table}
    entry = {key: value for key, value in entry.items() if value is not False}
    if "interval" in table:
        entry["interval"] = _interval(name, table["interval"], entry)
    if "test" in table:
        entry["test"] = _test(name, table["test"])
    if "gamma" in table:
        if not SCHEMES[name].has_ratio:
            raise ValueError(f"{name} takes no ratio. Remove its gamma.")
        entry["gamma"] = distinct(ratio(each) for each in listed(table["gamma"]))
    if "label" in table:
        if not isinstance(table["label"], str) or not table["label"].strip():
            raise ValueError(f"the label {table['label']!r} is not a name. Give some text, in quotes.")
        entry["label"] = table["label"]
    return entry


def entry_shape() -> JsonSchemaValue:
    """Describe for editors what `checked_entry` accepts."""
    shapes = {
        "scheme": suggested([*SCHEMES, *_SHORTHANDS]),
        "gamma": one_or_more(RATIO_SHAPE),
        "folds": one_or_more(FOLDS_SHAPE),
        "select": one_or_more(suggested(RULES)),
        "label": {"type": "string"},
        "interval": suggested(INTERVALS),
        "test": suggested(TESTS),
    }
    for scheme in SCHEMES.values():
        shapes |= {key: TypeAdapter(kind).json_schema() for key, kind in scheme.options.items()}
    described = {key: {"description": _MEANINGS.get(key, "")} | shape for key, shape in shapes.items()}
    table = {"type": "object", "properties": described, "additionalProperties": False}
    return {"anyOf": [suggested([*SCHEMES, *_SHORTHANDS]), table]}


def entry_of(given: str | Options, gamma: list[str]) -> Entry:
    """Complete a checked entry with its label, and with the experiment's ratios unless it has its own."""
    options: Options = dict(given) if isinstance(given, dict) else {"scheme": given}
    label = options.pop("label", None)
    ratios = options.pop("gamma", gamma)
    if not SCHEMES[options["scheme"]].has_ratio:
        ratios = ["0"]
    return Entry(label or _label(options), options, ratios)


def check_five_by_two(entry: Entry) -> None:
    """Refuse a 5×2 interval or test on other splits. The ratios may be the experiment's."""
    if entry.options.get("repeats") == 5 and entry.gamma == ["1/2"]:
        return
    for key in ("interval", "test"):
        name = entry.options.get(key, "")
        if name.startswith("5x2"):
            raise ValueError(
                f'{key} = "{name}" needs five repeats of 2-fold. Write '
                f'{{ scheme = "5x2", {key} = "{name}" }}, or for these splits use {key} = "corrected".'
            )


def _label(options: Options) -> str:
    rest = dict(options)
    name = rest.pop("scheme")
    name = rest.pop("splitter", name)
    words = [key if value is True else f"{key}={value}" for key, value in rest.items()]
    return f"{name}({', '.join(words)})" if words else name


def _name(given: object) -> str:
    name = bare(str(given).replace("×", "x")).removeprefix("0").removeprefix(".").replace("plus", "+")
    name = _SPELLINGS.get(name, name)
    known = [*SCHEMES, *_SHORTHANDS]
    if name not in known:
        hint = hint_for(given, _NAMES)
        raise ValueError(f"{given!r} is not a scheme. {hint}" if hint else unknown("scheme", given, known))
    return name


def _no_option(name: str, key: str) -> str:
    """Say why a scheme does not take a key."""
    takers = [other for other, scheme in SCHEMES.items() if key in scheme.options]
    if takers:
        remedy = " For more splits, use permutation." if name == "holdout" and key == "repeats" else ""
        return f"{key} has no meaning for {name}. It is an option of {', '.join(takers)}.{remedy}"
    if key in _OF_EXPERIMENT:
        return f"{key} is a key of the experiment. Move it out of the scheme's table."
    return misplaced(key) or unknown("option", key, [*SCHEMES[name].options, *_OF_EVERY_SCHEME])


def _option(key: str, kind: Any, value: object) -> object:
    try:
        checked: object = TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise ValueError(f"{key}: {problem_in(error)}") from None
    return checked.strip() if isinstance(checked, str) else checked


def _interval(name: str, given: object, options: Options) -> str:
    interval = bare(given)
    possible = SCHEMES[name].intervals
    if interval not in INTERVALS:
        raise ValueError(unknown("interval", given, INTERVALS))
    if interval not in possible:
        needs = _NEEDS.get(interval, "several test sets")
        remedy = f"Use {' or '.join(possible)}." if possible else "Remove it."
        raise ValueError(f'interval = "{interval}" needs {needs}, which {name} does not give. {remedy}')
    if interval == "bates" and "repeats" not in options:
        raise ValueError('interval = "bates" averages over random orders. Add repeats, such as 50.')
    if interval == "conservative" and options.keys() & {"stratify", "group"}:
        raise ValueError(
            'interval = "conservative" splits rows at random, without strata or groups. Use corrected.'
        )
    return interval


def _test(name: str, given: object) -> str:
    test = {bare(each): each for each in TESTS}.get(bare(str(given).replace("×", "x")))
    if test is None:
        raise ValueError(unknown("test", given, TESTS))
    possible = SCHEMES[name].tests
    if test not in possible:
        needs = _NEEDS.get(test, "several test sets")
        others = " or ".join(f'"{each}"' for each in possible if not each.startswith("5x2"))
        remedy = f"Use test = {others}." if others else 'Use { scheme = "kfold", test = "corrected" }.'
        raise ValueError(f'test = "{test}" needs {needs}, which {name} does not give. {remedy}')
    return test
