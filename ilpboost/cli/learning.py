"""The commands that learn: `fit`, `refit`, `cross-validate` and `demo`."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

import ilpboost
from ilpboost.cli.each import check_folder, fit_each, fleet_normal
from ilpboost.cli.shared.data_options import Reading, data_options
from ilpboost.cli.shared.fit_report import (
    accuracy_text,
    report_test,
    save_and_report,
    say_limits,
    say_what_was_read,
    with_held_out,
)
from ilpboost.cli.shared.model_options import (
    LEARNERS,
    ModelOutput,
    classes_of,
    configured,
    confirm_option,
    costs_option,
    learner_option,
    learner_options,
    new_estimators,
    normal_option,
    numbers_by_class,
    optional_option,
    output_options,
    parameter,
    path_option,
    refuse_unused,
    state_parts,
    with_costs,
    with_state,
)
from ilpboost.cli.shared.terminal import (
    json_option,
    picture_option,
    say,
    show_result,
    show_rules,
    source_name,
)
from ilpboost.data.dataset import Dataset
from ilpboost.data.generators import make_cbf
from ilpboost.data.logs import default_holds
from ilpboost.errors import DataError, IlpboostError, PrologError, naming
from ilpboost.io.sources import find_files
from ilpboost.model.model import Model
from ilpboost.progress import progress
from ilpboost.prose import abridged
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import label_text

test_option: Callable[..., Any] = click.option(
    "--test", multiple=True, metavar="DATA...", help="Report the accuracy on these files too."
)
held_out_option: Callable[..., Any] = click.option(
    "--held-out/--no-held-out",
    default=True,
    help="Whether to learn up to three more models, to report on examples that they did not see.",
)


class LearningCommand(click.Command):
    """The files that a shell makes of `--test test/*.csv` are all for the test, and none is learned from."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the words as if each file that follows a test file had a --test of its own."""
        spread: list[str] = []
        for word in args:
            follows_flag_and_file = len(spread) >= 2 and spread[-2] == "--test"
            follows_joined_flag = bool(spread) and spread[-1].startswith("--test=")
            if (follows_flag_and_file or follows_joined_flag) and not word.startswith("-"):
                spread.append("--test")
            spread.append(word)
        try:
            return super().parse_args(ctx, spread.copy())
        except click.MissingParameter:
            # Then the last words may be the command's own arguments, as in `fit --test test.tsv train.tsv`.
            n_arguments = sum(isinstance(parameter, click.Argument) for parameter in self.params)
            if len(spread) - len(args) > n_arguments:
                raise
        return super().parse_args(ctx, args)


def check_test_files(data: Sequence[str], test: Sequence[str]) -> None:
    """Find before a long fit a test file that is absent, or that is one of DATA without being all of it."""
    if not test:
        return
    learned, tested = _files_by_real_path(data), _files_by_real_path(test)
    shared = [path for real_path, path in tested.items() if real_path in learned]
    if shared and learned.keys() != tested.keys():
        raise DataError(
            f"{shared[0]}: this test file is among the files to learn from; name those without it"
        )


def _files_by_real_path(patterns: Sequence[str]) -> dict[Path, Path]:
    return {path.resolve(): path for path in find_files(patterns).values()}


def read_for_learning(reading: Reading, paths: Sequence[str], model: Model | None = None) -> Dataset:
    """Labelled examples. Unless a stride is given, the windows of logs overlap."""
    examples = reading.read(paths, model, need_labels=True)
    return examples.overlapping() if examples.logs and not reading.arguments.get("stride") else examples


def checked_variables(names: Sequence[str], flag: str, variables: Sequence[str]) -> Sequence[str]:
    """The values of a flag, each of which must be a variable."""
    if unknown := [name for name in names if name not in variables]:
        raise IlpboostError(f"{flag} names {unknown[0]!r}, but the variables are {abridged(variables)}")
    return names


