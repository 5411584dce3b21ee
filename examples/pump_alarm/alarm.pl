% Load after pump.pl and the facts of today.pl. A window is named by its start.

alarm(Window) :- pump_classify(Window, fault).

report :-
    forall(( alarm(Window), pump_explain(Window, [reason(_, Truth, Condition)|_]) ),
           format("ALARM in the half hour from ~w, since ~q is ~w~n", [Window, Condition, Truth])).
