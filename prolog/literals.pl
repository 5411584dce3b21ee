% The literals. Intervals include both ends, and a region holds the values with Low < V =< High.

%!  model_truth(+Condition, -Truth) is nondet.
%   True if Truth, one of `true`, `false` and `unknown`, is that of Condition: a literal, not(Literal)
%   or a conjunction. It is deterministic if the example in Condition is given.
model_truth(Condition, Truth) :-
    model__subject(Condition, Example),
    model__condition(Condition, Example, Formula, Tests, []),
    model__plan(Tests, Plan),
    findall(Variable, model__member(Variable-_, Plan), Variables),
    (   var(Example), model__declared(model_variables(Own))
    ->  findall(Variable, ( model__member(Variable, Own) ; model__member(Variable, Variables) ), Needed),
        model__examples(Needed, Examples),
        model__member(Example, Examples)
    ;   true
    ),
    model__example(Example, Variables, Series),
    model__keep(Found, ( model__measure(Plan, Series), model__value(Formula, Found) )),
    Truth = Found.

%!  model_holds(+Condition) is nondet.
%   True if Condition is true, and neither false nor unknown.
model_holds(Condition) :-
    model_truth(Condition, true).

model__subject(Condition, Example) :-
    (   \+ compound(Condition) -> model__wrong(literal, Condition)
    ;   ( Condition = (First, _) ; Condition = not(First) ) -> model__subject(First, Example)
    ;   arg(1, Condition, Example)
    ).

% One clause a predicate: its example, variable and interval, and the kernel that decides it.
model__predicate(point_le(E, V, Point, T), E, V, Point, Point, count(Low, High, 1, 0)) :-
    model__inline(at_most(T), Low, High).
model__predicate(increases(E, V, Begin, End, D), E, V, Begin, End, change(1.0, Amount)) :-
    model__float(D, Amount).
model__predicate(decreases(E, V, Begin, End, D), E, V, Begin, End, change(-1.0, Amount)) :-
    model__float(D, Amount).
model__predicate(stays(E, V, Begin, End, D), E, V, Begin, End, range(Amount)) :-
    model__float(D, Amount).
model__predicate(always(E, V, Region, Begin, End), E, V, Begin, End, Kernel) :-
    model__predicate(true_percentage(E, V, Region, Begin, End, 100), E, V, Begin, End, Kernel).
model__predicate(sometimes(E, V, Region, Begin, End), E, V, Begin, End, count(Low, High, 1, Spare)) :-
    model__bounds(Region, V, Low, High),
    model__size(Begin, End, N),
    Spare is N - 1.
model__predicate(true_percentage(E, V, Region, Begin, End, P), E, V, Begin, End, count(Low, High, Needed, Spare)) :-
    model__bounds(Region, V, Low, High),
    model__size(Begin, End, N),
    model__whole(P, 1, 100),
    Needed is (P * N + 99) // 100,
    Spare is N - Needed.

%!  model__condition(+Condition, +Example, -Formula, -Tests, ?Tail) is det.
%   Check Condition. Formula combines the truths that model__measure/2 will bind in Tests.
model__condition(Condition, Example, Formula, Tests, Tail) :-
    (   nonvar(Condition), Condition = (First, Second)
    ->  Formula = both(FirstFormula, SecondFormula),
        model__condition(First, Example, FirstFormula, Tests, Middle),
        model__condition(Second, Example, SecondFormula, Middle, Tail)
    ;   Tests = [Test|Tail],
        model__literal(Condition, Example, Formula, Test)
    ).

model__literal(Literal, Example, Formula, Test) :-
    (   var(Literal)
    ->  model__throw(instantiation_error)
    ;   Literal = not(Affirmed)
    ->  Formula = negated(Inner),
        model__literal(Affirmed, Example, Inner, Test)
    ;   model__predicate(Literal, Subject, Variable, Begin, End, Kernel)
    ->  ( Subject == Example -> true ; model__throw(domain_error(literal_of_the_same_example, Literal)) ),
        model__size(Begin, End, _),
        model__variable(Variable, Base, Width, Order),
        % A derived variable's list starts at its first possible position.
        Skip is Begin - ((Order + 1) * Width - 1),
        Count is End - Begin + 1,
        Formula = measured(Truth),
        Test = Base-(Width-(Order-test(Kernel, Skip, Count, Truth)))
    ;   model__throw(domain_error(literal, Literal))
    ).

