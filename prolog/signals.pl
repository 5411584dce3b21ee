% Signals: variables, and arithmetic on them. Each step is done in numpy's order, to the last bit.

%!  model__signal(+Term, -Signal, -Variables, ?Tail) is det.
%   True if Signal is Term in the steps that compute it, with names written out, and it reads Variables.
model__signal(Term, Signal, Variables, Tail) :-
    (   var(Term)
    ->  model__throw(instantiation_error)
    ;   atom(Term)
    ->  (   model__declared(model_let(Term, Body))
        ->  model__operand(Body, Signal, Variables, Tail)
        ;   Signal = Term,
            Variables = [Term|Tail]
        )
    ;   number(Term)
    ->  ( model__in_bounds(Term, Float) -> true ; model__throw(domain_error(magnitude_up_to_1e150, Term)) ),
        Signal = constant(Float),
        Variables = Tail
    ;   model__written(Term, Operands, Signal)
    ->  ( Operands = [_], arg(2, Term, Written) -> model__valued(Written, Width), model__positive(Width) ; true ),
        model__operands(Operands, Variables, Tail)
    ;   model__wrong(signal, Term)
    ).

% One clause for each way to write a signal: its operands as Term-Signal, and what it makes of them.
model__written(A + B, [A-X, B-Y], arithmetic(+, X, Y)).
model__written(A - B, [A-X, B-Y], arithmetic(-, X, Y)).
model__written(A * B, [A-X, B-Y], arithmetic(*, X, Y)).
model__written(A / B, [A-X, B-Y], arithmetic(/, X, Y)).
model__written(-(A), [A-X], arithmetic(*, constant(-1.0), X)).
model__written(abs(A), [A-X], abs(X)).
model__written(mean(A, N), [A-X], Mean) :- model__mean(N, _, X, Mean).
model__written(slope(A, N), [A-X], change(W, Mean)) :- model__mean(N, W, X, Mean).
model__written(bend(A, N), [A-X], change(W, change(W, Mean))) :- model__mean(N, W, X, Mean).
model__written(jerk(A, N), [A-X], change(W, change(W, change(W, Mean)))) :- model__mean(N, W, X, Mean).
model__written(Term, [A-X, B-Y], arithmetic(Name, X, Y)) :-
    Term =.. [Name, A, Second|Others],
    ( Name == max ; Name == min ),
    ( Others == [] -> B = Second ; B =.. [Name, Second|Others] ).

% The width is unbound while a template is checked.
model__mean(Written, Width, Base, Mean) :-
    model__valued(Written, Width),
    ( Width == 1 -> Mean = Base ; Mean = mean(Width, Base) ).

model__operands([], Tail, Tail).
model__operands([Term-Signal|Operands], Variables, Tail) :-
    model__operand(Term, Signal, Variables, Middle),
    model__operands(Operands, Middle, Tail).

model__operand(Term, Signal, Variables, Tail) :-
    model__signal(Term, Signal, Variables, Tail),
    model__numeric(Term).

% A state variable has no arithmetic, and no order.
model__numeric(Term) :-
    ( atom(Term), model__kind(Term, words(_)) -> model__throw(type_error(numeric_signal, Term)) ; true ).

%!  model__family(+Signal, -Base, -Width) is det.
%   True if Signal is the mean of Width points of Base, or a change of that mean.
model__family(Signal, Base, Width) :-
    (   Signal = mean(Width, Base) -> true
    ;   Signal = change(Width, Earlier), model__family(Earlier, Base, Width) -> true
    ;   Base = Signal, Width = 1
    ).

%!  model__track(+Signal, -Points, +Known0, -Known) is det.
%   True if Points are those of Signal from position 0. Known pairs the signals so far with their points.
model__track(Signal, Points, Known0, Known) :-
    (   model__lookup(Known0, Signal, Found)
    ->  Points = Found,
        Known = Known0
    ;   Signal = sum(1, Base)
    ->  model__track(Base, Points, Known0, Known)
    ;   model__sources(Signal, Sources, Points, Goal),
        model__tracks(Sources, Known0, Known1),
        model__tidily(Points, Goal),
        Known = [Signal-Points|Known1]
    ).