@dataclass(frozen=True)
class _Recipe:
    """The flags of `fit` that say how a model is learned. `settings` has those that are for the estimator."""

    learner: str
    settings: dict[str, Any]
    false_alarms: str | None
    inputs: tuple[str, ...]
    costs: str | None
    normal: str | None
    confirm: str | None
    optional: tuple[str, ...]
    held_out: bool

    def check(self) -> None:
        """Refuse any flag that the learner would not use."""
        if self.learner == "limits":
            if self.costs is not None:
                raise IlpboostError(
                    "--costs does not apply to --learner limits; --false-alarms sets its bands"
                )
            refuse_unused(self.settings, ["background"], [self.learner])
        elif self.false_alarms is not None:
            raise IlpboostError("--false-alarms is for --learner limits; `tune` sets it for any other model")
        elif self.inputs:
            raise IlpboostError(
                "--inputs is for --learner limits; other learners find what matters by the labels"
            )
        else:
            new_estimators([self.learner], self.settings)

    def learn(self, train: Dataset) -> RuleSet:
        """Learn a model, and tell the user what was read and how it went."""
        return self._learn_limits(train) if self.learner == "limits" else self._learn_from_labels(train)

    def _learn_limits(self, train: Dataset) -> RuleSet:
        """Learn bands from healthy logs. For this learner, --normal names a label of the data."""
        rules = ilpboost.learn_limits(
            train,
            inputs=[name for name in self.inputs if name in train.variables],  # One machine may lack some.
            optional=[name for name in self.optional if name in train.variables],
            false_alarms=self.false_alarms,
            background=parameter("background", self.settings.get("background", ()), train),
            normal=self.normal,
            **state_parts(
                normal=None,
                confirm=self.confirm,
                classes=(),
                time_base=train.layout.time_base,
                window=train.layout.window,
            ),
        )
        say_what_was_read(train)
        say_limits(rules)
        return rules

    def _learn_from_labels(self, train: Dataset) -> RuleSet:
        """Check the flags against the data, fit the estimator, and perhaps fit it again to hold data out."""
        classes = classes_of(train)
        if len(classes) < 2:
            hint = "; if these logs are of healthy running, use --learner limits" if train.logs else ""
            raise DataError(f"every example has the class {label_text(classes[0])}; learning needs two{hint}")
        if self.costs is not None:
            numbers_by_class(self.costs, classes, "--costs")
        state = state_parts(self.normal, self.confirm, classes, train.layout.time_base, train.layout.window)
        estimator = configured(
            new_estimators([self.learner], self.settings)[self.learner], self.settings, train
        )
        say_what_was_read(train)

        def learn(examples: Dataset) -> RuleSet:
            rules = estimator.set_params(verbose=examples is train).fit(examples).rules_
            return with_costs(self._with_optional(rules).replace(**state), self.costs)

        rules = learn(train)
        if size_note := getattr(estimator, "size_note_", None):
            say(size_note)
        return with_held_out(rules, learn, train, self.settings["random_state"]) if self.held_out else rules

    def _with_optional(self, rules: RuleSet) -> RuleSet:
        # One machine of several may lack the variable.
        return rules.replace(optional=[*rules.optional, *set(self.optional).intersection(rules.variables)])


