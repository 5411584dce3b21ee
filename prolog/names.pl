% Named numbers, signals and conditions. They are written out where they are used, so their size is checked first.

%!  model__definition(+Use, -Condition) is semidet.
%   True if Use, such as hot(E), names Condition. The example stays out of the lookup, as it may be long.
model__definition(Use, Condition) :-
    functor(Use, Name, Arity),
    functor(Head, Name, Arity),
    model__declared(model_define(Head, Condition)),
    Head = Use.

%!  model__valued(+Term, -Plain) is det.
%   True if Plain is Term with the number in the place of each name that has one.
model__valued(Term, Plain) :-
    (   atom(Term), model__declared(model_let(Term, Number)), number(Number)
    ->  Plain = Number
    ;   compound(Term), Term \= [_|_]
    ->  Term =.. [Name|Arguments],
        model__each_valued(Arguments, Plains),
        ( Name == (-), Plains = [Number], number(Number) -> Plain is -Number ; Plain =.. [Name|Plains] )
    ;   Plain = Term
    ).

model__each_valued([], []).
model__each_valued([Term|Terms], [Plain|Plains]) :-
    model__valued(Term, Plain),
    model__each_valued(Terms, Plains).

% The same for a literal, whose example and signal stay as they are.
model__valued_literal(Literal, Plain) :-
    Literal =.. [Name, E, Signal|Arguments],
    model__each_valued(Arguments, Plains),
    Plain =.. [Name, E, Signal|Plains].

% No name may refer to itself, or stand for over 30,000 terms. Python's limit is 10,000, but it counts
% a conjunction of any length as one term, and a negation as none.
model__check_names :-
    \+ ( ( model__fact(model_let(Name, _)), Place = model_let(Name), Term = signal(Name)
         ; model__fact(model_define(Use, _)), Place = model_define(Use), Term = condition(Use)
         ),
         \+ model__within(Place, model__size([Term], [], 0, _))
       ).

model__size([], _, Size, Size).
model__size([Term|Terms], Path0, Size0, Size) :-
    Size1 is Size0 + 1,
    ( Size1 =< 30000 -> true ; model__throw(domain_error(terms_up_to(30000), Path0)) ),
    (   model__named(Term, Name, Body)
    ->  ( model__among(Name, Path0) -> model__throw(permission_error(refer_to, itself, Name)) ; true ),
        Path = [Name|Path0],
        Children = [Body]
    ;   Path = Path0,
        ( model__children(Term, Children) -> true ; Children = [] )
    ),
    model__size(Children, Path, Size1, Size2),
    model__size(Terms, Path0, Size2, Size).

model__named(signal(Name), Name, signal(Body)) :-
    atom(Name),
    model__declared(model_let(Name, Body)).
model__named(condition(Use), Name/Arity, condition(Body)) :-
    compound(Use),
    functor(Use, Name, Arity),
    model__definition(Use, Body).

model__children(signal(Term), Children) :-
    compound(Term),
    model__written(Term, Operands, _, _),
    findall(signal(Operand), model__member(Operand-_, Operands), Children).
model__children(condition(Term), Children) :-
    compound(Term),
    (   model__parts(Term, [A, B]) -> Children = [condition(A), condition(B)]
    ;   model__parts(Term, [A]) -> Children = [condition(A)]
    ;   arg(2, Term, Signal), Children = [signal(Signal)]
    ).
