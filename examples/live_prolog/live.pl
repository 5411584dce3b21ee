% Load after boiler.pl. It reads terms Time-Readings from standard input, and tells of each change at once.
% The state lives in a fact, and the loop goes round by failing, which frees memory in GNU Prolog too.

:- dynamic(state/1).

main :-
    boiler_start(State),
    assertz(state(State)),
    repeat,
    read(Row),
    ( Row == end_of_file -> ! ; take(Row), fail ).

take(Time-Readings) :-
    state(Before),
    boiler_step(Before, Time, Readings, After, Changes),
    retractall(state(_)),
    assertz(state(After)),
    forall(member(When-Class, Changes), format("~w: the state is ~w~n", [When, Class])),
    boiler_alarms(Before, Old),
    boiler_alarms(After, New),
    forall(( member(Alarm, New), \+ member(Alarm, Old) ), began(Time, Alarm, After)),
    forall(( member(Alarm, Old), \+ member(Alarm, New) ), format("~w: ~w has ended~n", [Time, Alarm])),
    flush_output.

began(Time, Alarm, State) :-
    boiler_why(State, Why),
    forall(member(clause(_, Alarm, true, [comment(Comment), _, measured(Signal, Lowest, _)|_]), Why),
           format("~w: ~w, since ~w (~w is ~1f)~n", [Time, Alarm, Comment, Signal, Lowest])).
