% Following a source from one step to the next. model_events/2 and model_step/5 both do it from here.
%
% A track is all that is kept of a source after a step: track(Position, Sensors, Histories, Judged, Alarm).
% Each variable that the rules use has a sensor(Latest, History, Calm, Still). Latest is as for model__held/6, Calm
% counts the latest points that were present and not wild, and Still counts the steps since the value changed.
% Judged is judged(Findings, Evidence, Steady), by which a window that shows nothing new costs no second verdict.

%!  model_events(+Source, -Events) is det.
%   True if Events has a Time-Class for each change of state. No class is unknown(Variables).
model_events(Source, Events) :-
    model__caller(Home),
    model__public(model_events/2, model__events(Home, Source, Events)).

model__events(Home, Source, Events) :-
    model__prepare,
    model__prepared_part(reading, reading(_, _, _, Channels, _)),
    model__keep(Found,
                ( model__log(Home, Source, Channels, grid(Origin, Step, _), Steps),
                  model__first_track(Track),
                  model__fold(Steps, Track, _, Changes, []),
                  model__timed(Changes, Origin, Step, Found)
                )),
    Events = Found.

model__timed([], _, _, []).
model__timed([Position-State|Changes], Origin, Step, [Time-State|Events]) :-
    Time is Origin + Position * Step,
    model__timed(Changes, Origin, Step, Events).

% Checking and planning a model takes longer than many steps, so it is done once, and kept in three parts:
%   reading: reading(Shape, Step, Variables, Channels, NoCells), where Shape is what a track depends on;
%   moving: plan(Window, Gauges, Plan, Truths), with a gauge(Channel, Floor, Ceiling, Flatness) for each variable;
%   deciding: deciding(Truths, Program, Policy).
:- dynamic(model__kept_part/2).
:- initialization(retractall(model__kept_part(_, _))).

model__prepare :-
    \+ \+ ( model__parts_of_model(Parts),
            retractall(model__kept_part(_, _)),
            \+ ( model__member(Name-Part, Parts), model__storable(Part, Stored), \+ assertz(model__kept_part(Name, Stored)) )
          ).

model__prepared_part(Name, Part) :-
    ( model__fact(model__kept_part(Name, Found)) -> Part = Found ; model__prepare, model__prepared_part(Name, Part) ).

model__parts_of_model([ reading-reading(Shape, Step, Variables, Channels, NoCells),
                        moving-plan(Window, Gauges, Plan, Truths),
                        deciding-deciding(Truths, program(Classes, Bias, Rules, plan([], []), Used), Policy)
                      ]) :-
    model__program(Program),
    Program = program(Classes, Bias, Rules, _, Used),
    model__required(model_window(Window)),
    model__required(model_variables(Variables)),
    ( model__declared(model_step(Declared)) -> Step = Declared ; Step = none ),
    model__channels(Used, Channels),
    model__no_cells(Channels, NoCells),
    findall(Gauge, ( model__member(Channel, Channels), model__gauge(Channel, Gauge) ), Gauges),
    model__moving_plan(Program, Window, Plan, Truths),
    model__policy(Program, Policy),
    Plan = moving(_, Nodes, _, _),
    findall(Operation-Depth, model__member(node(Operation, _, Depth, _), Nodes), Signals),
    Policy = policy(_, Heads, _, _),
    Shape = shape(Step, Window, Used, Signals, Heads).

model__gauge(Channel, gauge(Channel, Floor, Ceiling, Flatness)) :-
    Channel = channel(Variable, _, _, _, _),
    (   model__trusted(Variable, Floor, Ceiling, Flatness)
    ->  true
    ;   Floor = -1.0e300, Ceiling = 1.0e300, Flatness = may_be_flat
    ).

