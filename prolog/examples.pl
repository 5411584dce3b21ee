% An example is a name that series/3 knows, a list of Variable-Values, or for one variable a list of values.
% Its Series pairs each variable with its points: floats, or `missing`. A state's word becomes its index.

%!  model__example(+Home, ?Example, +Needed, -Series) is nondet.
%   True if Series is the latest window of Example, or all of it if the model has no window. It has the
%   variables Needed, and the model's others too, since their points also say how far the example goes.
%   An unbound Example takes, once each, the names that have all of Needed.
model__example(Home, Example, Needed, Series) :-
    ( model__declared(model_variables(Declared)) -> true ; Declared = [] ),
    findall(Other, ( model__member(Other, Declared), \+ model__among(Other, Needed) ), Others),
    ( Needed == [] -> model__take(1, Declared, Sought) ; Sought = Needed ),
    (   var(Example)
    ->  model__names(Home, Sought, Names),
        model__member(Example, Names),
        Source = named(Home, Example)
    ;   model__source(Home, Example, Sought, Source)
    ),
    model__series(Needed, needed, Source, Whole, Rest),
    model__series(Others, spare, Source, Rest, []),
    (   model__declared(model_window(Window))
    ->  model__latest(Whole, Window, Series)
    ;   Series = Whole
    ).

% To fail where no example has the variables would read as "none of them has that class".
model__names(Home, [Variable|Others], Names) :-
    findall(Name, model__users(Home, series(Name, Variable, _)), Found),
    ( ground(Found) -> true ; model__throw(instantiation_error) ),
    model__numbered(Found, 1, Numbered),
    model__grouped(Numbered, Groups),
    findall(Number-Name,
            ( model__member(Name-[Number|_], Groups),
              \+ ( model__member(Other, Others), \+ model__users(Home, series(Name, Other, _)) )
            ),
            Firsts),
    (   Firsts == [], model__any_series(Home, _, _)
    ->  model__throw(existence_error(series, [Variable|Others]))
    ;   keysort(Firsts, InOrder),
        findall(Name, model__member(_-Name, InOrder), Names)
    ).

model__source(Home, Example, Variables, Source) :-
    (   Example \== [], Example \= [_|_]
    ->  ( ground(Example) -> Source = named(Home, Example) ; model__throw(instantiation_error) )
    ;   model__list_is_name(Home, Example, Variables)
    ->  Source = named(Home, Example)
    ;   Example = [First|_], nonvar(First), First = _-_
    ->  ( ground(Example) -> Source = given(Example) ; model__throw(instantiation_error) )
    ;   Variables = [Variable]
    ->  Source = given([Variable-Example])
    ;   model__throw(domain_error(values_for_each_of(Variables), list))
    ).

% A rule for series/3 may take any term for a name, so series/3 must also offer this one when asked.
model__list_is_name(Home, List, [Variable|_]) :-
    \+ \+ model__any_series(Home, List, Variable),
    ground(List),
    model__any_series(Home, Name, Variable),
    nonvar(Name),
    Name = List.

% The user's rule may not be meant for such a question, so its errors are no concern of ours.
model__any_series(Home, Name, Variable) :-
    catch(model__users_if_any(Home, series(Name, Variable, _)), error(_, _), fail).

model__series([], _, _, Tail, Tail).
model__series([Variable|Variables], Need, Source, [Variable-Points|Series], Tail) :-
    (   model__values(Source, Variable, Values)
    ->  model__kind(Variable, Kind),
        model__within(variable(Variable), model__tidily(Points, model__points(Values, Kind, Points)))
    ;   Need == spare
    ->  Points = []
    ;   ( Source = named(_, Name) -> Culprit = series(Name, Variable) ; Culprit = Variable ),
        model__throw(existence_error(series, Culprit))
    ),
    model__series(Variables, Need, Source, Series, Tail).

model__values(given(Pairs), Variable, Values) :- model__lookup(Pairs, Variable, Values).
model__values(named(Home, Name), Variable, Values) :- model__users(Home, series(Name, Variable, Values)).

%!  model__kind(+Variable, -Kind) is det.
%   True if Kind is `numbers`, or words(Indices) with a Word-Index for each of a state variable's words.
model__kind(Variable, Kind) :-
    (   model__declared(model_states(Variable, Words))
    ->  model__numbered(Words, 0, Indices),
        Kind = words(Indices)
    ;   Kind = numbers
    ).

model__points(Values, Kind, Points) :-
    (   nonvar(Values), Values = [Value|Rest]
    ->  (   float(Value), Kind == numbers, abs(Value) =< 1.0e150      % the usual case, without a call
        ->  Point = Value
        ;   model__point(Kind, Value, Point)
        ),
        Points = [Point|More],
        model__points(Rest, Kind, More)
    ;   Values == []
    ->  Points = []
    ;   model__wrong(list, Values)
    ).

model__point(numbers, Value, Point) :-
    (   Value == missing -> Point = missing
    ;   \+ number(Value) -> model__wrong(number_or_missing, Value)
    ;   Value =\= Value -> Point = missing
    ;   model__in_bounds(Value, Float) -> Point = Float
    ;   model__throw(domain_error(magnitude_up_to_1e150, Value))
    ).
model__point(words(Indices), Value, Point) :-
    ( Value == missing -> Point = missing ; model__word_index(Indices, Value, Point) ).

model__word_index(Indices, Word, Float) :-
    (   var(Word)
    ->  model__throw(instantiation_error)
    ;   model__lookup(Indices, Word, Index)
    ->  Float is float(Index)
    ;   model__paired(Words, _, Indices),
        !,
        model__throw(domain_error(oneof(Words), Word))
    ).

% The latest window ends where the longest list does. Gaps there are gaps in the window.
model__latest(Whole, Window, Series) :-
    findall(Shortness, ( model__member(_-Points, Whole), length(Points, Size), Shortness is -Size ), Sizes),
    sort([0|Sizes], [Least|_]),
    Length is -Least,
    Skip is Length - Window,
    findall(Variable-Points,
            ( model__member(Variable-All, Whole), model__drop(Skip, All, Rest), model__take(Window, Rest, Points) ),
            Series).

%!  model__length(+Series, -Length) is det.
%   True if the last point of Series is at position Length - 1. Gaps at the end are points yet to come.
model__length([], 0).
model__length([_-Points|Series], Length) :-
    model__length(Series, Length0),
    model__drop(Length0, Points, Later),
    model__last_present(Later, Length0, Length0, Length).

model__last_present([], _, Length, Length).
model__last_present([Point|Points], Position, Length0, Length) :-
    Next is Position + 1,
    ( float(Point) -> Length1 = Next ; Length1 = Length0 ),
    model__last_present(Points, Next, Length1, Length).