@click.command(cls=LearningCommand)
@click.argument("data", nargs=-1, required=True)
@path_option
@click.option(
    "--learner",
    type=click.Choice([*LEARNERS, "limits"]),
    help="limits learns from healthy logs alone.  [default: boost]",
)
@click.option(
    "--false-alarms", metavar="BUDGET", help="For limits: how many to allow, such as 2/day or 1/5000."
)
@click.option(
    "--inputs",
    multiple=True,
    metavar="NAME",
    help="For limits: the weather, a set point or a command, which explains sensors and gets no alarm. "
    "May be repeated.",
)
@click.option("--early", is_flag=True, help="Learn to decide before a series ends; --learner early.")
@click.option(
    "--each",
    "per_machine",
    is_flag=True,
    help="Learn a model for each machine, into the folder that -o names.",
)
@test_option
@held_out_option
@optional_option
@output_options
@costs_option
@normal_option
@confirm_option
@learner_options
@data_options
def fit(
    data: tuple[str, ...],
    learner: str | None,
    false_alarms: str | None,
    inputs: tuple[str, ...],
    early: bool,
    per_machine: bool,
    test: tuple[str, ...],
    held_out: bool,
    optional: tuple[str, ...],
    costs: str | None,
    normal: str | None,
    confirm: str | None,
    settings: dict[str, Any],
    reading: Reading,
    **output: Any,
) -> None:
    """Learn a model from labelled series. DATA is one or more files, folders or patterns."""
    if early and learner not in (None, "boost", "early"):
        raise IlpboostError(f"--early is a learner of its own, and does not go with --learner {learner}")
    learner = "early" if early else learner or "boost"
    recipe = _Recipe(learner, settings, false_alarms, inputs, costs, normal, confirm, optional, held_out)
    target = ModelOutput(**output)
    if per_machine:
        check_folder(target, reading, test)
    else:
        # What the new model will keep of its background, such as comments, is no loss if the old has it too.
        target.check("\n".join(background.text for background in settings.get("background", ())))
    check_test_files(data, test)
    recipe.check()
    train = reading.read(data) if learner == "limits" else read_for_learning(reading, data)
    if learner == "limits" and per_machine and not normal:
        recipe = replace(recipe, normal=fleet_normal(train))
    checked_variables(optional, "--optional", train.variables)
    checked_variables(inputs, "--inputs", train.variables)
    with naming(source_name(data)):
        if per_machine:
            fit_each(train, recipe.learn, target, reading)
            return
        rules = recipe.learn(train)
    save_and_report(rules, target, train, chose_normal=normal is None and learner != "limits")
    report_test(rules, train, test, reading, is_data=set(test) == set(data))


@click.command(cls=LearningCommand)
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@path_option
@test_option
@held_out_option
@optional_option
@output_options
@costs_option
@normal_option
@confirm_option
@learner_option("class_weight")
@data_options
def refit(
    model: str,
    data: tuple[str, ...],
    test: tuple[str, ...],
    held_out: bool,
    optional: tuple[str, ...],
    costs: str | None,
    normal: str | None,
    confirm: str | None,
    class_weight: str | None,
    reading: Reading,
    **output: Any,
) -> None:
    """Learn new weights for a hand-written or edited model.

    With --healthy, accept DATA as healthy for a model of limits instead: widen the limits that rang in it,
    and print the lines that changed.
    """
    from ilpboost.learn.given import has_seen

    rules = RuleSet.load(model, sketch=True)
    target = ModelOutput(**output)
    target.check(rules)
    if reading.arguments["healthy"]:
        others = {"--test": test, "--optional": optional, "--costs": costs, "--confirm": confirm}
        if given := [flag for flag, value in (others | {"--class-weight": class_weight}).items() if value]:
            raise IlpboostError(f"{given[0]} does not go with --healthy, which only widens limits")
        _accept_as_healthy(rules, data, normal, reading, target)
        return
    check_test_files(data, test)
    train = read_for_learning(reading, data, rules)
    say_what_was_read(train)
    has_seen_no_log = not rules.holds and not rules.inputs.ranges
    if reading.arguments["hold"] is None and train.logs and has_seen_no_log:
        # A model that has never seen a log takes this one's holds, as a new model would.
        holds = default_holds(train.logs, train.variables, train.n_points)
        rules = rules.replace(holds={name: holds.get(name, 0) for name in rules.used_variables})
        train = read_for_learning(reading, data, rules)
    if reading.arguments["hold"] is not None:
        rules = rules.replace(holds={name: train.layout.holds.get(name, 0) for name in rules.used_variables})
    rules = rules.replace(
        optional=[*rules.optional, *checked_variables(optional, "--optional", rules.variables)]
    )

    def learn(examples: Dataset) -> RuleSet:
        weighed = ilpboost.refit(rules, examples, class_weight=parameter("class_weight", class_weight, train))
        return with_costs(with_state(weighed, normal, confirm, train), costs)

    with naming(source_name(data)):
        refitted = learn(train)
    if held_out and has_seen(rules, refitted, train):
        click.echo("Nothing can be held out, since the model had already learned from this data.")
    elif held_out:
        refitted = with_held_out(refitted, learn, train, 0)
        say("Only the weights were learned anew, so any figure flatters rules that were chosen on this data.")
    save_and_report(refitted, target, train, chose_normal=normal is None and rules.normal is None)
    report_test(refitted, train, test, reading, is_data=set(test) == set(data))


