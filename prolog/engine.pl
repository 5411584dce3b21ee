% What PrologEngine asks of SWI-Prolog. It is not exported with a model.
% Each example is a list of lists of values, in the model's order of variables. Answers are integers,
% and classes are numbered from 1, so that no label has to cross between the languages.

model__answers(Question, Examples, Answers) :-
    model__program(Variables, Program),
    findall(Answer,
            ( model__member(Columns, Examples),
              model__named(Variables, Columns, Example),
              model__answer(Question, Program, Variables, Example, Answer)
            ),
            Answers).

model__named([], [], []).
model__named([Variable|Variables], [Values|Columns], [Variable-Values|Pairs]) :-
    model__named(Variables, Columns, Pairs).

model__answer(scores, Program, Variables, Example, [Winner, Decided|Scores]) :-
    model__example(Example, Variables, Series),
    model__scores(Program, Series, Scores, Decided),
    model__ranked(Scores, Winner, _, _).
model__answer(early, Program, Variables, Example, [Number]) :-
    model__example(Example, Variables, Series),
    (   model__early(Program, Series, Class)
    ->  Program = program(Classes, _, _, _),
        model__numbered(Classes, 1, Numbered),
        model__lookup(Numbered, Class, Number)
    ;   Number = 0
    ).
model__answer(truth(Example, Condition), _, _, Example, [Number]) :-
    model_truth(Condition, Truth),
    model__lookup([true-1, false-(-1), unknown-0], Truth, Number).
