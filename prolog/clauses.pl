% A list of clauses: the first class with a true clause wins. Classes are numbered from 1, by their first clause.
% Such a program has otherwise(Number) in the place of a bias, and its nodes are clause/3 and clear/3.

model__has_clauses :-
    ( model__fact(model_otherwise(_)) ; model__fact(model_clause(_, _, _)) ; model__fact(model_clear(_, _, _)) ),
    !.

%!  model__ranking(+Declared, -Classes, -Otherwise) is det.
%   True if Classes are those of the clauses and of otherwise, in their order, and Otherwise is the number of that.
model__ranking(Declared, Classes, Otherwise) :-
    model__required(model_otherwise(Last)),
    (   model__member(Fact, [model_rule(_, _, _), model_rule(_, _, _, _), model_tree(_, _), model_bias(_)]),
        model__fact(Fact)
    ->  model__throw(permission_error(mix, clauses_and_weights, Fact))
    ;   findall(Number,
                ( ( model__fact(model_clause(_, Class, _)) ; Class = Last ), model__class_number(Declared, Class, Number) ),
                Named),
        model__firsts(Named, [], Order),      % by number, since Trealla loses a long atom in an accumulator
        findall(Class, ( model__member(Number, Order), model__nth(Number, Declared, Class) ), Classes),
        model__class_number(Classes, Last, Otherwise)
    ).

model__firsts([], _, []).
model__firsts([Number|Numbers], Seen, Firsts) :-
    ( model__among(Number, Seen) -> Firsts = Later ; Firsts = [Number|Later] ),
    model__firsts(Numbers, [Number|Seen], Later).

model__class_number(Classes, Class, Number) :-
    model__numbered(Classes, 1, Numbered),
    ( model__lookup(Numbered, Class, Found) -> Number = Found ; model__throw(domain_error(oneof(Classes), Class)) ).

model__clause_node(Fact, Classes, Node, Tasks, Tail) :-
    (   Fact = model_clause(E, Class, Condition)
    ->  Node = clause(Number, Condition, Formula)
    ;   Fact = model_clear(E, Class, Condition),
        Node = clear(Number, Condition, Formula),
        ( model__fact(model_otherwise(Class)) -> model__throw(permission_error(clear, otherwise, Class)) ; true )
    ),
    model__class_number(Classes, Class, Number),
    model__formula(Condition, E, fixed, Formula, Tasks, Tail).

% True if the class of that Number has a true clause.
model__raised(Rules, Number) :-
    \+ \+ ( model__member(_-clause(Number, _, Formula), Rules), model__value(Formula, Truth), Truth == true ).

% The scores only order the classes: 100 for each rank of a class with a true clause, and 50 for otherwise.
model__clause_scores(Classes, Otherwise, Rules, Scores, Decided) :-
    findall(Number, model__member(_-clause(Number, _, _), Rules), Numbers),
    sort(Numbers, Ranked),
    length(Ranked, Count),
    model__numbered(Classes, 1, Numbered),
    findall(Score,
            ( model__member(_-Number, Numbered),
              ( model__raised(Rules, Number) -> Rank is Count + 1 - Number ; Rank = 0 ),
              ( Number =:= Otherwise -> Score is Rank * 100000000 + 50000000 ; Score is Rank * 100000000 )
            ),
            Scores),
    findall(x, ( model__member(_-clause(_, _, Formula), Rules), model__value(Formula, Truth), Truth \== unknown ), Known),
    length(Known, Decided).

% True if no open clause could take the win.
model__unopposed(Otherwise, Rules, Doubt, Winner) :-
    ( model__raised(Rules, Winner) -> Lowest = Winner ; Winner =:= Otherwise, Lowest = 1000000000 ),
    \+ ( model__member(_-clause(Rival, _, Formula), Rules),
         Rival < Lowest,
         Rival =\= Winner,
         model__open_leaf(Formula, Doubt, _)
       ).

% No unknown clause silences a true one, unless that would give the all-clear.
model__rings(Program, Winner) :-
    Program = program(_, otherwise(_), Rules, _, _),
    model__raised(Rules, Winner),
    model__label(Program, Winner, Class),
    \+ ( model__fact(model_normal(Normal)), Normal == Class ).

%!  model__uncleared(+Program, -Ranking) is det.
%   True if Ranking has Class-Holds for each class above otherwise, the highest first. Holds is true if that
%   class has a clear, and none is true. A model with no clear has no need of any.
model__uncleared(program(Classes, Bias, Rules, _, _), Ranking) :-
    model__numbered(Classes, 1, Numbered),
    findall(Class-Holds,
            ( \+ \+ model__member(_-clear(_, _, _), Rules),
              model__member(Class-Number, Numbered),
              Bias \== otherwise(Number),
              findall(Truth, ( model__member(_-clear(Number, _, Formula), Rules), model__value(Formula, Truth) ), Truths),
              ( Truths = [_|_], \+ model__among(true, Truths) -> Holds = true ; Holds = false )
            ),
            Ranking).

% A latched class takes the place of a lower verdict, for as long as it holds.
model__held([], _, Verdict, Verdict).
model__held([Class-Holds|Ranking], Latched, Found, Verdict) :-
    (   ( Class == Found ; compound(Found) )
    ->  Verdict = Found
    ;   Holds == true, model__among(Class, Latched)
    ->  Verdict = Class
    ;   model__held(Ranking, Latched, Found, Verdict)
    ).

% A new state is latched, and releases the classes above it.
model__latched([], _, _, []).
model__latched([Class-_|Lower], State, Before, Latched) :-
    (   compound(State)
    ->  Latched = Before
    ;   Class == State
    ->  findall(Kept, ( Kept = State ; model__member(Kept-_, Lower), model__among(Kept, Before) ), Latched)
    ;   model__latched(Lower, State, Before, Latched)
    ).
