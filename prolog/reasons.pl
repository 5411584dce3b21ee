% The rules that favour the winner over the runner-up.

% Clauses have no margins. They give the winner's true clauses, or else those of the others that are false.
model__reasons(Program, Series, Reasons) :-
    Program = program(_, otherwise(_), Rules, _, _),
    !,
    model__verdict(Program, Series, class(Winner, _, _)),
    findall(0-(E-reason(none, Truth, Condition)),
            ( model__member(E-clause(Number, _, Condition, Formula), Rules),
              model__value(Formula, Truth),
              ( model__raised(Rules, Winner) -> Number-Truth == Winner-true ; Number \== Winner, Truth == false )
            ),
            Reasons).
model__reasons(Program, Series, Reasons) :-
    model__verdict(Program, Series, class(Winner, RunnerUp, _)),
    findall(Key-(E-reason(Margin, Truth, Condition)),
            ( model__favours(Program, Winner, RunnerUp, E-Node, Key, Margin), model__grounds(Node, Truth, Condition) ),
            Unsorted),
    model__by_key(Unsorted, Reasons).

% True for each rule that adds Margin to the winner's lead over a rival. Key sorts the strongest first.
model__favours(program(_, _, Rules, _, _), Winner, Rival, E-Node, Key, Margin) :-
    model__member(E-Node, Rules),
    model__outcome(Node, Weights, _),
    model__nth(Winner, Weights, For),
    model__nth(Rival, Weights, Against),
    For > Against,
    Key is float(Against - For),
    Margin is (For - Against) / 1000000.0.

model__grounds(rule(Condition, Formula, _, _), Truth, Condition) :-
    model__value(Formula, Truth).
model__grounds(split(Test, Formula, _, Then, Else), Truth, Condition) :-
    model__value(Formula, Value),
    (   Value == unknown
    ->  Truth = unknown,
        Condition = Test
    ;   Truth = true,
        ( Value == true -> Step = Test, Next = Then ; Step = not(Test), Next = Else ),
        ( model__grounds(Next, true, Path) -> Condition = (Step, Path) ; Condition = Step )
    ).

% The example goes into the reasons last, so that it is never copied.
model__about([], _, []).
model__about([_-(Example-Reason)|Found], Example, [Reason|Reasons]) :-
    model__about(Found, Example, Reasons).
