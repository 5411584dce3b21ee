% The questions about an example. A given example leaves no choice point, and an unbound one is enumerated.

%!  model_classify(?Example, ?Class) is nondet.
%   True if Class has the highest score, and is listed first among those that do. It fails for an example
%   that decides no rule, or whose missing points could overturn the winner.
model_classify(Example, Class) :-
    model__caller(Home),
    model__public(model_classify/2, model__ask_class(Home, Example, model__class, Class)).

%!  model_final(?Example, ?Class) is nondet.
%   True if Class wins whatever the undecided rules turn out to be.
model_final(Example, Class) :-
    model__caller(Home),
    model__public(model_final/2, model__ask_class(Home, Example, model__final, Class)).

%!  model_early(?Example, ?Class) is nondet.
%   True if Class is decided: it reached the lead of a stop, or else it is final.
model_early(Example, Class) :-
    model__caller(Home),
    model__public(model_early/2, model__ask_class(Home, Example, model__early, Class)).

%!  model_scores(?Example, -Pairs) is nondet.
%   True if Pairs has Class-Score for each class, in their order.
model_scores(Example, Pairs) :-
    model__caller(Home),
    model__public(model_scores/2, model__ask(Home, Example, model__score_pairs, Pairs)).

%!  model_proba(?Example, -Pairs) is nondet.
%   True if Pairs has Class-Probability for each class, in their order.
model_proba(Example, Pairs) :-
    model__caller(Home),
    model__public(model_proba/2, model__ask(Home, Example, model__probability_pairs, Pairs)).

%!  model_explain(?Example, -Reasons) is nondet.
%   True if Reasons has reason(Margin, Truth, Condition) for each rule that favours the winner over the
%   runner-up, strongest first. For a tree, Condition is the path that the example takes.
model_explain(Example, Reasons) :-
    model__caller(Home),
    model__public(model_explain/2, model__ask(Home, Example, model__reasons, Found)),
    model__about(Found, Example, Reasons).

%!  model_why(?Example, -Why) is nondet.
%   True if Why has clause(Number, Head, Truth, Facts) for each true clause, or if there is none, for each clause
%   of another class. For weights it has rule(Margin, Facts) for each rule that favours the winner over the
%   runner-up, strongest first. With no class it is [no_class(Variables)]. Example may also be a live state.
model_why(State, Why) :-
    nonvar(State),
    State = model__state(_, _, _, _, _),
    !,
    model__public(model_why/2, model__keep(Found, model__why_state(State, Found))),
    Why = Found.
model_why(Example, Why) :-
    model__caller(Home),
    model__public(model_why/2, model__ask(Home, Example, model__why(any), Found)),
    model__about_name(Found, Example, Why).

%!  model_why_not(?Example, +Class, -Why) is nondet.
%   The same, for why the class is not Class. It fails if that is the class.
model_why_not(Example, Class, Why) :-
    model__caller(Home),
    model__public(model_why_not/3, model__ask_against(Home, Example, Class, Found)),
    model__about_name(Found, Example, Why).

model__ask_against(Home, Example, Class, Found) :-
    model__program(Program),
    Program = program(Classes, _, _, _, _),
    ( var(Class) -> model__throw(instantiation_error) ; model__class_number(Classes, Class, Rival) ),
    model__answer(Program, Home, Example, model__why(Rival), Found).

model__ask_class(Home, Example, Question, Class) :-
    model__program(Program),
    Program = program(Classes, _, _, _, _),
    model__one_of(Class, Classes),
    model__answer(Program, Home, Example, Question, Class).

model__ask(Home, Example, Question, Answer) :-
    model__program(Program),
    model__answer(Program, Home, Example, Question, Answer).

% The model is checked and prepared once, however many examples are enumerated.
model__answer(Program, Home, Example, Question, Answer) :-
    Program = program(_, _, _, _, Used),
    model__example(Home, Example, Used, Series),
    model__keep(Found, call(Question, Program, Series, Found)),
    Answer = Found.
