% The state of a source, which changes once `confirm` windows in a row disagree with it.

%!  model_events(+Source, -Events) is det.
%   True if Events has a Time-Class for each change of state. No class is unknown(Variables).
model_events(Source, Events) :-
    model__caller(Home),
    model__public(model_events/2, model__events(Home, Source, Events)).

model__events(Home, Source, Events) :-
    model__program(Program),
    model__required(model_variables(Variables)),
    model__required(model_window(Window)),
    ( model__declared(model_confirm(Confirm)) -> true ; Confirm = 1 ),
    model__keep(Found,
                ( model__log(Home, Source, Variables, Grid, Channels),
                  model__last_position(Grid, Last),
                  model__unsettled(Channels, Window, Last, Stretches),
                  findall(Run, model__run(Stretches, Last, Channels, Window, Program, Run), Runs),
                  model__changes_of_state(Runs, Confirm, none(yet)-[], 0, Grid, Found)
                )),
    Events = Found.

% The steps whose window may differ from the one before. A long outage thus costs no more than a short one.
model__unsettled(Channels, Window, Last, Stretches) :-
    findall(Edge,
            ( Edge = 0
            ; model__member(_-Spells, Channels),
              model__member(spell(From, To, _), Spells),
              ( Edge = From ; To < Last, Edge is To + 1 )
            ),
            Unsorted),
    sort(Unsorted, Edges),
    findall(Edge-End, ( model__member(Edge, Edges), End is min(Edge + Window - 1, Last) ), Overlapping),
    model__set(Overlapping, Stretches).

% Each run(Position, Length, Verdict, Ranking) in order: that many steps from Position on have that verdict.
model__run([Position-End|Later], Last, Channels0, Window, Program, Run) :-
    First is Position - Window + 1,
    model__since(Channels0, First, Channels),
    Next is Position + 1,
    (   Position < End
    ->  Length = 1, Stretches = [Next-End|Later]
    ;   ( Later = [Resumed-_|_] -> Length is Resumed - Position ; Length is Last - Position + 1 ),
        Stretches = Later
    ),
    (   model__window(Channels, Window, Position, Series),
        model__step_verdict(First, Program, Series, Verdict),
        model__uncleared(Program, Ranking),
        Run = run(Position, Length, Verdict, Ranking)
    ;   model__run(Stretches, Last, Channels, Window, Program, Run)
    ).

model__since([], _, []).
model__since([Variable-Spells|Channels0], First, Channels) :-
    (   Spells = [spell(_, To, _)|Later], To < First
    ->  model__since([Variable-Later|Channels0], First, Channels)
    ;   Channels = [Variable-Spells|More],
        model__since(Channels0, First, More)
    ).

% Until the first window is full, a class must be proven.
model__step_verdict(First, Program, Series, Verdict) :-
    model__verdict(Program, Series, Found),
    (   Found = class(Winner, _, _), ( First >= 0 -> true ; model__stands(Program, any, Winner) )
    ->  model__label(Program, Winner, Verdict)
    ;   ( Found = none(Doubt) -> model__blamed(Program, Series, Doubt, Variables) ; Variables = [] ),
        ( First >= 0 -> Verdict = unknown(Variables) ; Verdict = unproven(Variables) )
    ).

% Count is how many verdicts in a row have disagreed with State. Latched are the classes whose deadbands apply.
model__changes_of_state([], _, _, _, _, []).
model__changes_of_state([run(Position, Length, Found, Ranking)|Runs], Confirm, State-Latched, Count, Grid, Events) :-
    model__held(Ranking, Latched, Found, Verdict),
    (   Verdict = unproven(Variables)       % it is passed over before the first state, and no class after it
    ->  ( State = none(_) -> Rest = Runs ; Rest = [run(Position, Length, unknown(Variables), Ranking)|Runs] ),
        model__changes_of_state(Rest, Confirm, State-Latched, Count, Grid, Events)
    ;   ( Verdict == State ; Verdict = unknown(_), State = unknown(_) )
    ->  model__changes_of_state(Runs, Confirm, State-Latched, 0, Grid, Events)
    ;   Count + Length >= Confirm
    ->  Confirming is Position + Confirm - Count - 1,
        model__time(Grid, Confirming, Time),
        Events = [Time-Verdict|More],
        model__latched(Ranking, Verdict, Latched, Later),
        model__changes_of_state(Runs, Confirm, Verdict-Later, 0, Grid, More)
    ;   Longer is Count + Length,
        model__changes_of_state(Runs, Confirm, State-Latched, Longer, Grid, Events)
    ).
