% A classifier of time series, written by ilpboost. Ask pump_classify(Example, Class).
:- if(current_prolog_flag(dialect, swi)).
:- encoding(utf8).
:- endif.

% These let a clause be added anywhere in the file, or asserted.
:- dynamic([pump_format/1, pump_classes/1, pump_labels/1, pump_variables/1, pump_step/1,
            pump_window/1, pump_cuts/2, pump_region/3, pump_probabilities/1, pump_stop/2,
            pump_bias/1, pump_rule/3, pump_rule/4, pump_tree/2]).
:- discontiguous([pump_cuts/2, pump_region/3, pump_stop/2, pump_bias/1,
                  pump_rule/3, pump_rule/4, pump_tree/2, pump_classes/1, pump_variables/1]).

pump_format(1).
pump_classes([fine, 'Worn seal']).
pump_variables([heat, 'Oil Flow']).
pump_step(60).
pump_window(40).
pump_cuts(heat, [30.0, 50.0, 70.0]).
pump_region(heat, hot, above(80.0)).
pump_probabilities(softmax).
pump_stop(10, 3.5).
pump_bias([0.5, -0.5]).
pump_rule(E, always(E, heat, hot, 0, 3), [-1.25, 1.25]).
pump_rule(E, (sometimes(E, heat, region(3, 4), 0, 5), not(stays(E, 'Oil Flow', 1, 4, 0.5))), [-0.75, 0.75]).
pump_rule(E, point_le(E, slope(heat, 2), 4, 0.25), [-0.1, -2.0], [-2.5, -0.1]).
pump_tree(E, split(decreases(E, 'Oil Flow', 2, 5, 1.5), 0.25,
  [0.1, 0.9],
  split(true_percentage(E, mean(heat, 3), between(20.0, 40.0), 2, 5, 50), 0.6,
    [1.0, 0.0],
    [0.5, 0.5]))).

% ---- ilpboost runtime: begin ----
% Examples, their series and the variables derived from them.
% Predicates with two underscores are internal. No library is used, since systems differ in theirs.

:- if(current_prolog_flag(dialect, swi)).
:- set_prolog_flag(optimise, true).      % compiles arithmetic, until the end of this file
:- endif.

%!  pump_load(+File) is det.
%   Assert the clauses of File, and skip its directives. GNU Prolog's consult/1 runs out of stack
%   on a long series or a large model, and this does not.
pump_load(File) :-
    (   current_prolog_flag(dialect, swi)
    ->  open(File, read, Stream, [encoding(utf8)])
    ;   open(File, read, Stream)
    ),
    catch(pump__assert_all(Stream), Error, (close(Stream), throw(Error))),
    close(Stream).

pump__assert_all(Stream) :-
    repeat,
    read(Stream, Term),
    (   Term == end_of_file
    ->  !
    ;   Term \= (:- _),
        assertz(Term),
        fail
    ).

%!  pump__example(?Example, +Variables, -Series) is nondet.
%   True if Series pairs each of Variables with its points in Example: floats, or `missing`.
%   An unbound Example takes, once each, the names that have all of Variables.
pump__example(Example, Variables, Series) :-
    (   var(Example)
    ->  pump__examples(Variables, Examples),
        pump__member(Example, Examples)
    ;   true
    ),
    pump__series(Variables, Variables, Example, Series).

pump__examples([Variable|Variables], Examples) :-
    findall(Example, pump__optional(series(Example, Variable, _)), Found),
    pump__numbered(Found, 1, Numbered),
    pump__grouped(Numbered, Groups),
    findall(Number-Example,
            ( pump__member(Example-[Number|_], Groups),
              \+ ( pump__member(Other, Variables), \+ pump__optional(series(Example, Other, _)) )
            ),
            Firsts),
    keysort(Firsts, InOrder),
    findall(Example, pump__member(_-Example, InOrder), Examples).

pump__series([], _, _, []).
pump__series([Variable|Rest], Variables, Example, [Variable-Points|Series]) :-
    (   pump__values(Example, Variables, Variable, Values)
    ->  pump__points(Values, Points)
    ;   ( Example = [_|_] -> Culprit = Variable ; Culprit = series(Example, Variable) ),
        pump__throw(existence_error(series, Culprit))
    ),
    pump__series(Rest, Variables, Example, Series).

pump__values(Example, Variables, Variable, Values) :-
    (   Example = [First|_], nonvar(First), First = _-_
    ->  pump__lookup(Example, Variable, Values)
    ;   ( Example == [] ; Example = [_|_] )
    ->  ( Variables = [_] -> Values = Example ; pump__throw(domain_error(values_for_each_of(Variables), list)) )
    ;   ground(Example)
    ->  pump__optional(series(Example, Variable, Values))
    ;   pump__throw(instantiation_error)
    ).

