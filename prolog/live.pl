% Running an alarm in a live program, a step at a time.
%
% A state is model__state(Shape, Clock, Cells, Before, After). Clock is `unset`, or clock(Origin, Place) with a
% place as for model__placed/4. Cells are the readings of the latest step, and Before and After are the tracks on
% either side of it. Both are kept, so that a step can be judged again if more of its readings arrive.

%!  model_start(-State) is det.
%   True if State is that of a source before its first step. It also prepares the model as it now stands.
model_start(State) :-
    model__public(model_start/1, model__start(Found)),
    !,
    State = Found.

model__start(model__state(Shape, unset, NoCells, Track, Track)) :-
    model__prepare,
    model__prepared_part(reading, reading(Shape, _, _, _, NoCells)),
    model__first_track(Track).

%!  model_step(+State0, +Time, +Readings, -State, -Changes) is det.
%   True if Readings, a list of Variable-Value taken at Time, lead from State0 to State. An empty list says that
%   time has passed. Changes has a Time-Class for each change of state, as model_events/2 gives them.
model_step(State0, Time, Readings, State, Changes) :-
    model__public(model_step/5, model__tidily(Next-Found, model__step(State0, Time, Readings, Next, Found))),
    !,
    State = Next,
    Changes = Found.

model__step(State0, Time, Readings, model__state(Shape, Clock, Cells, Before, After), Events) :-
    model__prepared_part(reading, reading(Shape, Step, Variables, Channels, NoCells)),
    model__check_state(State0, Shape),
    State0 = model__state(_, Clock0, Cells0, Before0, After0),
    model__float(Time, Float),
    model__check_readings(Readings, Readings),
    model__clock(Clock0, Step, Time, Readings, Variables, Clock),
    Clock = clock(Origin, place(Position, _, _)),
    (   After0 = track(Position, _, _, _, alarm(Told, _, _))
    ->  Before = Before0,
        model__cells(Channels, Float, Readings, Cells0, Cells),
        model__stepped(Cells, Before, After, _, []),
        After = track(_, _, _, _, alarm(Now, _, _)),
        ( ( Now = none(_) ; model__same_state(Now, Told) ) -> Changes = [] ; Changes = [Position-Now] )
    ;   model__outage(Position, After0, Before, Changes, Middle),
        model__cells(Channels, Float, Readings, NoCells, Cells),
        model__stepped(Cells, Before, After, Middle, [])
    ),
    ( Step == none -> model__timed(Changes, Time, 0, Events) ; model__timed(Changes, Origin, Step, Events) ).

% A state of another model, or of this one before its signals or its alarms were edited, has other parts.
model__check_state(State, Shape) :-
    (   nonvar(State), State = model__state(Own, _, _, _, _)
    ->  ( Own == Shape -> true ; model__throw(domain_error(state_of_this_model, Own)) )
    ;   model__wrong(state, State)
    ).

model__check_readings(Readings, All) :-
    (   nonvar(Readings), Readings = [Reading|Rest]
    ->  ( nonvar(Reading), Reading = Name-_, atom(Name) -> true ; model__wrong(variable_and_value, Reading) ),
        model__check_readings(Rest, All)
    ;   Readings == []
    ->  true
    ;   var(Readings)
    ->  model__throw(instantiation_error)
    ;   model__throw(type_error(list, All))
    ).

% A call with none of the model's variables only shows that time has passed, and says nothing of the rows'
% spacing. In a model with no step, each call is one.
model__clock(unset, Step, Time, _, _, clock(Time, Place)) :-
    ( Step == none -> model__first_place(1.0, Place) ; model__first_place(Step, Place) ).
model__clock(clock(Origin, Place0), Step, Time, Readings, Variables, clock(Origin, Place)) :-
    Place0 = place(Position0, Before, Slack),
    Since is float(Time) - float(Origin),
    (   Step == none
    ->  Position is Position0 + 1,
        Place = place(Position, Before, Slack)
    ;   Since < Before, floor((Since + Slack) / Step) < Position0
    ->  Start is Origin + Position0 * Step,
        model__throw(domain_error(time_from(Start), Time))
    ;   model__member(Variable-_, Readings), model__among(Variable, Variables)
    ->  model__placed(Place0, Step, Since, Place)
    ;   Position is max(Position0, floor(Since / Step + 0.001)),       % 0.3 / 0.1 is a little under 3
        Place = place(Position, Before, Slack)
    ).

