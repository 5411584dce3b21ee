"""Prolog's live steps and its events give the states and alarms of Fleet, Monitor and evaluate."""

from itertools import groupby

import numpy as np
import pandas as pd
import prologs
import pytest
import reference_state
import strategies
from hypothesis import strategies as st

from ilpboost import Fleet, Monitor, RuleSet, evaluate, read_dataset
from ilpboost.model.markers import CONVENTIONAL_MARKERS
from ilpboost.spelling import atom, decimal

pytestmark = pytest.mark.filterwarnings("ignore::ilpboost.errors.DataWarning")

START = 1_740_871_800
DECLARATIONS = """
variables heat flow valve
states valve: shut open
step 60
window 5
range heat: -2 2 varies
range flow: -2 2 flat_at 0 1.4 .. 1.6
"""
PLANT = """
fire :- always(E, highest(heat, 2), above(1.7), now, now).
abnormal(flow) :- always(E, mean(flow, 2), below(-0.5), now-1, now).
abnormal(heat) :- always(E, heat, above(0.5), now, now), always(E, valve, equals(shut), now, now).
abnormal(flow) :- somewhere(T, 1, now, decreases(E, flow, T-1, T, 2.5)).
clear abnormal(heat) :- always(E, heat, below(-0.5), now, now).
clear fire :- stays(E, heat - lag(heat, 1), now-2, now, 1).
otherwise ok
"""
SILENCED = """
normal ok
fire :- sometimes(E, heat, above(1.7), now-1, now).
ok :- always(E, valve, equals(open), now-1, now).
low(flow) :- lasts(E, flow, below(0), now-3, now, 2).
clear low(flow) :- always(E, flow, above(0.5), now, now).
otherwise ok
"""
WEIGHTS = """
normal ok
Literal                                    ok  hot  dry
point_le(E, mean(heat, 2), now, 0)         2   -2   0
sometimes(E, flow, above(0), now-2, now)   1   0    -2
always(E, valve, equals(open), now, now)   0   0.5  -0.5
"""

models = st.builds(
    RuleSet.replace,
    st.sampled_from([RuleSet.from_table(DECLARATIONS + text) for text in (PLANT, SILENCED, PLANT, WEIGHTS)]),
    confirm=st.integers(1, 4),
    holds=st.dictionaries(st.sampled_from(["heat", "flow", "valve"]), st.sampled_from([1, 3, 12, "always"])),
    optional=st.lists(st.sampled_from(["heat", "flow", "valve"]), max_size=1),
)


def random_log(seed, n=90):
    """Rows with outages, in which sensors have gaps and markers, freeze, rest and run wild."""
    rng = np.random.default_rng(seed)
    levels = rng.choice([-1, 1], (n, 2)).repeat(6, axis=0)[:n] + rng.normal(size=(n, 2)) / 2
    for flaw in [np.nan, np.nan, -9999, 0.0, 0.7, 1.5, -50]:
        first = rng.integers(1, n)
        levels[first : first + rng.integers(1, 10), rng.integers(2)] = flaw
    valves = rng.choice(["shut", "open", None], n, p=[0.5, 0.4, 0.1]).repeat(4)[:n]
    steps = rng.choice([1, 2, 25], n, p=[0.93, 0.04, 0.03]).cumsum()
    log = pd.DataFrame(levels, columns=["heat", "flow"]).assign(valve=valves).dropna(how="all")
    return log.assign(step=steps[log.index] - steps[0])


def pairs(row):
    """The Variable-Value of each cell that is not blank."""
    cells = [(name, row[name]) for name in ("heat", "flow", "valve") if pd.notna(row[name])]
    return [(name, value if name == "valve" else decimal(value, prolog=True)) for name, value in cells]


def by_monitor(rules, log):
    """After each row its class and alarms, and each change as (position, class)."""
    monitor, after_rows, changes = Monitor(rules), [], []
    for row in log.to_dict("records"):
        monitor.skip(row["step"] - monitor.status.n_points)
        told = monitor.changes
        monitor.update(row)
        changes += [(status.n_points - 1, status.label) for status, _ in told + monitor.changes]
        after_rows.append(monitor.alarms)
    return after_rows, changes


def of_state(changes):
    """Without the changes that are only of the alarms."""
    return [next(group) for _, group in groupby(changes, lambda change: change[1])]


@pytest.fixture(scope="module")
def cases():
    drawn = prologs.drawn(st.tuples(models, st.integers(0, 2**32)), 48)
    return [(rules, random_log(seed)) for rules, seed in drawn]