def _accept_as_healthy(
    rules: RuleSet, data: Sequence[str], normal: str | None, reading: Reading, target: ModelOutput
) -> None:
    """Widen the limits that rang in some logs, save the model, and print the lines that differ."""
    # As a flag of reading, `healthy` would refuse logs that have labels. Here those are welcome.
    logs = Reading(reading.arguments | {"healthy": None}).read(data, rules)
    with naming(source_name(data)):
        widened = ilpboost.refit(with_state(rules, normal, confirm=None), logs, healthy=True)
    # `--normal` only says which label of these logs is healthy. `with_state` puts it among the model's flags,
    # so those are put back.
    if normal is not None:
        widened = widened.replace(inputs=replace(widened.inputs, flags=rules.inputs.flags))
    target.save_and_say(widened)
    difference = difflib.unified_diff(str(rules).splitlines(), str(widened).splitlines(), n=0, lineterm="")
    # The first two lines name the files, and those with @@ give line numbers.
    changed = [line for line in list(difference)[2:] if not line.startswith("@@")]
    for line in changed:
        click.echo(f"{line[0]} {line[1:]}")
    for warning in widened.warnings[len(rules.warnings) :]:
        say(f"Warning: {warning}")
    if not changed:
        say("No limit was widened, so the model is as it was.")


@click.command("cross-validate")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--learner",
    "learners",
    type=click.Choice(list(LEARNERS)),
    multiple=True,
    default=["boost"],
    show_default=True,
    help="Repeat it to compare learners on the same folds.",
)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="N",
    default=10,
    show_default=True,
    help="Fewer where a class is small or the groups are few.",
)
@json_option
@picture_option(
    "--plot", "each learner's confusion matrix, ROC curves, and timelines or accuracy by share seen"
)
@normal_option
@confirm_option
@learner_options
@data_options
def cross_validate(
    data: tuple[str, ...],
    learners: tuple[str, ...],
    folds: int,
    as_json: bool,
    plot: str | None,
    normal: str | None,
    confirm: str | None,
    settings: dict[str, Any],
    reading: Reading,
) -> None:
    """Judge learners on DATA. Each example is predicted by a model learned without it.

    DATA is one or more files, folders or patterns. No group or log lies on both sides of a fold, unless a
    class has no other.
    """
    from ilpboost.report import evaluation

    estimators = new_estimators(learners, settings)
    dataset = read_for_learning(reading, data)
    state = state_parts(normal, confirm, classes_of(dataset), dataset.layout.time_base, dataset.layout.window)
    say_what_was_read(dataset)
    estimators = {name: configured(estimator, settings, dataset) for name, estimator in estimators.items()}
    with naming(source_name(data)), progress("Cross-validating") as report:
        shared = {name: settings.get(name) for name in ("random_state", "n_jobs")}
        result = evaluation.cross_validate(estimators, dataset, folds=folds, report=report, **shared, **state)
    show_result(result, as_json)
    if plot:
        from ilpboost.report.plots import plot_evaluation

        plot_evaluation(result).save(plot)


@click.command()
def demo() -> None:
    """Learn ten literals for generated data, and check them in Prolog."""
    from ilpboost.swi import PrologEngine

    train = Dataset(*make_cbf(300, random_state=0))
    test = Dataset(*make_cbf(300, random_state=1))
    click.echo(f"Cylinder-Bell-Funnel: {len(train)} generated series of {train.n_points} noisy points.\n")
    learner = ilpboost.LiteralBoostClassifier(n_literals=10, random_state=0, verbose=True)
    rules = learner.fit(train).rules_
    show_rules(rules)
    click.echo("\nA true literal adds its weights and a false one subtracts them. The highest score wins.")
    click.echo(f"Test accuracy: {accuracy_text(rules, test)}")
    try:
        engine = PrologEngine(rules)
    except PrologError as error:
        click.echo(f"Prolog was not tried. {error}")
        return
    same = (engine.scores(test) == rules.scores(test)).all(axis=1)
    click.echo(f"Prolog agrees with numpy on the exact scores of {same.sum()} of {len(test)} test series.")
