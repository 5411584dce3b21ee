% Scores, classes, reasons and early decisions. Weights are summed as whole millionths.
% An example is a name that series/3 knows, a list of values, or a list of Variable-Values.

%!  model_classify(?Example, ?Class) is nondet.
%   True if Class has the highest score, and is listed first among those that do. It fails for an
%   example that decides no rule, and leaves no choice point for a given one.
model_classify(Example, Class) :-
    model__ask(Example, model__class, Found),
    Class = Found.

%!  model_scores(?Example, -Pairs) is nondet.
%   True if Pairs has Class-Score for each class, in their order.
model_scores(Example, Pairs) :-
    model__ask(Example, model__pairs, Found),
    Pairs = Found.

%!  model_explain(?Example, -Reasons) is nondet.
%   True if Reasons has reason(Margin, Truth, Condition) for each rule that favours the winner over the
%   runner-up, strongest first. For a tree, Condition is the path that the example takes.
model_explain(Example, Reasons) :-
    model__ask(Example, model__reasons, Found),
    model__about(Found, Example, Reasons).

%!  model_final(?Example, ?Class) is nondet.
%   True if Class wins whatever the undecided rules turn out to be.
model_final(Example, Class) :-
    model__ask(Example, model__final, Found),
    Class = Found.

%!  model_early(?Example, ?Class) is nondet.
%   True if Class is decided: it reached the lead of a stop, or else it is final.
model_early(Example, Class) :-
    model__ask(Example, model__early, Found),
    Class = Found.

% The model is checked and prepared once, however many examples are enumerated.
model__ask(Example, Question, Answer) :-
    model__program(Variables, Program),
    model__example(Example, Variables, Series),
    model__keep(Answer, call(Question, Program, Series, Answer)).

model__program(Variables, program(Classes, Bias, Rules, Plan)) :-
    model__required(model_classes(Classes)),
    model__required(model_variables(Variables)),
    length(Classes, Count),
    (   model__declared(model_bias(Weights))
    ->  model__weights(Weights, Count, Bias)
    ;   findall(0, model__member(_, Classes), Bias)
    ),
    findall(Rule-Tests, model__rule(Count, Rule, Tests), Prepared),
    model__joined(Prepared, Rules, AllTests),
    model__plan(AllTests, Plan).

model__required(Goal) :-
    functor(Goal, Name, Arity),
    (   \+ model__declared(Goal) -> model__throw(existence_error(declaration, Name/Arity))
    ;   model__declared(Goal), ground(Goal) -> true
    ;   model__throw(instantiation_error)
    ).

model__joined([], [], []).
model__joined([Rule-(Tests-Tail)|Prepared], [Rule|Rules], Tests) :-
    model__joined(Prepared, Rules, Tail).

% Rules are fetched with the example unbound, since a long list would be copied into each.
model__rule(Count, E-Node, Tests-Tail) :-
    (   model__fact(model_rule(E, Condition, Weights)),
        model__weights(Weights, Count, Then),
        model__scaled(Then, -1, Else)
    ;   model__fact(model_rule(E, Condition, Weights, Otherwise)),
        model__weights(Weights, Count, Then),
        model__weights(Otherwise, Count, Else)
    ),
    model__condition(Condition, E, Formula, Tests, Tail),
    Node = rule(Condition, Formula, Then, Else).
model__rule(Count, E-Node, Tests-Tail) :-
    model__fact(model_tree(E, Split)),
    ( nonvar(Split), Split = split(_, _, _, _) -> true ; model__wrong(split, Split) ),
    model__branch(Split, E, Count, Node, Tests, Tail).

model__fact(Head) :-
    clause(Head, Body),
    arg(1, Head, Example),
    ( Body == true, var(Example) -> true ; model__throw(domain_error(fact_about_any_example, Head)) ).

model__branch(Branch, E, Count, Node, Tests, Tail) :-
    (   nonvar(Branch), Branch = split(Literal, Share, Then, Else)
    ->  Node = split(Literal, Formula, Millionths, ThenNode, ElseNode),
        Tests = [Test|ThenTests],
        model__literal(Literal, E, Formula, Test),
        model__millionths(Share, Millionths),
        ( Share >= 0, Share =< 1 -> true ; model__throw(domain_error(share, Share)) ),
        model__branch(Then, E, Count, ThenNode, ThenTests, ElseTests),
        model__branch(Else, E, Count, ElseNode, ElseTests, Tail)
    ;   Node = leaf(Weights),
        Tests = Tail,
        model__weights(Branch, Count, Weights)
    ).