def test_fleet_monitor_and_evaluate_follow_the_definition(cases):
    kinds = set()
    for rules, log in cases:
        frame = log.drop(columns="step").assign(time=pd.to_datetime(START + 60 * log.step, unit="s"))
        (judged,) = evaluate(rules, read_dataset(frame.assign(label="ok"), model=rules)).events.logs
        expected = [(n - 1, *rest) for n, *rest in reference_state.changes(rules, judged.values)]
        fleet = Fleet(rules, silence="never")
        rows = pd.concat([fleet.update(frame[:40]), fleet.update(frame[40:]), fleet.finish()])
        assert list(zip(rows.points - 1, rows.predicted, rows.alarms, strict=True)) == [
            (step, label, ", ".join(alarms)) for step, label, alarms in expected
        ]
        states = [change[:2] for change in expected]
        assert by_monitor(rules, log)[1] == states
        assert of_state([(change.step, change.label) for change in judged.changes]) == of_state(states)
        kinds |= {(label, len(alarms)) for _, label, alarms in expected}
    assert {("fire", 3), ("abnormal", 2), (None, 1), ("ok", 0), ("dry", 1)} <= kinds


# Each call gives its changes and its alarms. Now and then the state goes through a file.
DRIVE = """
drive([], _).
drive([Time-Readings|Calls], State0) :-
    m_step(State0, Time, Readings, State1, Changes), m_alarms(State1, Alarms),
    numbered(Changes, Numbered), heads(Heads),
    findall(Place, ( member(Alarm, Alarms), place(Alarm, Heads, Place) ), Places), say([Numbered, Places]),
    (   Time mod 780 =:= 0
    ->  open('state.pl', write, Out), writeq(Out, State1), write(Out, '.'), nl(Out), close(Out),
        open('state.pl', read, In), read(In, State), close(In), ground(State)
    ;   State = State1
    ),
    drive(Calls, State).
numbered(Changes, Numbered) :-
    m_classes(Classes),
    findall([Time, Place],
            ( member(Time-Is, Changes), ( Is = unknown(_) -> Place = -1 ; place(Is, Classes, Place) ) ),
            Numbered).
heads([fire, abnormal(flow), abnormal(heat), low(flow), hot, dry]).
"""
HEADS = ["fire", "abnormal(flow)", "abnormal(heat)", "low(flow)", "hot", "dry"]


def numbered(rules, changes):
    return [
        [START + 60 * step, -1 if label is None else rules.classes.index(label)] for step, label in changes
    ]


def test_live_steps_and_events_give_the_same_alarms(program, cases, tmp_path):
    for_prolog, expected = [], []
    for number, (rules, log) in enumerate(prologs.share(program, cases)):
        rows = [(START + 60 * row["step"], pairs(row)) for row in log.to_dict("records")]
        facts = "".join(
            f"reading(p, {name}, {time}, {value}).\n" for time, row in rows for name, value in row
        )
        calls = ", ".join(
            f"{time}-[{', '.join(f'{name}-({value})' for name, value in row)}]" for time, row in rows
        )
        goals = [f"m_start(S), drive([{calls}], S)", "m_events(p, Events), numbered(Events, N), say(N)"]
        for_prolog.append((rules, facts + (DRIVE if number == 0 else ""), goals))
        alarms, changes = by_monitor(rules, log)
        events, before = numbered(rules, of_state(changes)), 0
        for (time, _), standing in zip(rows, alarms, strict=True):
            expected.append(
                [[event for event in events if before < event[0] <= time], [*map(HEADS.index, standing)]]
            )
            before = time
        expected.append(events)
    assert prologs.answers(program, for_prolog, tmp_path) == expected


def reading_text(rules, name, value):
    if np.isnan(value):
        return ""
    text = atom(rules.states[name][int(value)], True) if name in rules.states else decimal(value, True)
    return f"({atom(name, True)})-({text})"


def test_live_steps_agree_on_any_model(program, tmp_path):
    for_prolog, expected = [], []
    for number, (rules, X) in enumerate(prologs.share(program, prologs.drawn(strategies.models, 40))):
        rules = rules.replace(window=max(4, min(rules.horizon, 30)), step=1, confirm=1 + number % 3)
        monitor, calls, changes = Monitor(rules), [], []
        for time, point in enumerate(np.hstack(X[:2]).T):
            monitor.update(point)
            changes += [(time, status.label) for status, _ in monitor.changes]
            cells = (reading_text(rules, *cell) for cell in zip(rules.variables, point, strict=True))
            calls.append(f"{time}-[{', '.join(filter(None, cells))}]")
        goal = f"m_start(S), all([{', '.join(calls)}], S, Events), numbered(Events, N), say(N)"
        for_prolog.append((rules, DRIVE + ALL if number == 0 else "", [goal]))
        expected.append(
            [[time, -1 if label is None else rules.classes.index(label)] for time, label in of_state(changes)]
        )
    assert prologs.answers(program, for_prolog, tmp_path) == expected