model__variable(Variable, Base, Width, Order) :-
    (   atom(Variable)
    ->  Base = Variable, Width = 1, Order = 0
    ;   nonvar(Variable), model__derived(Variable, Base, Width, Order)
    ->  ( atom(Base) -> true ; model__wrong(atom, Base) ),
        model__whole(Width, 1, 10000000)
    ;   model__wrong(variable_name, Variable)
    ).

model__derived(mean(Base, Width), Base, Width, 0).
model__derived(slope(Base, Width), Base, Width, 1).
model__derived(bend(Base, Width), Base, Width, 2).
model__derived(jerk(Base, Width), Base, Width, 3).

% No point comes near 1.0e300, so it serves as infinity, which ISO Prolog lacks.
model__inline(above(T), Low, 1.0e300) :- model__float(T, Low).
model__inline(at_most(T), -1.0e300, High) :- model__float(T, High).
model__inline(between(From, To), Low, High) :-
    model__float(From, Low),
    model__float(To, High),
    ( Low < High -> true ; model__throw(domain_error(region, between(From, To))) ).

model__bounds(Region, Variable, Low, High) :-
    (   compound(Region), model__inline(Region, Low, High)
    ->  true
    ;   \+ ground(Region-Variable)
    ->  model__throw(instantiation_error)
    ;   ( Region = region(First), Last = First ; Region = region(First, Last) )
    ->  (   model__declared(model_cuts(Variable, Cuts))
        ->  model__union(Cuts, First, Last, Low, High)
        ;   model__throw(existence_error(cuts, Variable))
        )
    ;   \+ atom(Region)
    ->  model__throw(type_error(region, Region))     % such as 1_4, which may have been read as 14
    ;   model__declared(model_region(Variable, Region, Inline))
    ->  ( nonvar(Inline), model__inline(Inline, Low, High) -> true ; model__wrong(region, Inline) )
    ;   model__throw(existence_error(region, Variable-Region))
    ).

model__union(Cuts, First, Last, Low, High) :-
    ( Cuts = [_|_], model__rising(Cuts, Edges) -> true ; model__throw(domain_error(rising_cuts, Cuts)) ),
    length(Edges, Regions),
    model__whole(First, 1, Regions),
    model__whole(Last, First, Regions),
    model__nth(First, [-1.0e300|Edges], Low),
    model__nth(Last, Edges, High).

model__rising([], [1.0e300]).
model__rising([Cut|Cuts], [Edge, Next|Edges]) :-
    model__float(Cut, Edge),
    model__rising(Cuts, [Next|Edges]),
    ( Cuts == [] -> true ; Edge < Next ).

model__nth(Number, List, Item) :-
    Before is Number - 1,
    model__drop(Before, List, [Item|_]).

model__size(Begin, End, N) :-
    model__whole(Begin, 0, 10000000),
    model__whole(End, Begin, 10000000),
    N is End - Begin + 1.

model__whole(Number, Least, Most) :-
    (   \+ integer(Number) -> model__wrong(integer, Number)
    ;   Number >= Least, Number =< Most -> true
    ;   model__throw(domain_error(between(Least, Most), Number))
    ).

model__float(Number, Float) :-
    ( number(Number) -> Float is float(Number) ; model__wrong(number, Number) ).

%!  model__value(+Formula, -Truth) is det.
model__value(measured(Truth), Truth).
model__value(negated(Formula), Truth) :-
    model__value(Formula, Affirmed),
    model__opposite(Affirmed, Truth).
model__value(both(First, Second), Truth) :-
    model__value(First, FirstTruth),
    model__value(Second, SecondTruth),
    ( ( FirstTruth == true ; SecondTruth == false ) -> Truth = SecondTruth ; Truth = FirstTruth ).

model__opposite(true, false).
model__opposite(false, true).
model__opposite(unknown, unknown).