pump__points(Values, Points) :-
    (   Values == []
    ->  Points = []
    ;   nonvar(Values), Values = [Value|Rest]
    ->  (   number(Value), Value =< 1.0e150, Value >= -1.0e150
        ->  Point is float(Value)
        ;   pump__gap(Value),
            Point = missing
        ),
        Points = [Point|More],
        pump__points(Rest, More)
    ;   pump__wrong(list, Values)
    ).

pump__gap(Value) :-
    (   Value == missing -> true
    ;   \+ number(Value) -> pump__wrong(number_or_missing, Value)
    ;   Value =\= Value -> true
    ;   pump__throw(domain_error(magnitude_up_to_1e150, Value))
    ).

%!  pump__sum(+Width, -Sum, +Known0, -Known) is det.
%   True if Sum lists the sums of Width points, the first of which ends at position Width - 1.
%   Known pairs widths with their sums. The order of addition is numpy's, to the last bit.
pump__sum(Width, Sum, Known0, Known) :-
    (   pump__lookup(Known0, Width, Found)
    ->  Sum = Found,
        Known = Known0
    ;   ( Width mod 2 =:= 0 -> Earlier is Width // 2 ; Earlier is Width - 1 ),
        Later is Width - Earlier,
        pump__sum(Earlier, EarlierSum, Known0, Known1),
        pump__lookup(Known1, Later, LaterSum),
        pump__drop(Earlier, LaterSum, Shifted),
        pump__added(Shifted, EarlierSum, Sum),
        Known = [Width-Sum|Known1]
    ).

pump__added([], _, []).
pump__added([Later|Laters], [Earlier|Earliers], [Sum|Sums]) :-
    ( float(Later), float(Earlier) -> Sum is Earlier + Later ; Sum = missing ),
    pump__added(Laters, Earliers, Sums).

pump__mean(Width, Sums, Means) :-
    (   Width =:= 1
    ->  Means = Sums
    ;   Divisor is float(Width),
        pump__divided(Sums, Divisor, Means)
    ).

pump__divided([], _, []).
pump__divided([Sum|Sums], Divisor, [Mean|Means]) :-
    ( float(Sum) -> Mean is Sum / Divisor ; Mean = missing ),
    pump__divided(Sums, Divisor, Means).

%!  pump__differenced(+Times, +Width, +Points0, -Points) is det.
%   True if Points is Points0 less itself Width positions earlier, that many Times.
pump__differenced(Times, Width, Points0, Points) :-
    (   Times =:= 0
    ->  Points = Points0
    ;   pump__drop(Width, Points0, Shifted),
        pump__subtracted(Shifted, Points0, Points1),
        Fewer is Times - 1,
        pump__differenced(Fewer, Width, Points1, Points)
    ).

pump__subtracted([], _, []).
pump__subtracted([Later|Laters], [Earlier|Earliers], [Change|Changes]) :-
    ( float(Later), float(Earlier) -> Change is Later - Earlier ; Change = missing ),
    pump__subtracted(Laters, Earliers, Changes).

% Lists and errors.

pump__drop(Count, List, Rest) :-
    (   Count >= 8, List = [_, _, _, _, _, _, _, _|Tail]
    ->  Fewer is Count - 8,
        pump__drop(Fewer, Tail, Rest)
    ;   Count >= 1, List = [_|Tail]
    ->  Fewer is Count - 1,
        pump__drop(Fewer, Tail, Rest)
    ;   Rest = List
    ).

pump__member(Item, [First|Rest]) :- pump__member(Rest, First, Item).

pump__member(_, Item, Item).
pump__member([Next|Rest], _, Item) :- pump__member(Rest, Next, Item).

pump__lookup(Pairs, Key, Value) :-
    ( var(Pairs) -> pump__throw(instantiation_error) ; Pairs = [Pair|Rest] ),
    ( Pair = Other-Found, Other == Key -> Value = Found ; pump__lookup(Rest, Key, Value) ).

pump__numbered([], _, []).
pump__numbered([Item|Items], Number, [Item-Number|Pairs]) :-
    Next is Number + 1,
    pump__numbered(Items, Next, Pairs).

% Groups has Key-Values for each key of Pairs, in the order of the keys.
pump__grouped(Pairs, Groups) :-
    keysort(Pairs, Sorted),
    pump__runs(Sorted, Groups).

pump__runs([], []).
pump__runs([Key-Value|Pairs], [Key-[Value|Values]|Groups]) :-
    pump__run(Pairs, Key, Values, Rest),
    pump__runs(Rest, Groups).

pump__run(Pairs, Key, Values, Rest) :-
    (   Pairs = [Other-Value|More], Other == Key
    ->  Values = [Value|Others],
        pump__run(More, Key, Others, Rest)
    ;   Values = [],
        Rest = Pairs
    ).

% Keep of Goal only what it binds in Term. That frees its memory where there is no garbage collector.
pump__keep(Term, Goal) :- findall(Term, Goal, [Term]).

% Call a predicate that may not exist. To declare it would erase its facts in GNU Prolog.
pump__optional(Goal) :-
    catch(Goal, error(existence_error(procedure, Missing), Context), pump__absent(Goal, Missing, Context)).

pump__absent(Goal, Missing, Context) :-
    functor(Goal, Name, Arity),
    Missing \= Name/Arity,
    Missing \= _:Name/Arity,
    throw(error(existence_error(procedure, Missing), Context)).

% True if Goal has a solution. A second one is an error.
pump__declared(Goal) :-
    findall(Goal, pump__optional(Goal), [First|Others]),
    ( Others = [Second|_] -> pump__throw(permission_error(repeat, declaration, Second)) ; Goal = First ).

pump__wrong(Type, Culprit) :-
    ( var(Culprit) -> pump__throw(instantiation_error) ; pump__throw(type_error(Type, Culprit)) ).

pump__throw(Error) :- throw(error(Error, _)).

% The literals. Intervals include both ends, and a region holds the values with Low < V =< High.

%!  pump_truth(+Condition, -Truth) is nondet.
%   True if Truth, one of `true`, `false` and `unknown`, is that of Condition: a literal, not(Literal)
%   or a conjunction. It is deterministic if the example in Condition is given.
pump_truth(Condition, Truth) :-
    pump__subject(Condition, Example),
    pump__condition(Condition, Example, Formula, Tests, []),
    pump__plan(Tests, Plan),
    findall(Variable, pump__member(Variable-_, Plan), Variables),
    (   var(Example), pump__declared(pump_variables(Own))
    ->  findall(Variable, ( pump__member(Variable, Own) ; pump__member(Variable, Variables) ), Needed),
        pump__examples(Needed, Examples),
        pump__member(Example, Examples)
    ;   true
    ),
    pump__example(Example, Variables, Series),
    pump__keep(Found, ( pump__measure(Plan, Series), pump__value(Formula, Found) )),
    Truth = Found.

%!  pump_holds(+Condition) is nondet.
%   True if Condition is true, and neither false nor unknown.
pump_holds(Condition) :-
    pump_truth(Condition, true).

pump__subject(Condition, Example) :-
    (   \+ compound(Condition) -> pump__wrong(literal, Condition)
    ;   ( Condition = (First, _) ; Condition = not(First) ) -> pump__subject(First, Example)
    ;   arg(1, Condition, Example)
    ).

% One clause a predicate: its example, variable and interval, and the kernel that decides it.
pump__predicate(point_le(E, V, Point, T), E, V, Point, Point, count(Low, High, 1, 0)) :-
    pump__inline(at_most(T), Low, High).
pump__predicate(increases(E, V, Begin, End, D), E, V, Begin, End, change(1.0, Amount)) :-
    pump__float(D, Amount).
pump__predicate(decreases(E, V, Begin, End, D), E, V, Begin, End, change(-1.0, Amount)) :-
    pump__float(D, Amount).
pump__predicate(stays(E, V, Begin, End, D), E, V, Begin, End, range(Amount)) :-
    pump__float(D, Amount).
pump__predicate(always(E, V, Region, Begin, End), E, V, Begin, End, Kernel) :-
    pump__predicate(true_percentage(E, V, Region, Begin, End, 100), E, V, Begin, End, Kernel).
pump__predicate(sometimes(E, V, Region, Begin, End), E, V, Begin, End, count(Low, High, 1, Spare)) :-
    pump__bounds(Region, V, Low, High),
    pump__size(Begin, End, N),
    Spare is N - 1.
pump__predicate(true_percentage(E, V, Region, Begin, End, P), E, V, Begin, End, count(Low, High, Needed, Spare)) :-
    pump__bounds(Region, V, Low, High),
    pump__size(Begin, End, N),
    pump__whole(P, 1, 100),
    Needed is (P * N + 99) // 100,
    Spare is N - Needed.

%!  pump__condition(+Condition, +Example, -Formula, -Tests, ?Tail) is det.
%   Check Condition. Formula combines the truths that pump__measure/2 will bind in Tests.
pump__condition(Condition, Example, Formula, Tests, Tail) :-
    (   nonvar(Condition), Condition = (First, Second)
    ->  Formula = both(FirstFormula, SecondFormula),
        pump__condition(First, Example, FirstFormula, Tests, Middle),
        pump__condition(Second, Example, SecondFormula, Middle, Tail)
    ;   Tests = [Test|Tail],
        pump__literal(Condition, Example, Formula, Test)
    ).

pump__literal(Literal, Example, Formula, Test) :-
    (   var(Literal)
    ->  pump__throw(instantiation_error)
    ;   Literal = not(Affirmed)
    ->  Formula = negated(Inner),
        pump__literal(Affirmed, Example, Inner, Test)
    ;   pump__predicate(Literal, Subject, Variable, Begin, End, Kernel)
    ->  ( Subject == Example -> true ; pump__throw(domain_error(literal_of_the_same_example, Literal)) ),
        pump__size(Begin, End, _),
        pump__variable(Variable, Base, Width, Order),
        % A derived variable's list starts at its first possible position.
        Skip is Begin - ((Order + 1) * Width - 1),
        Count is End - Begin + 1,
        Formula = measured(Truth),
        Test = Base-(Width-(Order-test(Kernel, Skip, Count, Truth)))
    ;   pump__throw(domain_error(literal, Literal))
    ).

pump__variable(Variable, Base, Width, Order) :-
    (   atom(Variable)
    ->  Base = Variable, Width = 1, Order = 0
    ;   nonvar(Variable), pump__derived(Variable, Base, Width, Order)
    ->  ( atom(Base) -> true ; pump__wrong(atom, Base) ),
        pump__whole(Width, 1, 10000000)
    ;   pump__wrong(variable_name, Variable)
    ).

pump__derived(mean(Base, Width), Base, Width, 0).
pump__derived(slope(Base, Width), Base, Width, 1).
pump__derived(bend(Base, Width), Base, Width, 2).
pump__derived(jerk(Base, Width), Base, Width, 3).

% No point comes near 1.0e300, so it serves as infinity, which ISO Prolog lacks.
pump__inline(above(T), Low, 1.0e300) :- pump__float(T, Low).
pump__inline(at_most(T), -1.0e300, High) :- pump__float(T, High).
pump__inline(between(From, To), Low, High) :-
    pump__float(From, Low),
    pump__float(To, High),
    ( Low < High -> true ; pump__throw(domain_error(region, between(From, To))) ).

pump__bounds(Region, Variable, Low, High) :-
    (   compound(Region), pump__inline(Region, Low, High)
    ->  true
    ;   \+ ground(Region-Variable)
    ->  pump__throw(instantiation_error)
    ;   ( Region = region(First), Last = First ; Region = region(First, Last) )
    ->  (   pump__declared(pump_cuts(Variable, Cuts))
        ->  pump__union(Cuts, First, Last, Low, High)
        ;   pump__throw(existence_error(cuts, Variable))
        )
    ;   \+ atom(Region)
    ->  pump__throw(type_error(region, Region))     % such as 1_4, which may have been read as 14
    ;   pump__declared(pump_region(Variable, Region, Inline))
    ->  ( nonvar(Inline), pump__inline(Inline, Low, High) -> true ; pump__wrong(region, Inline) )
    ;   pump__throw(existence_error(region, Variable-Region))
    ).

pump__union(Cuts, First, Last, Low, High) :-
    ( Cuts = [_|_], pump__rising(Cuts, Edges) -> true ; pump__throw(domain_error(rising_cuts, Cuts)) ),
    length(Edges, Regions),
    pump__whole(First, 1, Regions),
    pump__whole(Last, First, Regions),
    pump__nth(First, [-1.0e300|Edges], Low),
    pump__nth(Last, Edges, High).

pump__rising([], [1.0e300]).
pump__rising([Cut|Cuts], [Edge, Next|Edges]) :-
    pump__float(Cut, Edge),
    pump__rising(Cuts, [Next|Edges]),
    ( Cuts == [] -> true ; Edge < Next ).

pump__nth(Number, List, Item) :-
    Before is Number - 1,
    pump__drop(Before, List, [Item|_]).

pump__size(Begin, End, N) :-
    pump__whole(Begin, 0, 10000000),
    pump__whole(End, Begin, 10000000),
    N is End - Begin + 1.

pump__whole(Number, Least, Most) :-
    (   \+ integer(Number) -> pump__wrong(integer, Number)
    ;   Number >= Least, Number =< Most -> true
    ;   pump__throw(domain_error(between(Least, Most), Number))
    ).

pump__float(Number, Float) :-
    ( number(Number) -> Float is float(Number) ; pump__wrong(number, Number) ).

%!  pump__value(+Formula, -Truth) is det.
pump__value(measured(Truth), Truth).
pump__value(negated(Formula), Truth) :-
    pump__value(Formula, Affirmed),
    pump__opposite(Affirmed, Truth).
pump__value(both(First, Second), Truth) :-
    pump__value(First, FirstTruth),
    pump__value(Second, SecondTruth),
    ( ( FirstTruth == true ; SecondTruth == false ) -> Truth = SecondTruth ; Truth = FirstTruth ).

pump__opposite(true, false).
pump__opposite(false, true).
pump__opposite(unknown, unknown).

%!  pump__plan(+Tests, -Plan) is det.
%   Group Tests by measured variable and then by width, so that nothing is derived twice.
pump__plan(Tests, Plan) :-
    pump__grouped(Tests, ByBase),
    pump__regrouped(ByBase, Plan).

pump__regrouped([], []).
pump__regrouped([Base-Tests|Groups], [Base-ByWidth|Plan]) :-
    pump__grouped(Tests, ByWidth),
    pump__regrouped(Groups, Plan).

%!  pump__measure(+Plan, +Series) is det.
%   Bind the truth of each test in Plan.
pump__measure([], _).
pump__measure([Base-ByWidth|Plan], Series) :-
    ( pump__lookup(Series, Base, Points) -> true ; pump__throw(existence_error(variable, Base)) ),
    pump__keep(ByWidth, pump__widths(ByWidth, [1-Points])),
    pump__measure(Plan, Series).

pump__widths([], _).
pump__widths([Width-Tests|Groups], Known0) :-
    pump__sum(Width, Sums, Known0, Known),
    pump__grouped(Tests, ByOrder),
    pump__keep(ByOrder, ( pump__mean(Width, Sums, Means), pump__orders(ByOrder, Width, 0, Means) )),
    pump__widths(Groups, Known).

pump__orders([], _, _, _).
pump__orders([Order-Tests|Groups], Width, Order0, Points0) :-
    Times is Order - Order0,
    pump__differenced(Times, Width, Points0, Points),
    findall(Test, ( pump__member(Test, Tests), pump__test(Test, Points) ), Tests),
    pump__orders(Groups, Width, Order, Points).

% The kernels get the points from the interval's start, and the count of positions left in it.
% Whole is false if the interval starts before the variable does.
pump__test(test(Kernel, Skip, Count, Truth), Points) :-
    pump__drop(Skip, Points, From),
    ( Skip >= 0 -> Whole = true, Left = Count ; Whole = false, Left is Count + Skip ),
    pump__kernel(Kernel, From, Left, Whole, Truth).

pump__kernel(count(Low, High, Needed, Spare), Points, Left, _, Truth) :-
    pump__count(Points, Left, Low, High, Needed, Spare, Truth).
pump__kernel(change(Sign, Amount), Points, Left, Whole, Truth) :-
    (   Whole == true, Points = [First|_], float(First), pump__nth(Left, Points, Last), float(Last)
    ->  ( Sign * (Last - First) >= Amount -> Truth = true ; Truth = false )
    ;   Truth = unknown
    ).
pump__kernel(range(Amount), Points, Left, Whole, Truth) :-
    pump__range(Points, Left, 1.0e300, -1.0e300, Amount, Whole, Truth).

% True once Needed points are inside, and false once more than Spare are outside.
pump__count([], _, _, _, _, _, unknown).
pump__count([Point|Points], Left, Low, High, Needed, Spare, Truth) :-
    Fewer is Left - 1,
    (   Fewer < 0
    ->  Truth = unknown
    ;   atom(Point)
    ->  pump__count(Points, Fewer, Low, High, Needed, Spare, Truth)
    ;   Point =< High, Point > Low
    ->  (   Needed =:= 1
        ->  Truth = true
        ;   StillNeeded is Needed - 1,
            pump__count(Points, Fewer, Low, High, StillNeeded, Spare, Truth)
        )
    ;   Spare =:= 0
    ->  Truth = false
    ;   StillSpare is Spare - 1,
        pump__count(Points, Fewer, Low, High, Needed, StillSpare, Truth)
    ).

pump__range(Points, Left, Min0, Max0, Amount, Whole, Truth) :-
    (   Left > 0, Points = [Point|Rest]
    ->  Fewer is Left - 1,
        (   atom(Point)
        ->  pump__range(Rest, Fewer, Min0, Max0, Amount, false, Truth)
        ;   Point >= Min0, Point =< Max0
        ->  pump__range(Rest, Fewer, Min0, Max0, Amount, Whole, Truth)
        ;   Min is min(Min0, Point),
            Max is max(Max0, Point),
            ( Max - Min > Amount -> Truth = false ; pump__range(Rest, Fewer, Min, Max, Amount, Whole, Truth) )
        )
    ;   Left =< 0, Whole == true
    ->  Truth = true
    ;   Truth = unknown
    ).

% Scores, classes, reasons and early decisions. Weights are summed as whole millionths.
% An example is a name that series/3 knows, a list of values, or a list of Variable-Values.

%!  pump_classify(?Example, ?Class) is nondet.
%   True if Class has the highest score, and is listed first among those that do. It fails for an
%   example that decides no rule, and leaves no choice point for a given one.
pump_classify(Example, Class) :-
    pump__ask(Example, pump__class, Found),
    Class = Found.

%!  pump_scores(?Example, -Pairs) is nondet.
%   True if Pairs has Class-Score for each class, in their order.
pump_scores(Example, Pairs) :-
    pump__ask(Example, pump__pairs, Found),
    Pairs = Found.

%!  pump_explain(?Example, -Reasons) is nondet.
%   True if Reasons has reason(Margin, Truth, Condition) for each rule that favours the winner over the
%   runner-up, strongest first. For a tree, Condition is the path that the example takes.
pump_explain(Example, Reasons) :-
    pump__ask(Example, pump__reasons, Found),
    pump__about(Found, Example, Reasons).

%!  pump_final(?Example, ?Class) is nondet.
%   True if Class wins whatever the undecided rules turn out to be.
pump_final(Example, Class) :-
    pump__ask(Example, pump__final, Found),
    Class = Found.

%!  pump_early(?Example, ?Class) is nondet.
%   True if Class is decided: it reached the lead of a stop, or else it is final.
pump_early(Example, Class) :-
    pump__ask(Example, pump__early, Found),
    Class = Found.

% The model is checked and prepared once, however many examples are enumerated.
pump__ask(Example, Question, Answer) :-
    pump__program(Variables, Program),
    pump__example(Example, Variables, Series),
    pump__keep(Answer, call(Question, Program, Series, Answer)).

pump__program(Variables, program(Classes, Bias, Rules, Plan)) :-
    pump__required(pump_classes(Classes)),
    pump__required(pump_variables(Variables)),
    length(Classes, Count),
    (   pump__declared(pump_bias(Weights))
    ->  pump__weights(Weights, Count, Bias)
    ;   findall(0, pump__member(_, Classes), Bias)
    ),
    findall(Rule-Tests, pump__rule(Count, Rule, Tests), Prepared),
    pump__joined(Prepared, Rules, AllTests),
    pump__plan(AllTests, Plan).

pump__required(Goal) :-
    functor(Goal, Name, Arity),
    (   \+ pump__declared(Goal) -> pump__throw(existence_error(declaration, Name/Arity))
    ;   pump__declared(Goal), ground(Goal) -> true
    ;   pump__throw(instantiation_error)
    ).

pump__joined([], [], []).
pump__joined([Rule-(Tests-Tail)|Prepared], [Rule|Rules], Tests) :-
    pump__joined(Prepared, Rules, Tail).

% Rules are fetched with the example unbound, since a long list would be copied into each.
pump__rule(Count, E-Node, Tests-Tail) :-
    (   pump__fact(pump_rule(E, Condition, Weights)),
        pump__weights(Weights, Count, Then),
        pump__scaled(Then, -1, Else)
    ;   pump__fact(pump_rule(E, Condition, Weights, Otherwise)),
        pump__weights(Weights, Count, Then),
        pump__weights(Otherwise, Count, Else)
    ),
    pump__condition(Condition, E, Formula, Tests, Tail),
    Node = rule(Condition, Formula, Then, Else).
pump__rule(Count, E-Node, Tests-Tail) :-
    pump__fact(pump_tree(E, Split)),
    ( nonvar(Split), Split = split(_, _, _, _) -> true ; pump__wrong(split, Split) ),
    pump__branch(Split, E, Count, Node, Tests, Tail).

pump__fact(Head) :-
    clause(Head, Body),
    arg(1, Head, Example),
    ( Body == true, var(Example) -> true ; pump__throw(domain_error(fact_about_any_example, Head)) ).

pump__branch(Branch, E, Count, Node, Tests, Tail) :-
    (   nonvar(Branch), Branch = split(Literal, Share, Then, Else)
    ->  Node = split(Literal, Formula, Millionths, ThenNode, ElseNode),
        Tests = [Test|ThenTests],
        pump__literal(Literal, E, Formula, Test),
        pump__millionths(Share, Millionths),
        ( Share >= 0, Share =< 1 -> true ; pump__throw(domain_error(share, Share)) ),
        pump__branch(Then, E, Count, ThenNode, ThenTests, ElseTests),
        pump__branch(Else, E, Count, ElseNode, ElseTests, Tail)
    ;   Node = leaf(Weights),
        Tests = Tail,
        pump__weights(Branch, Count, Weights)
    ).

pump__weights(Weights, Count, Millionths) :-
    (   length(Millionths, Count), pump__each_millionths(Weights, Millionths)
    ->  true
    ;   pump__throw(domain_error(weights_for_classes(Count), Weights))
    ).

pump__each_millionths(Weights, []) :- Weights == [].
pump__each_millionths([Weight|Weights], [Whole|Wholes]) :-
    pump__millionths(Weight, Whole),
    pump__each_millionths(Weights, Wholes).

pump__millionths(Weight, Whole) :-
    pump__float(Weight, Float),
    (   abs(Float) =< 1.0e9, Whole is round(Float * 1000000.0), Whole / 1000000.0 =:= Float
    ->  true
    ;   pump__throw(domain_error(six_decimals_up_to_1e9, Weight))
    ).

%!  pump__scores(+Program, +Series, -Scores, -Decided) is det.
%   True if Scores are the example's, in millionths, and it decides that many rules.
pump__scores(program(_, Bias, Rules, Plan), Series, Scores, Decided) :-
    pump__measure(Plan, Series),
    pump__total(Rules, Bias, Scores, 0, Decided).

pump__total([], Scores, Scores, Decided, Decided).
pump__total([_-Node|Rules], Scores0, Scores, Decided0, Decided) :-
    pump__outcome(Node, Weights, Informed),
    pump__plus(Weights, Scores0, Scores1),
    Decided1 is Decided0 + Informed,
    pump__total(Rules, Scores1, Scores, Decided1, Decided).

% Informed is 1 if a literal on the way is decided, and else 0.
pump__outcome(leaf(Weights), Weights, 0).
pump__outcome(rule(_, Formula, Then, Else), Weights, Informed) :-
    pump__value(Formula, Truth),
    (   Truth == true -> Weights = Then, Informed = 1
    ;   Truth == false -> Weights = Else, Informed = 1
    ;   pump__scaled(Then, 0, Weights), Informed = 0
    ).
pump__outcome(split(_, Formula, Share, Then, Else), Weights, Informed) :-
    pump__value(Formula, Truth),
    (   Truth == true -> pump__outcome(Then, Weights, _), Informed = 1
    ;   Truth == false -> pump__outcome(Else, Weights, _), Informed = 1
    ;   pump__outcome(Then, ThenWeights, ThenInformed),
        pump__outcome(Else, ElseWeights, ElseInformed),
        pump__blended(ThenWeights, ElseWeights, Share, Weights),
        Informed is max(ThenInformed, ElseInformed)
    ).

% Rounded down to a millionth, in steps that cannot overflow.
pump__blended([], [], _, []).
pump__blended([Then|Thens], [Else|Elses], Share, [Weight|Weights]) :-
    Rest is (Then - Else) mod 1000000,
    Weight is Else + Share * ((Then - Else - Rest) // 1000000) + Share * Rest // 1000000,
    pump__blended(Thens, Elses, Share, Weights).

%!  pump__ranked(+Scores, -Winner, -RunnerUp, -Lead) is det.
%   Classes are numbered from 1. A single class is its own runner-up.
pump__ranked(Scores, Winner, RunnerUp, Lead) :-
    pump__scaled(Scores, -1, Negated),
    pump__numbered(Negated, 1, Numbered),
    keysort(Numbered, [Best-Winner|Others]),
    ( Others = [Second-RunnerUp|_] -> Lead is Second - Best ; RunnerUp = Winner, Lead = 0 ).

pump__winner(Program, Series, Winner, RunnerUp, Lead) :-
    pump__scores(Program, Series, Scores, Decided),
    Decided > 0,
    pump__ranked(Scores, Winner, RunnerUp, Lead).

pump__label(program(Classes, _, _, _), Number, Class) :- pump__nth(Number, Classes, Class).

pump__class(Program, Series, Class) :-
    pump__winner(Program, Series, Winner, _, _),
    pump__label(Program, Winner, Class).

pump__pairs(Program, Series, Pairs) :-
    pump__scores(Program, Series, Scores, _),
    Program = program(Classes, _, _, _),
    pump__paired(Classes, Scores, Pairs).

pump__paired([], [], []).
pump__paired([Class|Classes], [Millionths|Scores], [Class-Score|Pairs]) :-
    Score is Millionths / 1000000.0,
    pump__paired(Classes, Scores, Pairs).

% Reasons.

pump__reasons(Program, Series, Reasons) :-
    pump__winner(Program, Series, Winner, RunnerUp, _),
    Program = program(_, _, Rules, _),
    findall(Key-(E-reason(Margin, Truth, Condition)),
            ( pump__member(E-Node, Rules),
              pump__outcome(Node, Weights, _),
              pump__nth(Winner, Weights, For),
              pump__nth(RunnerUp, Weights, Against),
              For > Against,
              Key is Against - For,
              Margin is (For - Against) / 1000000.0,
              pump__grounds(Node, Truth, Condition)
            ),
            Unsorted),
    keysort(Unsorted, Reasons).

pump__grounds(rule(Condition, Formula, _, _), Truth, Condition) :-
    pump__value(Formula, Truth).
pump__grounds(split(Literal, Formula, _, Then, Else), Truth, Condition) :-
    pump__value(Formula, Value),
    (   Value == unknown
    ->  Truth = unknown,
        Condition = Literal
    ;   Truth = true,
        ( Value == true -> Step = Literal, Next = Then ; Step = not(Literal), Next = Else ),
        ( pump__grounds(Next, true, Path) -> Condition = (Step, Path) ; Condition = Step )
    ).

pump__about([], _, []).
pump__about([_-(Example-Reason)|Found], Example, [Reason|Reasons]) :-
    pump__about(Found, Example, Reasons).

% Early decisions.

pump__early(Program, Series, Class) :-
    findall(Points-Lead, pump__stop(Points, Lead), Unsorted),
    keysort(Unsorted, Stops),
    (   pump__member(Points-Needed, Stops),
        pump__reaches(Series, Points),
        findall(Variable-Start, ( pump__member(Variable-All, Series), pump__take(Points, All, Start) ), Prefix),
        pump__winner(Program, Prefix, Winner, _, Lead),
        Lead >= Needed
    ->  pump__label(Program, Winner, Class)
    ;   pump__final(Program, Series, Class)
    ).

pump__stop(Points, Millionths) :-
    pump__optional(pump_stop(Points, Lead)),
    pump__whole(Points, 1, 10000000),
    pump__declared(pump_stop(Points, _)),
    pump__millionths(Lead, Millionths).

% Gaps at the end look like points yet to come, so a stop is reached by the next present point.
pump__reaches(Series, Points) :-
    Before is Points - 1,
    pump__member(_-All, Series),
    pump__drop(Before, All, Later),
    pump__member(Point, Later),
    float(Point),
    !.

pump__take(Count, List, Start) :-
    (   Count > 0, List = [Item|Rest]
    ->  Start = [Item|More],
        Fewer is Count - 1,
        pump__take(Fewer, Rest, More)
    ;   Start = []
    ).

pump__final(Program, Series, Class) :-
    pump__winner(Program, Series, Winner, _, _),
    Program = program(_, Bias, Rules, _),
    pump__worst(leaf(Bias), Winner, Start),
    pump__worst_total(Rules, Winner, Start, Leads),
    pump__numbered(Leads, 1, Rivals),
    \+ ( pump__member(Lead-Rival, Rivals), ( Lead < 0 ; Lead =:= 0, Rival < Winner ) ),
    pump__label(Program, Winner, Class).

pump__worst_total([], _, Leads, Leads).
pump__worst_total([_-Node|Rules], Winner, Leads0, Leads) :-
    pump__worst(Node, Winner, Worst),
    pump__plus(Worst, Leads0, Leads1),
    pump__worst_total(Rules, Winner, Leads1, Leads).

% The least that a rule can come to add to the winner's lead over each class.
pump__worst(leaf(Weights), Winner, Leads) :-
    pump__nth(Winner, Weights, Own),
    findall(Lead, ( pump__member(Weight, Weights), Lead is Own - Weight ), Leads).
pump__worst(rule(_, Formula, Then, Else), Winner, Leads) :-
    pump__worst(split(_, Formula, _, leaf(Then), leaf(Else)), Winner, IfDecided),
    (   pump__value(Formula, Truth), Truth == unknown
    ->  pump__scaled(Then, 0, IfNeverDecided),
        pump__least(IfDecided, IfNeverDecided, Leads)
    ;   Leads = IfDecided
    ).
pump__worst(split(_, Formula, _, Then, Else), Winner, Leads) :-
    pump__value(Formula, Truth),
    (   Truth == true -> pump__worst(Then, Winner, Leads)
    ;   Truth == false -> pump__worst(Else, Winner, Leads)
    ;   pump__worst(Then, Winner, ThenLeads),
        pump__worst(Else, Winner, ElseLeads),
        pump__least(ThenLeads, ElseLeads, Leads)
    ).

% Vectors.

pump__plus([], [], []).
pump__plus([A|As], [B|Bs], [C|Cs]) :- C is A + B, pump__plus(As, Bs, Cs).

pump__least([], [], []).
pump__least([A|As], [B|Bs], [C|Cs]) :- C is min(A, B), pump__least(As, Bs, Cs).

pump__scaled([], _, []).
pump__scaled([A|As], Factor, [B|Bs]) :- B is Factor * A, pump__scaled(As, Factor, Bs).
% ---- ilpboost runtime: end ----
