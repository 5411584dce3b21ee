% A knowledge base with rules of its own, which asks two learned models.
% Load it after pulse.pl and chart.pl.

feeds(press, lathe).
feeds(lathe, kiln).

drifting(Machine) :- chart_classify(Machine, Pattern), trend(Pattern).

trend('Increasing trend').
trend('Decreasing trend').

% A machine needs a look if its current builds up slowly, or if the machine that it feeds is drifting.
inspect(Machine, slow_start) :- pulse_classify(Machine, 'Bell').
inspect(Machine, feeds_drifting(Next)) :- feeds(Machine, Next), drifting(Next).
% A literal needs no model behind it.
inspect(Machine, oversize) :- chart_holds(sometimes(Machine, diameter, above(45), 0, 59)).

report :-
    chart_load('readings.pl'),
    forall(inspect(Machine, Reason), (write(Machine), write(': '), write(Reason), nl)).