%!  model__plan(+Tests, -Plan) is det.
%   Group Tests by measured variable and then by width, so that nothing is derived twice.
model__plan(Tests, Plan) :-
    model__grouped(Tests, ByBase),
    model__regrouped(ByBase, Plan).

model__regrouped([], []).
model__regrouped([Base-Tests|Groups], [Base-ByWidth|Plan]) :-
    model__grouped(Tests, ByWidth),
    model__regrouped(Groups, Plan).

%!  model__measure(+Plan, +Series) is det.
%   Bind the truth of each test in Plan.
model__measure([], _).
model__measure([Base-ByWidth|Plan], Series) :-
    ( model__lookup(Series, Base, Points) -> true ; model__throw(existence_error(variable, Base)) ),
    model__keep(ByWidth, model__widths(ByWidth, [1-Points])),
    model__measure(Plan, Series).

model__widths([], _).
model__widths([Width-Tests|Groups], Known0) :-
    model__sum(Width, Sums, Known0, Known),
    model__grouped(Tests, ByOrder),
    model__keep(ByOrder, ( model__mean(Width, Sums, Means), model__orders(ByOrder, Width, 0, Means) )),
    model__widths(Groups, Known).

model__orders([], _, _, _).
model__orders([Order-Tests|Groups], Width, Order0, Points0) :-
    Times is Order - Order0,
    model__differenced(Times, Width, Points0, Points),
    findall(Test, ( model__member(Test, Tests), model__test(Test, Points) ), Tests),
    model__orders(Groups, Width, Order, Points).

% The kernels get the points from the interval's start, and the count of positions left in it.
% Whole is false if the interval starts before the variable does.
model__test(test(Kernel, Skip, Count, Truth), Points) :-
    model__drop(Skip, Points, From),
    ( Skip >= 0 -> Whole = true, Left = Count ; Whole = false, Left is Count + Skip ),
    model__kernel(Kernel, From, Left, Whole, Truth).

model__kernel(count(Low, High, Needed, Spare), Points, Left, _, Truth) :-
    model__count(Points, Left, Low, High, Needed, Spare, Truth).
model__kernel(change(Sign, Amount), Points, Left, Whole, Truth) :-
    (   Whole == true, Points = [First|_], float(First), model__nth(Left, Points, Last), float(Last)
    ->  ( Sign * (Last - First) >= Amount -> Truth = true ; Truth = false )
    ;   Truth = unknown
    ).
model__kernel(range(Amount), Points, Left, Whole, Truth) :-
    model__range(Points, Left, 1.0e300, -1.0e300, Amount, Whole, Truth).

% True once Needed points are inside, and false once more than Spare are outside.
model__count([], _, _, _, _, _, unknown).
model__count([Point|Points], Left, Low, High, Needed, Spare, Truth) :-
    Fewer is Left - 1,
    (   Fewer < 0
    ->  Truth = unknown
    ;   atom(Point)
    ->  model__count(Points, Fewer, Low, High, Needed, Spare, Truth)
    ;   Point =< High, Point > Low
    ->  (   Needed =:= 1
        ->  Truth = true
        ;   StillNeeded is Needed - 1,
            model__count(Points, Fewer, Low, High, StillNeeded, Spare, Truth)
        )
    ;   Spare =:= 0
    ->  Truth = false
    ;   StillSpare is Spare - 1,
        model__count(Points, Fewer, Low, High, Needed, StillSpare, Truth)
    ).

model__range(Points, Left, Min0, Max0, Amount, Whole, Truth) :-
    (   Left > 0, Points = [Point|Rest]
    ->  Fewer is Left - 1,
        (   atom(Point)
        ->  model__range(Rest, Fewer, Min0, Max0, Amount, false, Truth)
        ;   Point >= Min0, Point =< Max0
        ->  model__range(Rest, Fewer, Min0, Max0, Amount, Whole, Truth)
        ;   Min is min(Min0, Point),
            Max is max(Max0, Point),
            ( Max - Min > Amount -> Truth = false ; model__range(Rest, Fewer, Min, Max, Amount, Whole, Truth) )
        )
    ;   Left =< 0, Whole == true
    ->  Truth = true
    ;   Truth = unknown
    ).