model__tracks([], Known, Known).
model__tracks([Signal-Points|Sources], Known0, Known) :-
    model__track(Signal, Points, Known0, Known1),
    model__tracks(Sources, Known1, Known).

% One clause for each step: the signals that it is computed from, and the goal that does it.
model__sources(constant(Value), [ruler(series)-Ruler], Points, model__constant(Ruler, Value, Points)).
model__sources(arithmetic(Operator, A, B), [A-As, B-Bs], Points, model__combined(As, Bs, Operator, Points)).
model__sources(abs(A), [A-As], Points, model__absolute(As, Points)).
model__sources(sum(Width, A), [sum(Earlier, A)-As, sum(Later, A)-Bs], Points, model__sums(As, Later, Bs, Points)) :-
    ( Width mod 2 =:= 0 -> Later is Width // 2 ; Later = 1 ),
    Earlier is Width - Later.
model__sources(mean(Width, A), [sum(Width, A)-Sums], Points, model__divided(Sums, Divisor, Points)) :-
    Divisor is float(Width).
model__sources(change(Width, A), [A-As], Points, model__changes(As, Width, Points)).

% A constant has as many points as the longest variable.
model__known([], [ruler(series)-[]]).
model__known([Variable-Points|Series], [ruler(series)-Ruler, Variable-Points|Known]) :-
    model__known(Series, [_-Longest|Known]),
    length(Points, Length),
    length(Longest, Most),
    ( Length > Most -> Ruler = Points ; Ruler = Longest ).

model__constant([], _, []).
model__constant([_|Ruler], Value, [Value|Points]) :- model__constant(Ruler, Value, Points).

model__combined(As, Bs, Operator, Points) :-
    (   As = [A|MoreAs], Bs = [B|MoreBs]
    ->  (   float(A), float(B), model__operation(Operator, A, B, Result), abs(Result) =< 1.0e150
        ->  Points = [Result|More]
        ;   Points = [missing|More]
        ),
        model__combined(MoreAs, MoreBs, Operator, More)
    ;   Points = []
    ).

model__operation(+, A, B, Result) :- Result is A + B.
model__operation(-, A, B, Result) :- Result is A - B.
model__operation(*, A, B, Result) :- Result is A * B.
model__operation(max, A, B, Result) :- Result is max(A, B).
model__operation(min, A, B, Result) :- Result is min(A, B).
model__operation(/, A, B, Result) :- abs(A) < abs(B) * 1.0e155, Result is A / B.    % else it might throw

model__absolute([], []).
model__absolute([A|As], [Point|Points]) :-
    ( float(A) -> Point is abs(A) ; Point = missing ),
    model__absolute(As, Points).

model__sums(Earliers, Lag, Laters, Sums) :-
    model__lagged(Lag, Laters, Shifted, Sums, Rest),
    model__added(Shifted, Earliers, Rest).

model__added([], _, []).
model__added([Later|Laters], [Earlier|Earliers], [Sum|Sums]) :-
    ( float(Later), float(Earlier) -> Sum is Earlier + Later ; Sum = missing ),
    model__added(Laters, Earliers, Sums).

model__divided([], _, []).
model__divided([Sum|Sums], Divisor, [Mean|Means]) :-
    ( float(Sum) -> Mean is Sum / Divisor ; Mean = missing ),
    model__divided(Sums, Divisor, Means).

model__changes(Points, Lag, Changes) :-
    model__lagged(Lag, Points, Shifted, Changes, Rest),
    model__subtracted(Shifted, Points, Rest).

model__subtracted([], _, []).
model__subtracted([Later|Laters], [Earlier|Earliers], [Point|Points]) :-
    (   float(Later), float(Earlier), Change is Later - Earlier, abs(Change) =< 1.0e150
    ->  Point = Change
    ;   Point = missing
    ),
    model__subtracted(Laters, Earliers, Points).

% The first Lag results are missing, since they would read before position 0.
model__lagged(Lag, Points, Shifted, Results, Rest) :-
    (   Lag > 0, Points = [_|Later]
    ->  Results = [missing|More],
        Fewer is Lag - 1,
        model__lagged(Fewer, Later, Shifted, More, Rest)
    ;   Shifted = Points,
        Results = Rest
    ).
