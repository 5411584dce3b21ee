% The model's rules, checked and made ready. Weights become whole millionths, so that sums are exact.

%!  model__program(-Program) is det.
%   True if Program is program(Classes, Bias, Rules, Plan, Used), where the rules read the variables Used.
%   Each of Rules is Example-Node, and a node is a rule/4, a split/5 or a weights/1, or one of a list of clauses.
model__program(program(Classes, Bias, Rules, Plan, Used)) :-
    model__check_declarations,
    model__check_names,
    model__required(model_classes(Declared)),
    model__required(model_variables(Variables)),
    (   model__has_clauses
    ->  model__ranking(Declared, Classes, Otherwise),
        Bias = otherwise(Otherwise),
        Form = Classes
    ;   Classes = Declared,
        length(Classes, Count),
        model__probabilities(Kind),
        Form = Count-Kind,
        (   model__declared(model_bias(Weights))
        ->  model__within(model_bias/1, model__weights(Weights, Form, Bias))
        ;   findall(0, model__member(_, Classes), Bias)
        )
    ),
    findall(Rule-Tasks, model__prepared(Form, Variables, Rule, Tasks), Prepared),
    model__joined(Prepared, Rules, AllTasks),
    model__plan(AllTasks, Plan, Used).

model__probabilities(Kind) :-
    ( model__declared(model_probabilities(Declared)) -> Kind = Declared ; Kind = softmax ).

model__joined([], [], []).
model__joined([Rule-(Tasks-Tail)|Prepared], [Rule|Rules], Tasks) :-
    model__joined(Prepared, Rules, Tail).

% Rules are fetched with the example unbound, since a long list would be copied into each.
model__prepared(Form, Variables, Rule, Tasks) :-
    model__member(Head, [ model_rule(_, _, _), model_rule(_, _, _, _), model_tree(_, _),
                          model_clause(_, _, _), model_clear(_, _, _) ]),
    functor(Head, Name, Arity),
    findall((Head :- Body), clause(Head, Body), Clauses),
    model__numbered(Clauses, 1, Numbered),
    model__member(Clause-Number, Numbered),
    model__within(fact(Number, Name/Arity), model__checked(Clause, Form, Variables, Rule, Tasks)).

model__checked((Fact :- Body), Form, Variables, E-Node, Tasks-Tail) :-
    arg(1, Fact, E),
    ( Body == true, var(E) -> true ; model__throw(domain_error(fact_about_any_example, Fact)) ),
    model__node(Fact, Form, Node, Tasks, Tail),
    model__check_variables(Tasks, Variables).

model__check_variables(Tasks, Variables) :-
    (   var(Tasks)
    ->  true
    ;   Tasks = [test(_, Read, _, _)|_], model__member(Variable, Read), \+ model__among(Variable, Variables)
    ->  model__throw(existence_error(variable, Variable))
    ;   Tasks = [_|Rest],
        model__check_variables(Rest, Variables)
    ).

model__node(Fact, Form, Node, Tasks, Tail) :-
    (   Form = [_|_]
    ->  model__clause_node(Fact, Form, Node, Tasks, Tail)
    ;   Fact = model_tree(E, Split)
    ->  ( nonvar(Split), Split = split(_, _, _, _) -> true ; model__wrong(split, Split) ),
        model__branch(Split, E, Form, Node, Tasks, Tail)
    ;   (   Fact = model_rule(E, Condition, Weights, Otherwise)
        ->  model__weights(Weights, Form, Then),
            model__weights(Otherwise, Form, Else)
        ;   Fact = model_rule(E, Condition, Weights),
            model__weights(Weights, Form, Then),
            model__scaled(Then, -1, Else),
            model__check_signs(Else, Form, Weights)
        ),
        model__formula(Condition, E, fixed, Formula, Tasks, Tail),
        Node = rule(Condition, Formula, Then, Else)
    ).

model__branch(Branch, E, Form, Node, Tasks, Tail) :-
    (   nonvar(Branch), Branch = split(Condition, Share, Then, Else)
    ->  Node = split(Condition, Formula, Millionths, ThenNode, ElseNode),
        model__formula(Condition, E, fixed, Formula, Tasks, ThenTasks),
        model__millionths(Share, Millionths),
        ( Share >= 0, Share =< 1 -> true ; model__throw(domain_error(share, Share)) ),
        model__branch(Then, E, Form, ThenNode, ThenTasks, ElseTasks),
        model__branch(Else, E, Form, ElseNode, ElseTasks, Tail)
    ;   Node = weights(Weights),
        Tasks = Tail,
        model__weights(Branch, Form, Weights)
    ).

% Form is Count-Kind: the number of weights, and the kind of probabilities.
model__weights(Weights, Count-Kind, Millionths) :-
    (   length(Millionths, Count), model__each_millionths(Millionths, Weights)
    ->  model__check_signs(Millionths, Count-Kind, Weights)
    ;   model__throw(domain_error(weights_for_classes(Count), Weights))
    ).

model__check_signs(Millionths, _-Kind, Weights) :-
    (   Kind == shares, model__member(Weight, Millionths), Weight < 0
    ->  model__throw(domain_error(shares_that_are_never_negative, Weights))
    ;   true
    ).

model__each_millionths([], Weights) :- Weights == [].
model__each_millionths([Whole|Wholes], [Weight|Weights]) :-
    model__millionths(Weight, Whole),
    model__each_millionths(Wholes, Weights).

model__millionths(Weight, Whole) :-
    model__float(Weight, Float),
    (   abs(Float) =< 1.0e9, Whole is round(Float * 1000000.0), Whole / 1000000.0 =:= Float
    ->  true
    ;   model__throw(domain_error(six_decimals_up_to_1e9, Weight))
    ).
