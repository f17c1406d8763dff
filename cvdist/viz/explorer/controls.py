"""The explorer's widgets, which are made from the cube's own dimensions."""

from collections.abc import Callable
from typing import Any

import panel as pn

from cvdist.viz import words
from cvdist.viz.view import markup
from cvdist.viz.view.choices import KINDS, NONE, SWITCHES, Choices, View

_ROLES = {"x": "Across", "y": "Up", "by": "Colour", "facet": "Panels"}
_WIDE: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": (3, 0)}
_TABS = """
.bk-btn { padding: 7px 16px !important; border: 0 !important; border-bottom: 3px solid transparent !important;
  border-radius: 0 !important; background: none !important; box-shadow: none !important; font-size: 14px; }
.bk-btn:hover { background: #f3f7fa !important; }
.bk-btn.bk-active { border-color: #0072b2 !important; color: #0072b2 !important; font-weight: 600; }
"""


def html(text: str = "", **options: Any) -> Any:
    return pn.pane.HTML(text, stylesheets=[markup.STYLE], disable_math=True, **_WIDE | options)


def _widget(kind: Any, caption: str, **options: Any) -> Any:
    return kind(label=caption, **_WIDE | options)


class Controls:
    """`show` sets the widgets. A change by the reader calls `on_change` with the view's changed fields."""

    def __init__(self, on_change: Callable[..., None]) -> None:
        self._on_change, self._quiet, self._view = on_change, False, View()
        self.tabs = pn.widgets.RadioButtonGroup(stylesheets=[_TABS], margin=(4, 0, 0, 0))
        self._experiment = _widget(pn.widgets.Select, "Experiment")
        self._others = pn.widgets.CheckBoxGroup(margin=(2, 0, 2, 18))
        self._compares = _widget(
            pn.widgets.Checkbox,
            "Compare with other experiments",
            margin=(6, 0, 2, 0),
            css_classes=["compares"],
        )
        self._statistic = _widget(pn.widgets.Select, "Judge by")
        self._model, self._meaning = html(margin=0), html(margin=0)
        self._roles = {
            role: _widget(pn.widgets.Select, caption, margin=(3, 2)) for role, caption in _ROLES.items()
        }
        self._switches = {
            key: _widget(pn.widgets.Checkbox, caption, sizing_mode=None, margin=(4, 12, 2, 0))
            for key, caption in SWITCHES.items()
        }
        self._slices: dict[str, Any] = {}
        self._slicers = pn.Column(sizing_mode="stretch_width")
        for key, widget in (
            ("experiment", self._experiment),
            ("statistic", self._statistic),
            ("plot", self.tabs),
        ):
            self._watch(widget, lambda value, key=key: {key: value})
        self._watch(self._others, lambda names: {"others": tuple(names)})
        self._watch(self._compares, lambda _: {"others": ()})
        for part, widgets in (("roles", self._roles), ("switches", self._switches)):
            for key, widget in widgets.items():
                self._watch_entry(widget, part, key)
        self.sidebar = [
            *(self._experiment, self._model, self._statistic, self._meaning, self._slicers),
            html(markup.part("label", "Layout"), margin=0),
            pn.Row(*self._roles.values(), sizing_mode="stretch_width", margin=(0, -2)),
            pn.FlexBox(*self._switches.values()),
            *(self._compares, self._others),
        ]

    def _watch(self, widget: Any, changes: Callable[..., dict[str, Any]]) -> None:
        widget.param.watch(lambda event: self._quiet or self._on_change(**changes(event.new)), "value")

    def _watch_entry(self, widget: Any, part: str, key: str) -> None:
        self._watch(widget, lambda value: {part: {**getattr(self._view, part), key: value}})

    def show(self, choices: Choices) -> None:
        self._quiet, self._view = True, choices.view
        try:
            self._show_subject(choices)
            self._show_layout(choices)
            self._show_slices(choices)
        finally:
            self._quiet = False

    def _show_subject(self, choices: Choices) -> None:
        view, names = choices.view, list(choices.summary.experiments)
        _offer(self._experiment, names, view.experiment)
        _offer(self._others, [name for name in names if name != view.experiment], list(view.others))
        self._compares.param.update(visible=len(names) > 1, value=self._compares.value or bool(view.others))
        self._others.visible = self._compares.value
        wordings = {name: words.wording(name, [choices.about]) for name in choices.statistics}
        _offer(self._statistic, {each.label: name for name, each in wordings.items()}, view.statistic)
        self._model.object = markup.part("note", words.model(choices.about))
        self._meaning.object = markup.part("note", wordings[view.statistic].meaning)

    def _show_layout(self, choices: Choices) -> None:
        _offer(self.tabs, {KINDS[name].title: name for name in choices.plots}, choices.plot)
        for role, widget in self._roles.items():
            widget.visible = role in choices.roles
            if widget.visible:
                keys = [key for key in (NONE, *choices.levels) if key in choices.roles[role]]
                _offer(
                    widget,
                    {"–" if key == NONE else words.symbol(key): key for key in keys},
                    choices.laid_out[role],
                )
        for key, widget in self._switches.items():
            widget.param.update(
                visible=key in choices.view.switches, value=choices.view.switches.get(key, False)
            )

    def _show_slices(self, choices: Choices) -> None:
        options = {key: _labelled(key, found) for key, found in choices.slices.items()}
        if options != {key: widget.options for key, widget in self._slices.items()}:
            self._slices = {key: self._slicer(key, options[key], choices) for key in options}
            self._slicers[:] = self._slices.values()
        for key, widget in self._slices.items():
            caption = words.axis(key) + " (for the answer)" * (key in choices.laid_out.values())
            widget.param.update(value=choices.view.at[key], label=caption)

    def _slicer(self, key: str, options: dict[str, str], choices: Choices) -> Any:
        """Numbers get a slider. Labels get a menu, which unlike a slider shows them as plain text."""
        is_numeric = len(options) > 1 and all(type(each) in (int, float) for each in choices.slices[key])
        kind = pn.widgets.DiscreteSlider if is_numeric else pn.widgets.Select
        widget = _widget(
            kind, words.axis(key), options=options, value=choices.view.at[key], css_classes=[f"at-{key}"]
        )
        self._watch_entry(widget, "at", key)
        return widget


def _labelled(key: str, found: list[Any]) -> dict[str, str]:
    special = {words.BEST: "the best of each curve", "loo": "leave-one-out"} if key == "gamma" else {}
    labels = [special.get(each) or words.value(key, each) for each in found]
    return dict(
        zip(labels if len(set(labels)) == len(labels) else map(str, found), map(str, found), strict=True)
    )


def _offer(widget: Any, options: Any, value: Any) -> None:
    if list(widget.options) != list(options) or widget.options != options:
        widget.param.update(options=options, value=value)
    widget.value = value
