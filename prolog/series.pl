% Examples, their series and the variables derived from them.
% Predicates with two underscores are internal. No library is used, since systems differ in theirs.

:- if(current_prolog_flag(dialect, swi)).
:- set_prolog_flag(optimise, true).      % compiles arithmetic, until the end of this file
:- endif.

%!  model_load(+File) is det.
%   Assert the clauses of File, and skip its directives. GNU Prolog's consult/1 runs out of stack
%   on a long series or a large model, and this does not.
model_load(File) :-
    (   current_prolog_flag(dialect, swi)
    ->  open(File, read, Stream, [encoding(utf8)])
    ;   open(File, read, Stream)
    ),
    catch(model__assert_all(Stream), Error, (close(Stream), throw(Error))),
    close(Stream).

model__assert_all(Stream) :-
    repeat,
    read(Stream, Term),
    (   Term == end_of_file
    ->  !
    ;   Term \= (:- _),
        assertz(Term),
        fail
    ).

%!  model__example(?Example, +Variables, -Series) is nondet.
%   True if Series pairs each of Variables with its points in Example: floats, or `missing`.
%   An unbound Example takes, once each, the names that have all of Variables.
model__example(Example, Variables, Series) :-
    (   var(Example)
    ->  model__examples(Variables, Examples),
        model__member(Example, Examples)
    ;   true
    ),
    model__series(Variables, Variables, Example, Series).

model__examples([Variable|Variables], Examples) :-
    findall(Example, model__optional(series(Example, Variable, _)), Found),
    model__numbered(Found, 1, Numbered),
    model__grouped(Numbered, Groups),
    findall(Number-Example,
            ( model__member(Example-[Number|_], Groups),
              \+ ( model__member(Other, Variables), \+ model__optional(series(Example, Other, _)) )
            ),
            Firsts),
    keysort(Firsts, InOrder),
    findall(Example, model__member(_-Example, InOrder), Examples).

model__series([], _, _, []).
model__series([Variable|Rest], Variables, Example, [Variable-Points|Series]) :-
    (   model__values(Example, Variables, Variable, Values)
    ->  model__keep(Points, model__points(Values, Points))
    ;   ( Example = [_|_] -> Culprit = Variable ; Culprit = series(Example, Variable) ),
        model__throw(existence_error(series, Culprit))
    ),
    model__series(Rest, Variables, Example, Series).

model__values(Example, Variables, Variable, Values) :-
    (   Example = [First|_], nonvar(First), First = _-_
    ->  model__lookup(Example, Variable, Values)
    ;   ( Example == [] ; Example = [_|_] )
    ->  ( Variables = [_] -> Values = Example ; model__throw(domain_error(values_for_each_of(Variables), list)) )
    ;   ground(Example)
    ->  model__optional(series(Example, Variable, Values))
    ;   model__throw(instantiation_error)
    ).

model__points(Values, Points) :-
    (   Values == []
    ->  Points = []
    ;   nonvar(Values), Values = [Value|Rest]
    ->  (   number(Value), Value =< 1.0e150, Value >= -1.0e150
        ->  Point is float(Value)
        ;   model__gap(Value),
            Point = missing
        ),
        Points = [Point|More],
        model__points(Rest, More)
    ;   model__wrong(list, Values)
    ).

model__gap(Value) :-
    (   Value == missing -> true
    ;   \+ number(Value) -> model__wrong(number_or_missing, Value)
    ;   Value =\= Value -> true
    ;   model__throw(domain_error(magnitude_up_to_1e150, Value))
    ).

