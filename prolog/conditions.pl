% Conditions: literals under and, or, not and somewhere. A truth is `true`, `false` or `unknown`.
%
% A condition is checked and turned into a formula, whose leaves are leaf(Truth, Variables), and into the
% tasks that will bind those truths. Each family of predicates has clauses for:
%   model__predicate(Literal, Signal, Begin, End, Kernel), which checks the literal's other arguments;
%   model__slide(Kernel, Points, Size, True, False), the starts of the intervals of Size that are so;
%   model__decide(Kernel, Points, Size, Truth), if it has a faster way for the interval at the start.

%!  model_truth(+Condition, -Truth) is nondet.
%   True if Truth is that of Condition. It is deterministic if the example in Condition is given.
model_truth(Condition, Truth) :-
    model__caller(Home),
    model__public(model_truth/2, model__truth(Home, Condition, Truth)).

%!  model_holds(+Condition) is nondet.
%   True if Condition is true, and neither false nor unknown.
model_holds(Condition) :-
    model__caller(Home),
    model__public(model_holds/1, model__truth(Home, Condition, true)).

model__truth(Home, Condition, Truth) :-
    model__one_of(Truth, [true, false, unknown]),
    model__try(model__check_declarations, true),
    model__check_names,
    model__subject(Condition, Example),
    model__formula(Condition, Example, fixed, Formula, Tasks, []),
    model__plan(Tasks, Plan, Read),
    (   var(Example), model__try(model__program(program(_, _, _, _, Used)), fail)
    ->  findall(Variable, ( model__member(Variable, Used) ; model__member(Variable, Read) ), All),
        sort(All, Needed)      % only the examples that are the model's
    ;   Needed = Read
    ),
    model__example(Home, Example, Needed, Series),
    model__keep(Found, ( model__measure(Plan, Series), model__value(Formula, Found) )),
    Truth = Found.

% A misspelt answer would otherwise just fail.
model__one_of(Answer, Answers) :-
    ( ( var(Answer) ; model__among(Answer, Answers) ) -> true ; model__throw(domain_error(oneof(Answers), Answer)) ).

model__subject(Condition, Example) :-
    (   \+ compound(Condition) -> model__wrong(literal, Condition)
    ;   model__parts(Condition, [First|_]) -> model__subject(First, Example)
    ;   arg(1, Condition, Example)
    ).

model__parts((A, B), [A, B]).
model__parts((A ; B), [A, B]).
model__parts(not(A), [A]).
model__parts(somewhere(_, _, _, A), [A]).
model__parts(everywhere(_, _, _, A), [A]).

%!  model__formula(+Condition, +Example, +Scope, -Formula, -Tasks, ?Tail) is det.
%   Scope is `fixed`, or inside(T) within a somewhere. There a leaf's truth is sets(True, False).
model__formula(Condition, E, Scope, Formula, Tasks, Tail) :-
    (   \+ compound(Condition)
    ->  model__wrong(literal, Condition)
    ;   ( Condition = (A, B), Formula = both(X, Y) ; Condition = (A ; B), Formula = either(X, Y) )
    ->  model__formula(A, E, Scope, X, Tasks, Middle),
        model__formula(B, E, Scope, Y, Middle, Tail)
    ;   Condition = not(A)
    ->  Formula = negated(X),
        model__formula(A, E, Scope, X, Tasks, Tail)
    ;   Condition = everywhere(T, Begin, End, A)
    ->  model__formula(not(somewhere(T, Begin, End, not(A))), E, Scope, Formula, Tasks, Tail)
    ;   Condition = somewhere(T, Begin, End, A)
    ->  ( Scope == fixed -> true ; model__throw(permission_error(nest, somewhere, Condition)) ),
        ( var(T), T \== E -> true ; model__throw(uninstantiation_error(T)) ),
        model__valued(Begin-End, From-To),
        model__interval(fixed, From, To, at(First), Size),
        Last is First + Size - 1,
        Formula = sought(X, First, Last, leaf(Truth, Variables)),
        Tasks = [search(X, First, Last, Truth)|Inner],
        model__formula(A, E, inside(T), X, Inner, Tail),
        findall(Variable, ( model__leaf(X, leaf(_, Read)), model__member(Variable, Read) ), Variables)
    ;   arg(1, Condition, Subject), Subject \== E
    ->  model__throw(domain_error(literal_of_the_same_example, Condition))
    ;   model__valued_literal(Condition, Literal),
        model__predicate(Literal, Term, Begin, End, Kernel)
    ->  model__interval(Scope, Begin, End, WrittenStart, WrittenSize),
        model__points_read(Kernel, WrittenStart, WrittenSize, Start, Size),
        model__signal(Term, Signal, Variables, []),
        ( Variables == [] -> model__throw(domain_error(signal_with_a_variable, Term)) ; true ),
        Formula = leaf(Truth, Variables),
        Tasks = [test(Signal, Variables, job(Kernel, Start, Size), Truth)|Tail]
    ;   model__definition(Condition, Body)
    ->  model__formula(Body, E, Scope, Formula, Tasks, Tail)
    ;   model__throw(domain_error(literal, Condition))
    ).