model__first_track(track(-1, Sensors, Histories, judged(none, none, false), Alarm)) :-
    model__prepared_part(moving, plan(_, Gauges, moving(_, Nodes, _, _), _)),
    model__prepared_part(deciding, deciding(_, _, Policy)),
    findall(sensor(0-missing, [], 0, 0), model__member(_, Gauges), Sensors),
    findall([], model__member(_, Nodes), Histories),
    model__no_alarm(Policy, Alarm).

%!  model__fold(+Steps, +Track0, -Track, -Changes, ?Tail) is det.
%   True if Steps, each Position-Cells, take Track0 to Track with Changes, each Position-State. The list is done
%   in halves, so that a system with no garbage collector keeps only a few tracks at a time.
model__fold(Steps, Track0, Track, Changes, Tail) :-
    length(Steps, Count),
    model__fold(Count, Steps, Track0, Track, Changes, Tail).

model__fold(Count, Steps, Track0, Track, Changes, Tail) :-
    (   Count =:= 1
    ->  Steps = [Position-Cells|_],
        model__outage(Position, Track0, Track1, Changes, Middle),
        model__stepped(Cells, Track1, Track, Middle, Tail),
        !
    ;   Half is Count // 2,
        Others is Count - Half,
        model__drop(Half, Steps, Later),
        model__tidily(Track1-Changes-Middle, model__fold(Half, Steps, Track0, Track1, Changes, Middle)),
        model__tidily(Track-Middle-Tail, model__fold(Others, Later, Track1, Track, Middle, Tail))
    ).

%!  model__outage(+Resumed, +Track0, -Track, -Changes, ?Tail) is det.
%   True if Track is Track0 after the steps before the position Resumed, which have no readings. Until a hold runs
%   out, all windows after the first whole one are the same, so a long outage costs no more than a short one.
model__outage(Resumed, Track0, Track, Changes, Tail) :-
    Track0 = track(Position, Sensors, _, _, _),
    (   Resumed =:= Position + 1
    ->  Track = Track0,
        Changes = Tail
    ;   model__prepared_part(moving, plan(Window, Gauges, _, _)),
        End is Resumed - 1,
        model__alike_until(Gauges, Sensors, Position, End, Until),
        ( Until - Position > Window -> Count = Window ; Count is Until - Position ),
        model__no_cells(Gauges, NoCells),
        model__blank_steps(Count, Position, NoCells, Steps),
        model__fold(Steps, Track0, Track1, Changes, Middle),
        model__repeated_until(Until, Track1, Track2, Middle, Later),
        model__outage(Resumed, Track2, Track, Later, Tail)
    ).

% Until is End, or else the first position after Position that is the last of a hold.
model__alike_until([], [], _, Until, Until).
model__alike_until([gauge(channel(_, _, _, Hold, _), _, _, _)|Gauges], [sensor(At-_, _, _, _)|Sensors], Position, End, Until) :-
    ( Hold \== always, Last is At + Hold, Last > Position, Last < End -> Sooner = Last ; Sooner = End ),
    model__alike_until(Gauges, Sensors, Position, Sooner, Until).

model__blank_steps(Count, Before, NoCells, Steps) :-
    (   Count =:= 0
    ->  Steps = []
    ;   Position is Before + 1,
        Fewer is Count - 1,
        Steps = [Position-NoCells|More],
        model__blank_steps(Fewer, Position, NoCells, More)
    ).

model__repeated_until(Until, Track0, Track, Changes, Tail) :-
    Track0 = track(Position, Sensors, Histories, judged(Findings, Evidence, _), Alarm0),
    (   Until =:= Position
    ->  Track = Track0,
        Changes = Tail
    ;   model__prepared_part(deciding, deciding(_, _, Policy)),
        First is Position + 1,
        model__follow(Policy, Evidence, First, Until, Alarm0, Alarm, Changes, Tail),
        Track = track(Until, Sensors, Histories, judged(Findings, Evidence, false), Alarm)
    ).

