% Why, and why not, as short terms. A fact is a condition that is true, unknown(Condition), because(Name, Facts)
% for a name that stands for more than one literal, or at(Position, Facts) for what a somewhere found.

% Rival is the number of the class that is asked about, or `any`.
model__why(Rival, Program, Series, Found) :-
    model__verdict(Program, Series, Verdict),
    (   Verdict = none(Doubt)
    ->  model__blamed(Program, Series, Doubt, Variables),
        Found = [0-(_-no_class(Variables))]
    ;   Verdict = class(Winner, RunnerUp, _),
        Winner \== Rival,
        (   Program = program(_, otherwise(_), _, _, _)
        ->  findall(Key-Reason, model__told_clause(Program, Winner, Rival, Key, Reason), Unsorted)
        ;   ( Rival == any -> Against = RunnerUp ; Against = Rival ),
            findall(Key-(E-rule(Margin, Facts)),
                    ( model__favours(Program, Winner, Against, E-Node, Key, Margin),
                      model__node_facts(Node, Facts, [])
                    ),
                    Unsorted)
        ),
        model__by_key(Unsorted, Found)
    ).

% The clauses come by class, and first those of the class that is asked about.
model__told_clause(Program, Winner, Rival, Key, E-clause(Place, Head, Truth, Facts)) :-
    Program = program(_, otherwise(Otherwise), Rules, _, _),
    (   Rival == any
    ->  ( model__raised(Rules, Winner) -> Truth = true ; Unwanted = Winner )
    ;   (   Number = Rival, Key = 0
        ;   ( Rival =:= Otherwise -> true ; model__raised(Rules, Rival) ), Number = Winner, Truth = true
        )
    ),
    model__numbered(Rules, 1, Numbered),
    model__member((E-clause(Number, Head, Condition, Formula))-Place, Numbered),
    Number \== Unwanted,
    model__value(Formula, Truth),
    ( var(Key) -> Key = Number ; true ),
    ( Truth == false -> Many = one ; Many = all ),
    model__facts(Condition, Formula, fixed, Many, Facts, []).

model__node_facts(weights(_), Facts, Facts).
model__node_facts(rule(Condition, Formula, _, _), Facts, Tail) :-
    model__facts(Condition, Formula, fixed, all, Facts, Tail).
model__node_facts(split(Condition, Formula, _, Then, Else), Facts, Tail) :-
    model__facts(Condition, Formula, fixed, all, Facts, Below),
    model__value(Formula, Truth),
    ( Truth == false -> Middle = Below ; model__node_facts(Then, Below, Middle) ),
    ( Truth == true -> Tail = Middle ; model__node_facts(Else, Middle, Tail) ).

%!  model__facts(+Condition, +Formula, +Moment, +Many, -Facts, ?Tail) is det.
%   True if the truth of Condition rests on Facts. Moment is `fixed`, or the value of T. Where either of two parts
%   would settle it, Many says whether to give `all`, or `one`.
model__facts(Condition, Formula, Moment, Many, Facts, Tail) :-
    model__truth_at(Moment, Formula, Truth),
    (   ( Condition = (A, B), Formula = both(X, Y), Settling = false
        ; Condition = (A ; B), Formula = either(X, Y), Settling = true
        )
    ->  (   model__truth_at(Moment, X, Truth)
        ->  model__facts(A, X, Moment, Many, Facts, Middle),
            (   Many-Truth \== one-Settling, model__truth_at(Moment, Y, Truth)
            ->  model__facts(B, Y, Moment, Many, Middle, Tail)
            ;   Middle = Tail
            )
        ;   model__facts(B, Y, Moment, Many, Facts, Tail)
        )
    ;   Condition = not(A)
    ->  Formula = negated(X),
        model__facts(A, X, Moment, Many, Facts, Tail)
    ;   ( Condition = somewhere(T, _, _, A), Truth == true, Formula = sought(X, First, Last, _)
        ; Condition = everywhere(T, _, _, B), Truth == false, Formula = negated(sought(X, First, Last, _)), A = not(B)
        )
    ->  model__times(X, True, _),
        model__intersection(True, [First-Last], [Earliest-_|_]),
        model__written_position(Earliest, Position),
        model__facts(A, X, Earliest, Many, Relative, []),
        model__facts_at(Relative, T, Earliest, Inner),
        Facts = [at(Position, Inner)|Tail]
    ;   model__signed(Truth, Condition, Fact),
        (   Formula \= leaf(_, _), Formula \= negated(leaf(_, _)), model__definition(Condition, Body)
        ->  model__facts(Body, Formula, Moment, Many, Inner, []),
            Facts = [because(Fact, Inner)|Tail]
        ;   Facts = [Fact|Tail]
        )
    ).

model__truth_at(Moment, Formula, Truth) :-
    (   Moment == fixed
    ->  model__value(Formula, Found)
    ;   model__times(Formula, True, False),
        model__somewhere(True, False, Moment, Moment, Found)
    ),
    Truth = Found.

model__signed(true, Condition, Condition).
model__signed(false, Condition, not(Condition)).
model__signed(unknown, Condition, unknown(Condition)).

model__written_position(Position, Written) :-
    (   model__fact(model_window(Window)), Ago is Window - 1 - Position, Ago >= 0
    ->  ( Ago =:= 0 -> Written = now ; Written = now - Ago )
    ;   Written = Position
    ).

% Facts about the moment T become facts about positions. One that would begin before position 0 cannot be asked
% in that way, so it stays within a somewhere of that one moment.
model__facts_at([], _, _, []).
model__facts_at([Relative|Relatives], T, Moment, [Fact|Facts]) :-
    (   model__with(T, Moment, Relative, Filled)
    ->  Fact = Filled
    ;   model__written_position(Moment, Position),
        Fact = somewhere(T, Position, Position, Relative)
    ),
    model__facts_at(Relatives, T, Moment, Facts).

% Filled is Term with the position that each T, T + N and T - N stands for at the Moment. T is not bound, since
% another somewhere of the same clause may have the same variable.
model__with(T, Moment, Term, Filled) :-
    (   ( Term == T ; compound(Term), ( Term = Origin + _ ; Term = Origin - _ ), Origin == T )
    ->  model__valued(Term, Plain),
        model__offset(Plain, T, Offset),
        Position is Moment + Offset,
        Position >= 0,
        model__written_position(Position, Filled)
    ;   compound(Term)
    ->  Term =.. [Name|Arguments],
        model__each_with(Arguments, T, Moment, Others),
        Filled =.. [Name|Others]
    ;   Filled = Term
    ).

model__each_with([], _, _, []).
model__each_with([Term|Terms], T, Value, [Filled|Others]) :-
    model__with(T, Value, Term, Filled),
    model__each_with(Terms, T, Value, Others).

% An example that is a list of data is called `example`.
model__about_name(Found, Example, Why) :-
    ( Example = [_|_] -> Name = example ; Name = Example ),
    model__about(Found, Name, Why).