model__weights(Weights, Count, Millionths) :-
    (   length(Millionths, Count), model__each_millionths(Weights, Millionths)
    ->  true
    ;   model__throw(domain_error(weights_for_classes(Count), Weights))
    ).

model__each_millionths(Weights, []) :- Weights == [].
model__each_millionths([Weight|Weights], [Whole|Wholes]) :-
    model__millionths(Weight, Whole),
    model__each_millionths(Weights, Wholes).

model__millionths(Weight, Whole) :-
    model__float(Weight, Float),
    (   abs(Float) =< 1.0e9, Whole is round(Float * 1000000.0), Whole / 1000000.0 =:= Float
    ->  true
    ;   model__throw(domain_error(six_decimals_up_to_1e9, Weight))
    ).

%!  model__scores(+Program, +Series, -Scores, -Decided) is det.
%   True if Scores are the example's, in millionths, and it decides that many rules.
model__scores(program(_, Bias, Rules, Plan), Series, Scores, Decided) :-
    model__measure(Plan, Series),
    model__total(Rules, Bias, Scores, 0, Decided).

model__total([], Scores, Scores, Decided, Decided).
model__total([_-Node|Rules], Scores0, Scores, Decided0, Decided) :-
    model__outcome(Node, Weights, Informed),
    model__plus(Weights, Scores0, Scores1),
    Decided1 is Decided0 + Informed,
    model__total(Rules, Scores1, Scores, Decided1, Decided).

% Informed is 1 if a literal on the way is decided, and else 0.
model__outcome(leaf(Weights), Weights, 0).
model__outcome(rule(_, Formula, Then, Else), Weights, Informed) :-
    model__value(Formula, Truth),
    (   Truth == true -> Weights = Then, Informed = 1
    ;   Truth == false -> Weights = Else, Informed = 1
    ;   model__scaled(Then, 0, Weights), Informed = 0
    ).
model__outcome(split(_, Formula, Share, Then, Else), Weights, Informed) :-
    model__value(Formula, Truth),
    (   Truth == true -> model__outcome(Then, Weights, _), Informed = 1
    ;   Truth == false -> model__outcome(Else, Weights, _), Informed = 1
    ;   model__outcome(Then, ThenWeights, ThenInformed),
        model__outcome(Else, ElseWeights, ElseInformed),
        model__blended(ThenWeights, ElseWeights, Share, Weights),
        Informed is max(ThenInformed, ElseInformed)
    ).