ALL = """
all(Calls, State, Events) :- all(Calls, State, _, Events).
all([], State, State, []).
all([Time-Readings|Calls], State0, State, Events) :-
    m_step(State0, Time, Readings, State1, Changes), append(Changes, Later, Events),
    all(Calls, State1, State, Later).
"""
TANK = RuleSet.from_table("""
variables heat flow
step 60
window 3
abnormal(heat) :- always(E, heat, above(80), now-1, now).  % the bearing's too hot
abnormal(flow) :- always(E, flow, below(3), now, now).
clear abnormal(heat) :- always(E, heat, below(70), now, now).
otherwise ok
""")


def asked(ask, goal, rules=TANK):
    return ask({"m": rules.to_prolog("m"), "own": ALL}, f"m_start(S0), nonvar(S0), {goal}")


def test_a_step_is_judged_again_when_more_of_its_readings_come(ask):
    calls = "[0-[heat-60], 0-[flow-9], 60-[heat-60, flow-1], 70-[flow-9], 70-[flow-0], 200-[], 210-[other-1]]"
    assert asked(ask, f"all({calls}, S0, Events), say(Events)") == [
        "[0-ok,60-abnormal,60-ok,120-unknown([flow])]"
    ]


def test_why_takes_a_state_and_gives_values_comments_and_deadbands(ask):
    goal = (
        "all([0-[heat-85, flow-9], 60-[heat-90, flow-9]], S0, S1, _), m_why(S1, Hot), say(Hot), "
        "all([120-[heat-75, flow-9]], S1, S2, _), m_why(S2, [Held|_]), say(Held), m_why(S0, None), say(None)"
    )
    assert [line.replace(" ", "") for line in asked(ask, goal)] == [
        "[clause(1,abnormal(heat),true,[comment(thebearing'stoohot),"
        "always(example,heat,above(80.0),now-1,now),measured(heat,85.0,90.0)])]",
        "clear(abnormal(heat),false,[not(always(example,heat,below(70.0),now,now)),measured(heat,75.0,75.0)])",
        "[no_class([heat,flow])]",
    ]


def test_mistakes_in_a_live_call_throw(ask):
    goals = [
        "all([600-[heat-60], 0-[heat-60]], S0, _)",
        "m_step(_, 0, [], _, _)",
        "m_step(nonsense, 0, [], _, _)",
        "m_step(S0, noon, [], _, _)",
        "m_step(S0, 0, [heat], _, _)",
        "m_step(S0, 0, [heat-hot], _, _)",
        "( retract(m_window(3)), assertz(m_window(4)), m_start(_), m_step(S0, 0, [], _, _) )",
    ]
    answers = asked(ask, ", ".join(f"error_of({goal}, E{n}), say(E{n})" for n, goal in enumerate(goals)))
    assert answers == ["domain_error", "instantiation_error", *["type_error"] * 4, "domain_error"]


def test_the_markers_are_those_of_python(ask):
    goal = "findall(W, ( m__unadmitted_marker(heat, M), W is round(M * 100) ), Ws), sort(Ws, L), say(L)"
    assert asked(ask, goal) == [str(sorted(round(100 * m) for m in CONVENTIONAL_MARKERS)).replace(" ", "")]


def test_the_state_does_not_grow(ask):
    rules = RuleSet.from_table(
        "step 1\nwindow 20\nhot :- sometimes(E, mean(x, 7), above(5), 6, now).\notherwise ok"
    )
    own = """
    go(Time, Last, S0, S) :-
        (   Time > Last -> S = S0
        ;   X is sin(Time), m_step(S0, Time, [x-X], S1, _), Next is Time + 1, go(Next, Last, S1, S)
        ).
    size(Term, Size) :- ( compound(Term) -> Term =.. [_|Parts], sizes(Parts, Size) ; Size = 1 ).
    sizes([], 1).
    sizes([Part|Parts], Size) :- size(Part, Own), sizes(Parts, Others), Size is Own + Others.
    """
    goal = "m_start(S0), go(0, 60, S0, S1), go(61, 420, S1, S2), size(S1, A), size(S2, B), say(A), say(B)"
    early, late = ask({"m": rules.to_prolog("m"), "own": own}, goal)
    assert early == late