%!  model__stepped(+Cells, +Track0, -Track, -Changes, ?Tail) is det.
%   True if the next step, which has Cells, takes Track0 to Track. A verdict depends only on the Findings. An alarm
%   that one such step left as it was is Steady, since more of them will do the same.
model__stepped(Cells, track(Before, Sensors0, Histories0, Judged0, Alarm0), Track, Changes, Tail) :-
    Position is Before + 1,
    model__prepared_part(moving, plan(Window, Gauges, moving(Inputs, Nodes, Tests, Rest), Truths)),
    model__sensed(Gauges, Cells, Sensors0, Position, Window, Sensors, Inputs, Healths),
    model__extended(Nodes, Position, Histories0, Histories),
    model__test_histories(Tests),
    (   Rest = plan([], _)
    ->  true
    ;   model__keep(Truths, ( model__window(Gauges, Sensors, Window, Series), model__measure(Rest, Series) ))
    ),
    ( Position + 1 < Window -> Filling = true ; Filling = false ),
    Findings = findings(Truths, Healths, Filling),
    Track = track(Position, Sensors, Histories, Judged, Alarm),
    (   Judged0 = judged(Findings, _, true)
    ->  Judged = Judged0,
        Alarm = Alarm0,
        Changes = Tail
    ;   model__prepared_part(deciding, deciding(Truths, Program, Policy)),
        (   Judged0 = judged(Findings, Evidence, _)
        ->  true
        ;   Evidence = Verdict-Calls,
            model__keep(Evidence,
                        ( model__window(Gauges, Sensors, Window, Series),
                          model__evidence(Program, Policy, Series, Filling, Verdict, Calls)
                        ))
        ),
        model__follow(Policy, Evidence, Position, Position, Alarm0, Alarm, Changes, Tail),
        ( Alarm == Alarm0 -> Steady = true ; Steady = false ),
        Judged = judged(Findings, Evidence, Steady)
    ).

% Gives each sensor its next point. Its health is `sound` if the two counts show that its window is whole, not wild
% and not flat. Only otherwise is the window itself looked at.
model__sensed([], [], [], _, _, [], [], []).
model__sensed([Gauge|Gauges], [Cell|Cells], [sensor(Latest0, Old, Calm0, Still0)|Sensors0], Position, Window,
              [sensor(Latest, History, Calm, Still)|Sensors], [History|Inputs], [Health|Healths]) :-
    Gauge = gauge(Channel, Floor, Ceiling, Flatness),
    model__held(Cell, Channel, Position, Latest0, Latest, Point),
    model__pushed(Point, Old, Window, Position, History),
    ( float(Point), Point >= Floor, Point =< Ceiling -> Calm is min(Calm0 + 1, Window) ; Calm = 0 ),
    (   Calm > 1, Old = [Previous|_], abs(Point - Previous) > 1.0e-9 * abs(Point)      % well past any rounding
    ->  Still = 0
    ;   Still is min(Still0 + 1, Window)
    ),
    (   Calm =:= Window, ( Still + 1 < Window ; Flatness == may_be_flat )
    ->  Health = sound
    ;   model__health(Channel, History, Window, Health)
    ),
    model__sensed(Gauges, Cells, Sensors0, Position, Window, Sensors, Inputs, Healths).

model__health(channel(Variable, _, _, _, _), History, Window, Health) :-
    model__take(Window, History, Points),
    (   \+ model__extremes(Points, _, _) -> Presence = dead
    ;   length(Points, Window), \+ model__among(missing, Points) -> Presence = whole
    ;   Presence = gaps
    ),
    (   model__suspect(Variable, Points, Window) -> Health = suspect(Presence)
    ;   Presence == whole -> Health = sound
    ;   Health = Presence
    ).

% Series is the latest window of each variable.
model__window([], [], _, []).
model__window([gauge(channel(Variable, _, _, _, _), _, _, _)|Gauges], [sensor(_, History, _, _)|Sensors], Window,
              [Variable-Points|Series]) :-
    model__oldest_first(Window, History, [], Points),
    model__window(Gauges, Sensors, Window, Series).