% Rounded down to a millionth, in steps that cannot overflow.
model__blended([], [], _, []).
model__blended([Then|Thens], [Else|Elses], Share, [Weight|Weights]) :-
    Rest is (Then - Else) mod 1000000,
    Weight is Else + Share * ((Then - Else - Rest) // 1000000) + Share * Rest // 1000000,
    model__blended(Thens, Elses, Share, Weights).

%!  model__ranked(+Scores, -Winner, -RunnerUp, -Lead) is det.
%   Classes are numbered from 1. A single class is its own runner-up.
model__ranked(Scores, Winner, RunnerUp, Lead) :-
    model__scaled(Scores, -1, Negated),
    model__numbered(Negated, 1, Numbered),
    keysort(Numbered, [Best-Winner|Others]),
    ( Others = [Second-RunnerUp|_] -> Lead is Second - Best ; RunnerUp = Winner, Lead = 0 ).

model__winner(Program, Series, Winner, RunnerUp, Lead) :-
    model__scores(Program, Series, Scores, Decided),
    Decided > 0,
    model__ranked(Scores, Winner, RunnerUp, Lead).

model__label(program(Classes, _, _, _), Number, Class) :- model__nth(Number, Classes, Class).

model__class(Program, Series, Class) :-
    model__winner(Program, Series, Winner, _, _),
    model__label(Program, Winner, Class).

model__pairs(Program, Series, Pairs) :-
    model__scores(Program, Series, Scores, _),
    Program = program(Classes, _, _, _),
    model__paired(Classes, Scores, Pairs).

model__paired([], [], []).
model__paired([Class|Classes], [Millionths|Scores], [Class-Score|Pairs]) :-
    Score is Millionths / 1000000.0,
    model__paired(Classes, Scores, Pairs).

% Reasons.

model__reasons(Program, Series, Reasons) :-
    model__winner(Program, Series, Winner, RunnerUp, _),
    Program = program(_, _, Rules, _),
    findall(Key-(E-reason(Margin, Truth, Condition)),
            ( model__member(E-Node, Rules),
              model__outcome(Node, Weights, _),
              model__nth(Winner, Weights, For),
              model__nth(RunnerUp, Weights, Against),
              For > Against,
              Key is Against - For,
              Margin is (For - Against) / 1000000.0,
              model__grounds(Node, Truth, Condition)
            ),
            Unsorted),
    keysort(Unsorted, Reasons).

model__grounds(rule(Condition, Formula, _, _), Truth, Condition) :-
    model__value(Formula, Truth).
model__grounds(split(Literal, Formula, _, Then, Else), Truth, Condition) :-
    model__value(Formula, Value),
    (   Value == unknown
    ->  Truth = unknown,
        Condition = Literal
    ;   Truth = true,
        ( Value == true -> Step = Literal, Next = Then ; Step = not(Literal), Next = Else ),
        ( model__grounds(Next, true, Path) -> Condition = (Step, Path) ; Condition = Step )
    ).

model__about([], _, []).
model__about([_-(Example-Reason)|Found], Example, [Reason|Reasons]) :-
    model__about(Found, Example, Reasons).

% Early decisions.

model__early(Program, Series, Class) :-
    findall(Points-Lead, model__stop(Points, Lead), Unsorted),
    keysort(Unsorted, Stops),
    (   model__member(Points-Needed, Stops),
        model__reaches(Series, Points),
        findall(Variable-Start, ( model__member(Variable-All, Series), model__take(Points, All, Start) ), Prefix),
        model__winner(Program, Prefix, Winner, _, Lead),
        Lead >= Needed
    ->  model__label(Program, Winner, Class)
    ;   model__final(Program, Series, Class)
    ).

model__stop(Points, Millionths) :-
    model__optional(model_stop(Points, Lead)),
    model__whole(Points, 1, 10000000),
    model__declared(model_stop(Points, _)),
    model__millionths(Lead, Millionths).

% Gaps at the end look like points yet to come, so a stop is reached by the next present point.
model__reaches(Series, Points) :-
    Before is Points - 1,
    model__member(_-All, Series),
    model__drop(Before, All, Later),
    model__member(Point, Later),
    float(Point),
    !.

model__take(Count, List, Start) :-
    (   Count > 0, List = [Item|Rest]
    ->  Start = [Item|More],
        Fewer is Count - 1,
        model__take(Fewer, Rest, More)
    ;   Start = []
    ).

model__final(Program, Series, Class) :-
    model__winner(Program, Series, Winner, _, _),
    Program = program(_, Bias, Rules, _),
    model__worst(leaf(Bias), Winner, Start),
    model__worst_total(Rules, Winner, Start, Leads),
    model__numbered(Leads, 1, Rivals),
    \+ ( model__member(Lead-Rival, Rivals), ( Lead < 0 ; Lead =:= 0, Rival < Winner ) ),
    model__label(Program, Winner, Class).

model__worst_total([], _, Leads, Leads).
model__worst_total([_-Node|Rules], Winner, Leads0, Leads) :-
    model__worst(Node, Winner, Worst),
    model__plus(Worst, Leads0, Leads1),
    model__worst_total(Rules, Winner, Leads1, Leads).

% The least that a rule can come to add to the winner's lead over each class.
model__worst(leaf(Weights), Winner, Leads) :-
    model__nth(Winner, Weights, Own),
    findall(Lead, ( model__member(Weight, Weights), Lead is Own - Weight ), Leads).
model__worst(rule(_, Formula, Then, Else), Winner, Leads) :-
    model__worst(split(_, Formula, _, leaf(Then), leaf(Else)), Winner, IfDecided),
    (   model__value(Formula, Truth), Truth == unknown
    ->  model__scaled(Then, 0, IfNeverDecided),
        model__least(IfDecided, IfNeverDecided, Leads)
    ;   Leads = IfDecided
    ).
model__worst(split(_, Formula, _, Then, Else), Winner, Leads) :-
    model__value(Formula, Truth),
    (   Truth == true -> model__worst(Then, Winner, Leads)
    ;   Truth == false -> model__worst(Else, Winner, Leads)
    ;   model__worst(Then, Winner, ThenLeads),
        model__worst(Else, Winner, ElseLeads),
        model__least(ThenLeads, ElseLeads, Leads)
    ).

% Vectors.

model__plus([], [], []).
model__plus([A|As], [B|Bs], [C|Cs]) :- C is A + B, model__plus(As, Bs, Cs).

model__least([], [], []).
model__least([A|As], [B|Bs], [C|Cs]) :- C is min(A, B), model__least(As, Bs, Cs).

model__scaled([], _, []).
model__scaled([A|As], Factor, [B|Bs]) :- B is Factor * A, model__scaled(As, Factor, Bs).
