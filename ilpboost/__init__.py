"""Classify time series with a short list of logical literals, in numpy and in Prolog."""

from importlib import import_module
from typing import Any

# Names are imported on first use: scikit-learn takes over a second, and predicting does not need it.
_EXPORTS = {
    "errors": "DataError IlpboostError ModelError ParseError PrologError",
    "io.generators": "make_cbf make_control_charts",
    "io.reading": "read_dataset",
    "io.facts": "to_facts",
    "io.writing": "write_dataset",
    "learn.folds": "make_folds",
    "learn.adaboost": "LiteralAdaBoostClassifier",
    "learn.bayes": "LiteralNaiveBayes",
    "learn.boost": "LiteralBoostClassifier",
    "learn.early": "EarlyLiteralClassifier",
    "learn.forest": "LiteralForestClassifier",
    "learn.refitting": "refit",
    "learn.transformer": "LiteralTransformer",
    "learn.tree": "LiteralTreeClassifier",
    "logic.dataset": "Dataset",
    "logic.literals": "Always Conjunction Decreases Increases PointLe Sometimes Stays TruePercentage",
    "logic.regions": "Above AtMost Between Named Numbered Regions",
    "logic.rules": "Rule Split",
    "logic.variables": "Bend Jerk Mean Slope",
    "monitor": "Monitor",
    "report.evaluation": "cross_validate evaluate",
    "ruleset": "RuleSet",
    "syntax.conditions": "parse_literal",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ilpboost' has no attribute {name!r}")
    return getattr(import_module(f"ilpboost.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
