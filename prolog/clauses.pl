% A list of clauses: the first class with a true clause wins. Classes are numbered from 1, by their first clause.
% Such a program has otherwise(Number) in the place of a bias, and its nodes are
% clause(Number, Head, Condition, Formula) and clear/4, which has the same parts.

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
                ( ( model__fact(model_clause(_, Head, _)), model__head_class(Head, Class) ; Class = Last ),
                  model__class_number(Declared, Class, Number)
                ),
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

% The class of a head such as abnormal(flow) is its name, and any other head is a class itself.
model__head_class(Head, Class) :-
    (   compound(Head)
    ->  ( Head =.. [Class, Name], atom(Name) -> true ; model__throw(domain_error(class_or_named_alarm, Head)) )
    ;   Class = Head
    ).

model__clause_node(Fact, Classes, Node, Tasks, Tail) :-
    Fact =.. [Kind, E, Head, Condition],
    model__head_class(Head, Class),
    model__class_number(Classes, Class, Number),
    (   Kind == model_clause
    ->  Node = clause(Number, Head, Condition, Formula)
    ;   model__fact(model_otherwise(Class))
    ->  model__throw(permission_error(clear, otherwise, Class))
    ;   \+ model__fact(model_clause(_, Head, _))
    ->  model__throw(existence_error(alarm, Head))
    ;   Node = clear(Number, Head, Condition, Formula)
    ),
    model__formula(Condition, E, fixed, Formula, Tasks, Tail).

% True if the class of that Number has a true clause.
model__raised(Rules, Number) :-
    \+ \+ ( model__member(_-clause(Number, _, _, Formula), Rules), model__value(Formula, Truth), Truth == true ).

% The scores only order the classes: 100 for each rank of a class with a true clause, and 50 for otherwise.
model__clause_scores(Classes, Otherwise, Rules, Scores, Decided) :-
    findall(Number, model__member(_-clause(Number, _, _, _), Rules), Numbers),
    sort(Numbers, Ranked),
    length(Ranked, Count),
    model__numbered(Classes, 1, Numbered),
    findall(Score,
            ( model__member(_-Number, Numbered),
              ( model__raised(Rules, Number) -> Rank is Count + 1 - Number ; Rank = 0 ),
              ( Number =:= Otherwise -> Score is Rank * 100000000 + 50000000 ; Score is Rank * 100000000 )
            ),
            Scores),
    findall(x, ( model__member(_-clause(_, _, _, Formula), Rules), model__value(Formula, Truth), Truth \== unknown ), Known),
    length(Known, Decided).

% True if no open clause could take the win.
model__unopposed(Otherwise, Rules, Doubt, Winner) :-
    ( model__raised(Rules, Winner) -> Lowest = Winner ; Winner =:= Otherwise, Lowest = 1000000000 ),
    \+ ( model__member(_-clause(Rival, _, _, Formula), Rules),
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
