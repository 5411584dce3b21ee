% Lists, declarations and errors.

model__drop(Count, List, Rest) :-
    (   Count >= 8, List = [_, _, _, _, _, _, _, _|Tail]
    ->  Fewer is Count - 8,
        model__drop(Fewer, Tail, Rest)
    ;   Count >= 1, List = [_|Tail]
    ->  Fewer is Count - 1,
        model__drop(Fewer, Tail, Rest)
    ;   Rest = List
    ).

model__take(Count, List, Start) :-
    (   Count > 0, List = [Item|Rest]
    ->  Start = [Item|More],
        Fewer is Count - 1,
        model__take(Fewer, Rest, More)
    ;   Start = []
    ).

model__nth(Number, List, Item) :-
    Before is Number - 1,
    model__drop(Before, List, [Item|_]).

model__member(Item, [First|Rest]) :- model__member(Rest, First, Item).

model__member(_, Item, Item).
model__member([Next|Rest], _, Item) :- model__member(Rest, Next, Item).

% These two search by backtracking, since Trealla frees a long atom too soon if a last call hands it on.
model__among(Item, List) :- model__member(Other, List), Other == Item, !.

model__lookup(Pairs, Key, Value) :- model__member(Other-Found, Pairs), Other == Key, !, Value = Found.

model__numbered([], _, []).
model__numbered([Item|Items], Number, [Item-Number|Pairs]) :-
    Next is Number + 1,
    model__numbered(Items, Next, Pairs).

model__paired([], [], []).
model__paired([Key|Keys], [Value|Values], [Key-Value|Pairs]) :- model__paired(Keys, Values, Pairs).

% Pairs with equal keys stay in their order. ISO asks that of keysort/2, but Trealla's does not do it.
model__by_key(Pairs, Sorted) :-
    model__with_places(Pairs, 1, Placed),
    keysort(Placed, InOrder),
    model__without_places(InOrder, Sorted).

model__with_places([], _, []).
model__with_places([Key-Value|Pairs], Place, [(Key-Place)-Value|Placed]) :-
    Next is Place + 1,
    model__with_places(Pairs, Next, Placed).

model__without_places([], []).
model__without_places([(Key-_)-Value|Placed], [Key-Value|Pairs]) :- model__without_places(Placed, Pairs).

% Groups has Key-Values for each key of Pairs, in the order of the keys.
model__grouped(Pairs, Groups) :-
    model__by_key(Pairs, Sorted),
    model__groups(Sorted, Groups).

model__groups([], []).
model__groups([Key-Value|Pairs], [Key-[Value|Values]|Groups]) :-
    model__group(Pairs, Key, Values, Rest),
    model__groups(Rest, Groups).

model__group(Pairs, Key, Values, Rest) :-
    (   Pairs = [Other-Value|More], Other == Key
    ->  Values = [Value|Others],
        model__group(More, Key, Others, Rest)
    ;   Values = [],
        Rest = Pairs
    ).

% Keep of Goal only what it binds in Term. That frees its memory where there is no garbage collector.
% The result is unified afterwards, since Trealla crashes on long quoted atoms in a bound third argument.
model__keep(Term, Goal) :- findall(Term, Goal, Found), Found = [Term].

% The same for a long result, which SWI-Prolog would take longer to copy than to collect around.
model__tidily(Term, Goal) :- ( current_prolog_flag(dialect, swi) -> call(Goal) ; model__keep(Term, Goal) ).

% Trealla can merge distinct variables when it copies a term that many calls have built. It does not once they
% are replaced by variables that were all made together.
model__storable(Term, Stored) :-
    term_variables(Term, Variables),
    length(Variables, Count),
    (   copy_term(Term, Copy), term_variables(Copy, Copied), length(Copied, Count)
    ->  Stored = Term
    ;   length(Fresh, Count),
        model__paired(Variables, Fresh, Renaming),
        model__renamed([Term], Renaming, [Stored])
    ).

model__renamed([], _, []).
model__renamed([Term|Terms], Renaming, [New|News]) :-
    (   var(Term) -> model__lookup(Renaming, Term, New)
    ;   compound(Term) -> Term =.. [Name|Parts], model__renamed(Parts, Renaming, Others), New =.. [Name|Others]
    ;   New = Term
    ),
    model__renamed(Terms, Renaming, News).

% Call a predicate that may not exist, or else call Otherwise. To declare it would erase its facts in
% GNU Prolog. The goal is taken out of a term so that SWI-Prolog's make/0 does not report it as undefined.
model__try(Term, Otherwise) :-
    arg(1, goal(Term), Goal),
    catch(Goal, error(existence_error(procedure, Missing), Context),
          model__absent(Goal, Missing, Context, Otherwise)).

model__absent(Goal, Missing, Context, Otherwise) :-
    ( Goal = _:Head -> true ; Head = Goal ),
    functor(Head, Name, Arity),
    (   ( Missing = Name/Arity ; Missing = _:Name/Arity )
    ->  call(Otherwise)
    ;   throw(error(existence_error(procedure, Missing), Context))
    ).

% The user's own facts and rules, which must exist in the first case, and may in the second.
model__users(Home, Head) :-
    functor(Head, Name, Arity),
    model__qualified(Home, Head, Goal),
    model__try(Goal, model__throw(existence_error(procedure, Name/Arity))).

model__users_if_any(Home, Head) :-
    model__qualified(Home, Head, Goal),
    model__try(Goal, fail).

model__fact(Fact) :- model__try(Fact, fail).

% True if Fact is declared. A second declaration is an error.
model__declared(Fact) :-
    \+ \+ model__fact(Fact),      % where findall/3 finds nothing, Trealla frees the long atoms of its template
    findall(Fact, model__fact(Fact), [First|Others]),
    ( Others = [Second|_] -> model__throw(permission_error(repeat, declaration, Second)) ; Fact = First ).

model__required(Fact) :-
    (   model__declared(Fact)
    ->  true
    ;   functor(Fact, Name, Arity),
        model__throw(existence_error(declaration, Name/Arity))
    ).

model__whole(Number, Least, Most) :-
    (   \+ integer(Number) -> model__wrong(integer, Number)
    ;   Number >= Least, Number =< Most -> true
    ;   model__throw(domain_error(between(Least, Most), Number))
    ).

model__positive(Count) :- model__whole(Count, 1, 10000000).

model__float(Number, Float) :-
    ( number(Number) -> Float is float(Number) ; model__wrong(number, Number) ).

% The float comes first, since Trealla cannot compare an integer past 32 bits with one.
model__in_bounds(Number, Float) :- Float is float(Number), abs(Float) =< 1.0e150.

model__wrong(Type, Culprit) :-
    ( var(Culprit) -> model__throw(instantiation_error) ; model__throw(type_error(Type, Culprit)) ).

% On its way out, an error gains the place in the model that it is about, and then the user's goal.
model__throw(Error) :- throw(model__error(Error, _)).

model__within(Place, Goal) :-
    catch(Goal, model__error(Error, _), throw(model__error(Error, Place))).

model__public(Indicator, Goal) :-
    catch(Goal, model__error(Error, Place), throw(error(Error, context(Indicator, Place)))).
