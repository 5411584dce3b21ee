"""Seeded random models of windows, and logs with gaps, outages, frozen stretches and bad readings."""

import warnings

import numpy as np
import pandas as pd

from ilpboost import Fleet, RuleSet

SENSORS = ("a", "b", "c")
WORDS = ("shut", "ajar", "open")
START = np.datetime64("2024-03-29T22:00:00", "us")  # a Friday, shortly before midnight
CLASSES = ("fire", "worn", "idle", "ok")


class RandomModels:
    """Writes the text of random models. A plain one has short literals, so that its state moves often."""

    def __init__(self, rng, is_plain=False, step=600):
        self.rng = rng
        self.is_plain = is_plain
        self.step = step
        self.window = self.one_of(1, 2, 5, 9) if is_plain else self.one_of(8, 14, 20)
        self.has_calendar = rng.random() < 0.3

    def one_of(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def some_of(self, choices, share):
        return [choice for choice in choices if self.rng.random() < share]

    def signal(self):
        first, second = self.rng.permutation(SENSORS)[:2]
        if self.is_plain:
            return first
        width = self.one_of(2, 3, 4)
        return self.one_of(
            first,
            first,
            f"{first} - {second}",
            f"{first} / {second}",
            f"{self.one_of('mean', 'slope', 'lag', 'highest', 'lowest', 'total')}({first}, {width})",
            f"max({first}, 0.5 * abs({second}))",
            f"{first} - curve({second}, [[-1, 0.5], [0, -1], [0.7, 0], [2, 1]])",
            f"wrap(100 * {first} - c) / 90",
            f"{first} + 2 * inside(valve, equals(open))",
            f"{first} - lag(time_of_day, 2) / 12" if self.has_calendar else first,
        )

    def literal(self, origin="now"):
        end = self.one_of(0, 0, self.rng.integers(self.window // 2 + 1))
        begin = min(end + self.rng.integers(3 if self.is_plain else 8), self.window - 1)
        span = f"{origin}-{begin}, {origin}-{end}"
        signal = self.signal()
        region = self.one_of("above(0)", "above(1)", "below(0)", "between(-1, 0.5)")
        plain = [
            f"always(E, {signal}, {region}, {span})",
            f"sometimes(E, {signal}, {region}, {span})",
            f"point_le(E, {signal}, {origin}-{end}, 0)",
            f"always(E, valve, equals({self.one_of(*WORDS)}), {span})",
        ]
        if self.has_calendar:
            plain.append(f"always(E, time_of_day, between(6, 22.5), {span})")
            plain.append(f"sometimes(E, day_of_week, at_least(6), {span})")
        of_runs = self.one_of("lasts", "episodes", "enters")
        others = [
            f"true_percentage(E, {signal}, {region}, {span}, 50)",
            f"{of_runs}(E, {signal}, {region}, {span}, {self.one_of(1, 2)})",
            f"{self.one_of('increases', 'decreases')}(E, {signal}, {span}, 0.5)",
            f"stays(E, {signal}, {span}, 1)",
        ]
        if origin == "now":
            others.append(f"resembles(E, {signal}, shape({self.one_of(1, 2)}, [0, 2, 1]), 0, now, 0.7)")
        return self.one_of(*plain, *([] if self.is_plain else others * 2))

    def condition(self):
        forms = ["{0}", "{0}", "not {0}", "{0}, {1}", "({0} ; not {1})"]
        if not self.is_plain:
            forms.append(self.one_of("somewhere", "everywhere") + "(T, now-6, now, {2})")
        return self.one_of(*forms).format(self.literal(), self.literal(), self.literal("T"))

    def declarations(self):
        calendar = "time_of_day day_of_week" if self.has_calendar else ""
        lines = [
            f"variables a unused b c valve {calendar}",
            f"states valve: {' '.join(WORDS)}",
            f"step {self.step}",
            f"window {self.window}",
            f"confirm {self.one_of(1, 2, 2, 3, 4)}",
            *(
                f"hold {name}: {self.one_of(1, 3, 25, 'always')}"
                for name in self.some_of([*SENSORS, "valve"], 0.6)
            ),
            *(f"optional {name}" for name in self.some_of([*SENSORS, "valve"], 0.15)),
            *self.some_of(["read angles: c", "read missing: '-77'", "read genuine: '999'"], 0.3),
        ]
        for name in self.some_of(SENSORS, 0.5):
            lines.append(f"range {name}: -3 3 {self.one_of('varies', 'may_be_flat', 'flat_at 0 0.9 .. 1.1')}")
        return lines

    def weights(self):
        classes = CLASSES[-self.one_of(2, 3, 4) :]

        def row():
            return " ".join(str(self.one_of(0, 0, 1, -1, 2, 0.25, 4000)) for _ in classes)

        lines = [*self.some_of(["normal ok"], 0.8), f"Literal {' '.join(classes)}", f"bias {row()}"]
        for _ in range(self.one_of(1, 2, 3, 4)):
            lines.append(f"{self.condition()} {row()}" + self.one_of("", "", f" else {row()}"))
        return lines

    def clauses(self):
        heads = [
            self.one_of("fire", "worn(a)", "worn(b)", "idle", "idle", "ok")
            for _ in range(self.one_of(1, 2, 3, 4))
        ]
        heads.sort(key=lambda head: head == "ok")  # The class of `otherwise` comes last.
        clears = self.some_of([head for head in heads if head != "ok"], 0.4)
        return [
            *self.some_of(["normal idle"] if "idle" in heads else ["normal ok"], 0.6),
            *(f"{head} :- {self.condition()}." for head in heads),
            *(f"clear {head} :- {self.condition()}." for head in clears),
            "otherwise ok",
        ]

    def model(self):
        rules = self.weights() if self.rng.random() < 0.4 else self.clauses()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of rules that can never be true
            return RuleSet.from_table("\n".join([*self.declarations(), *rules]))


def random_log(rng, n_steps):
    """A frame with a row for each step, whose index is the step. Some steps then lose their row."""
    steadiness = rng.choice([0.2, 0.6, 0.85])
    columns = {}
    for name in [*SENSORS, "unused", "valve"]:
        drawn = np.maximum.accumulate(np.arange(n_steps) * (rng.random(n_steps) > steadiness))
        if name == "valve":
            values = rng.choice(np.array(WORDS, dtype=object), n_steps)[drawn]
        else:
            values = (rng.normal(size=n_steps)[drawn] + rng.normal(size=n_steps) / 10).round(1)
            values[stretch(rng, n_steps)] = rng.choice([0, 1, 2.5])  # frozen
            values[rng.random(n_steps) < 0.01] = rng.choice([-9999, 999, -77, 50, np.inf])
        gap = None if name == "valve" else np.nan
        values[rng.random(n_steps) < rng.choice([0, 0.05, 0.2])] = gap
        values[stretch(rng, n_steps)] = gap
        if name == "valve":
            values[rng.random(n_steps) < 0.01] = "torn"
        columns[name] = values
    has_row = rng.random(n_steps) > rng.choice([0, 0.1])
    has_row[stretch(rng, n_steps)] = False
    has_row[0] = True
    return pd.DataFrame(columns)[has_row]


def stretch(rng, n_steps):
    first = rng.integers(n_steps)
    return slice(first, first + rng.choice([0, 4, 15, 40, 100]))


def random_logs(rng, n_machines=4, n_steps=200):
    """Logs by the names of their machines. One is too short to fill a window."""
    return {f"m{number}": random_log(rng, n_steps if number else 3) for number in range(n_machines)}


def table_of(logs, step):
    """The rows of some logs in one frame, each at the time of its step."""
    frames = [
        log.assign(id=name, time=START + np.rint(log.index.to_numpy() * step * 1e6).astype("m8[us]"))
        for name, log in logs.items()
    ]
    return pd.concat(frames, ignore_index=True)


def fleet_rows(rules, table, **flags):
    """The id, the time, the class and the alarms of each row that `Fleet` writes for a table."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of bad and odd readings
        fleet = Fleet(rules, silence="never", id="id", time="time", **flags)
        rows = pd.concat([fleet.update(table), fleet.finish()])
    return comparable(rows[["id", "time", "predicted", "alarms"]].itertuples(index=False), rules)


def comparable(rows, rules):
    """Rows in the order of their machines and times, with times of one type."""
    as_time = pd.Timestamp if rules.time_base.seconds else float
    return sorted(
        ((name, as_time(time), label, alarms) for name, time, label, alarms in rows), key=lambda row: row[:2]
    )