%!  model__sum(+Width, -Sum, +Known0, -Known) is det.
%   True if Sum lists the sums of Width points, the first of which ends at position Width - 1.
%   Known pairs widths with their sums. The order of addition is numpy's, to the last bit.
model__sum(Width, Sum, Known0, Known) :-
    (   model__lookup(Known0, Width, Found)
    ->  Sum = Found,
        Known = Known0
    ;   ( Width mod 2 =:= 0 -> Earlier is Width // 2 ; Earlier is Width - 1 ),
        Later is Width - Earlier,
        model__sum(Earlier, EarlierSum, Known0, Known1),
        model__lookup(Known1, Later, LaterSum),
        model__drop(Earlier, LaterSum, Shifted),
        model__keep(Sum, model__added(Shifted, EarlierSum, Sum)),
        Known = [Width-Sum|Known1]
    ).

model__added([], _, []).
model__added([Later|Laters], [Earlier|Earliers], [Sum|Sums]) :-
    ( float(Later), float(Earlier) -> Sum is Earlier + Later ; Sum = missing ),
    model__added(Laters, Earliers, Sums).

model__mean(Width, Sums, Means) :-
    (   Width =:= 1
    ->  Means = Sums
    ;   Divisor is float(Width),
        model__divided(Sums, Divisor, Means)
    ).

model__divided([], _, []).
model__divided([Sum|Sums], Divisor, [Mean|Means]) :-
    ( float(Sum) -> Mean is Sum / Divisor ; Mean = missing ),
    model__divided(Sums, Divisor, Means).

%!  model__differenced(+Times, +Width, +Points0, -Points) is det.
%   True if Points is Points0 less itself Width positions earlier, that many Times.
model__differenced(Times, Width, Points0, Points) :-
    (   Times =:= 0
    ->  Points = Points0
    ;   model__drop(Width, Points0, Shifted),
        model__subtracted(Shifted, Points0, Points1),
        Fewer is Times - 1,
        model__differenced(Fewer, Width, Points1, Points)
    ).

model__subtracted([], _, []).
model__subtracted([Later|Laters], [Earlier|Earliers], [Change|Changes]) :-
    ( float(Later), float(Earlier) -> Change is Later - Earlier ; Change = missing ),
    model__subtracted(Laters, Earliers, Changes).

% Lists and errors.

model__drop(Count, List, Rest) :-
    (   Count >= 8, List = [_, _, _, _, _, _, _, _|Tail]
    ->  Fewer is Count - 8,
        model__drop(Fewer, Tail, Rest)
    ;   Count >= 1, List = [_|Tail]
    ->  Fewer is Count - 1,
        model__drop(Fewer, Tail, Rest)
    ;   Rest = List
    ).

model__member(Item, [First|Rest]) :- model__member(Rest, First, Item).

model__member(_, Item, Item).
model__member([Next|Rest], _, Item) :- model__member(Rest, Next, Item).

model__lookup(Pairs, Key, Value) :-
    ( var(Pairs) -> model__throw(instantiation_error) ; Pairs = [Pair|Rest] ),
    ( Pair = Other-Found, Other == Key -> Value = Found ; model__lookup(Rest, Key, Value) ).

model__numbered([], _, []).
model__numbered([Item|Items], Number, [Item-Number|Pairs]) :-
    Next is Number + 1,
    model__numbered(Items, Next, Pairs).

% Groups has Key-Values for each key of Pairs, in the order of the keys.
model__grouped(Pairs, Groups) :-
    keysort(Pairs, Sorted),
    model__runs(Sorted, Groups).

model__runs([], []).
model__runs([Key-Value|Pairs], [Key-[Value|Values]|Groups]) :-
    model__run(Pairs, Key, Values, Rest),
    model__runs(Rest, Groups).

model__run(Pairs, Key, Values, Rest) :-
    (   Pairs = [Other-Value|More], Other == Key
    ->  Values = [Value|Others],
        model__run(More, Key, Others, Rest)
    ;   Values = [],
        Rest = Pairs
    ).

% Keep of Goal only what it binds in Term. That frees its memory where there is no garbage collector.
model__keep(Term, Goal) :- findall(Term, Goal, [Term]).

% Call a predicate that may not exist. To declare it would erase its facts in GNU Prolog.
model__optional(Goal) :-
    catch(Goal, error(existence_error(procedure, Missing), Context), model__absent(Goal, Missing, Context)).

model__absent(Goal, Missing, Context) :-
    functor(Goal, Name, Arity),
    Missing \= Name/Arity,
    Missing \= _:Name/Arity,
    throw(error(existence_error(procedure, Missing), Context)).

% True if Goal has a solution. A second one is an error.
model__declared(Goal) :-
    findall(Goal, model__optional(Goal), [First|Others]),
    ( Others = [Second|_] -> model__throw(permission_error(repeat, declaration, Second)) ; Goal = First ).

model__wrong(Type, Culprit) :-
    ( var(Culprit) -> model__throw(instantiation_error) ; model__throw(type_error(Type, Culprit)) ).

model__throw(Error) :- throw(error(Error, _)).