%!  model_alarms(+State, -Heads) is det.
%   True if Heads are the alarms that stand, the highest class first.
model_alarms(State, Heads) :-
    model__public(model_alarms/2, model__state_alarms(State, Found)),
    !,
    Heads = Found.

model__state_alarms(State, Heads) :-
    model__latest_track(State, track(_, _, _, _, Alarm)),
    model__prepared_part(deciding, deciding(_, _, Policy)),
    model__alarms(Policy, Alarm, Heads).

model__latest_track(State, Track) :-
    model__prepared_part(reading, reading(Shape, _, _, _, _)),
    model__check_state(State, Shape),
    State = model__state(_, _, _, _, Track).

%!  model__why_state(+State, -Why) is det.
%   True if Why has the reasons for the latest window of State, with measured values and comments. Before them
%   stand the `clear` clauses that keep an alarm standing although none of its clauses is true.
model__why_state(State, Why) :-
    model__latest_track(State, track(_, Sensors, _, _, _)),
    model__state_alarms(State, Alarms),
    model__prepared_part(moving, plan(Window, Gauges, _, _)),
    model__window(Gauges, Sensors, Window, Series),
    model__program(Program),
    model__why(any, Program, Series, Found),
    !,
    findall(Reason,
            (   (   model__uncleared(Alarms, Program, Plain)
                ;   model__member(_-(example-Plain), Found)
                ),
                model__detailed(Plain, Program, Series, Reason)
            ),
            Why).

model__uncleared(Alarms, program(_, _, Rules, _, _), clear(Head, Truth, Facts)) :-
    model__member(Head, Alarms),
    \+ model__is_true(clause(_, Head, _, _), Rules),
    \+ model__is_true(clear(_, Head, _, _), Rules),
    model__member(example-clear(_, Head, Condition, Formula), Rules),
    model__value(Formula, Truth),
    model__facts(Condition, Formula, fixed, one, Facts, []).

model__detailed(no_class(Variables), _, _, no_class(Variables)).
model__detailed(rule(Margin, Plain), _, Series, rule(Margin, Facts)) :- model__measured(Plain, Series, Facts).
model__detailed(clear(Head, Truth, Plain), _, Series, clear(Head, Truth, Facts)) :- model__measured(Plain, Series, Facts).
model__detailed(clause(Number, Head, Truth, Plain), program(_, _, Rules, _, _), Series, clause(Number, Head, Truth, Facts)) :-
    model__nth(Number, Rules, example-clause(_, _, Condition, _)),
    ( model__fact(model__comment(example, Head, Condition, Text)) -> Facts = [comment(Text)|Rest] ; Facts = Rest ),
    model__measured(Plain, Series, Rest).

% Each literal among the facts is followed by measured(Signal, Lowest, Highest) of the points in its interval.
model__measured([], _, []).
model__measured([Plain|Plains], Series, [Fact|Facts]) :-
    (   Plain =.. [Name, About, Inner], ( Name == at ; Name == because ), Inner = [_|_]
    ->  model__measured(Inner, Series, Detailed),
        Fact =.. [Name, About, Detailed],
        Facts = Rest
    ;   Fact = Plain,
        ( model__measurement(Plain, Series, Measurement) -> Facts = [Measurement|Rest] ; Facts = Rest )
    ),
    model__measured(Plains, Series, Rest).

model__measurement(Fact, Series, Measurement) :-
    (   ( Fact = not(Inner) ; Fact = unknown(Inner) ; model__definition(Fact, Inner) )
    ->  model__measurement(Inner, Series, Measurement)
    ;   model__formula(Fact, example, fixed, _, [test(Signal, _, job(_, at(Begin), Size), _)], []),
        arg(2, Fact, Written),
        model__track(Signal, Points, Series, _),
        model__drop(Begin, Points, From),
        model__take(Size, From, Interval),
        model__extremes(Interval, Least, Most),
        ( atom(Written) -> model__kind(Written, Kind) ; Kind = numbers ),
        model__in_words(Kind, Least, Lowest),
        model__in_words(Kind, Most, Highest),
        Measurement = measured(Written, Lowest, Highest)
    ).