model__interval(fixed, Begin, End, at(First), Size) :-
    model__position(Begin, First),
    model__position(End, Last),
    model__whole(First, 0, 10000000),
    model__whole(Last, First, 10000000),
    Size is Last - First + 1.
model__interval(inside(T), Begin, End, from(First), Size) :-
    model__offset(Begin, T, First),
    model__offset(End, T, Last),
    model__whole(Last, First, 10000000),
    Size is Last - First + 1.

% enters also reads the point before its interval, unless that starts at position 0.
model__points_read(Kernel, Start0, Size0, Start, Size) :-
    (   Kernel = enters(_, _, _), Start0 \== at(0)
    ->  Start0 =.. [Kind, First],
        Before is First - 1,
        Start =.. [Kind, Before],
        Size is Size0 + 1
    ;   Start = Start0,
        Size = Size0
    ).

% `now` is the last position of the window.
model__position(Term, Position) :-
    (   nonvar(Term), ( Term == now ; ( Term = Origin - _ ; Term = Origin + _ ), Origin == now )
    ->  model__required(model_window(Window)),
        model__offset(Term, now, Offset),
        Position is Window - 1 + Offset
    ;   Position = Term
    ).

model__offset(Position, T, Offset) :-
    (   Position == T
    ->  Offset = 0
    ;   nonvar(Position), ( Position = Origin + Steps, Sign = 1 ; Position = Origin - Steps, Sign = -1 ), Origin == T
    ->  model__whole(Steps, 0, 10000000),
        Offset is Sign * Steps
    ;   model__throw(type_error(position_relative_to_t, Position))
    ).

model__leaf(leaf(Truth, Variables), leaf(Truth, Variables)).
model__leaf(sought(_, _, _, Leaf), Leaf).
model__leaf(negated(X), Leaf) :- model__leaf(X, Leaf).
model__leaf(both(X, Y), Leaf) :- ( model__leaf(X, Leaf) ; model__leaf(Y, Leaf) ).
model__leaf(either(X, Y), Leaf) :- ( model__leaf(X, Leaf) ; model__leaf(Y, Leaf) ).

%!  model__value(+Formula, -Truth) is det.
model__value(leaf(Truth, _), Truth).
model__value(sought(_, _, _, leaf(Truth, _)), Truth).
model__value(negated(X), Truth) :-
    model__value(X, Affirmed),
    model__opposite(Affirmed, Truth).
model__value(both(X, Y), Truth) :-
    model__value(X, First),
    model__value(Y, Second),
    ( ( First == true ; Second == false ) -> Truth = Second ; Truth = First ).
model__value(either(X, Y), Truth) :-
    model__value(X, First),
    model__value(Y, Second),
    ( ( First == false ; Second == true ) -> Truth = Second ; Truth = First ).

model__opposite(true, false).
model__opposite(false, true).
model__opposite(unknown, unknown).

%!  model__times(+Formula, -True, -False) is det.
%   True if True and False are the values of T that make a formula within a somewhere so.
model__times(leaf(sets(True, False), _), True, False).
model__times(negated(X), True, False) :- model__times(X, False, True).
model__times(both(X, Y), True, False) :-
    model__times(X, TrueX, FalseX),
    model__times(Y, TrueY, FalseY),
    model__intersection(TrueX, TrueY, True),
    model__union(FalseX, FalseY, False).
model__times(either(X, Y), True, False) :- model__times(both(negated(X), negated(Y)), False, True).

% True if it is true for some T from Begin to End, and false if it is false for all.
model__somewhere(True, False, Begin, End, Truth) :-
    (   model__meets(True, Begin, End) -> Truth = true
    ;   model__covers(False, Begin, End) -> Truth = false
    ;   Truth = unknown
    ).
