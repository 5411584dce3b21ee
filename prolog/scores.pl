% From the truths of the rules to scores. Classes are numbered from 1.

%!  model__scores(+Program, +Series, -Scores, -Decided) is det.
%   True if Scores are the example's, in millionths, and it decides that many rules.
%   It binds the truths in Program, so each call stands within a findall/3 or a negation.
model__scores(program(Classes, Bias, Rules, Plan, _), Series, Scores, Decided) :-
    model__measure(Plan, Series),
    (   Bias = otherwise(Otherwise)
    ->  model__clause_scores(Classes, Otherwise, Rules, Scores, Decided)
    ;   model__total(Rules, Bias, Scores, 0, Decided)
    ).

model__total([], Scores, Scores, Decided, Decided).
model__total([_-Node|Rules], Scores0, Scores, Decided0, Decided) :-
    model__outcome(Node, Weights, Informed),
    model__plus(Weights, Scores0, Scores1),
    Decided1 is Decided0 + Informed,
    model__total(Rules, Scores1, Scores, Decided1, Decided).

% Informed is 1 if a condition on the way is decided, and else 0.
model__outcome(weights(Weights), Weights, 0).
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
%   The class that is listed first wins a tie. A single class is its own runner-up.
model__ranked(Scores, Winner, RunnerUp, Lead) :-
    model__scaled(Scores, -1.0, Negated),      % exact, and Trealla sorts integers past 32 bits wrongly
    model__numbered(Negated, 1, Numbered),
    sort(Numbered, [Best-Winner|Others]),
    ( Others = [Second-RunnerUp|_] -> Lead is Second - Best ; RunnerUp = Winner, Lead = 0 ).

model__label(program(Classes, _, _, _, _), Number, Class) :- model__nth(Number, Classes, Class).

model__score_pairs(Program, Series, Pairs) :-
    model__scores(Program, Series, Millionths, _),
    findall(Score, ( model__member(Whole, Millionths), Score is Whole / 1000000.0 ), Scores),
    Program = program(Classes, _, _, _, _),
    model__paired(Classes, Scores, Pairs).

model__probability_pairs(Program, Series, Pairs) :-
    model__score_pairs(Program, Series, ScorePairs),
    Program = program(Classes, _, _, _, _),
    model__paired(Classes, Scores, ScorePairs),
    model__ranked(Scores, Winner, _, _),
    model__nth(Winner, Scores, Best),
    model__probabilities(Kind),
    findall(Part, ( model__member(Score, Scores), model__part(Kind, Score, Best, Part) ), Parts),
    model__sum(Parts, 0.0, Sum),
    model__divided(Parts, Sum, Probabilities),
    model__paired(Classes, Probabilities, Pairs).

model__part(softmax, Score, Best, Part) :- Part is exp(Score - Best).
model__part(shares, Score, Best, Part) :- ( Best > 0 -> Part = Score ; Part = 1.0 ).

% Vectors.

model__sum([], Sum, Sum).
model__sum([A|As], Sum0, Sum) :- Sum1 is Sum0 + A, model__sum(As, Sum1, Sum).

model__plus([], [], []).
model__plus([A|As], [B|Bs], [C|Cs]) :- C is A + B, model__plus(As, Bs, Cs).

model__least([], [], []).
model__least([A|As], [B|Bs], [C|Cs]) :- C is min(A, B), model__least(As, Bs, Cs).

model__scaled([], _, []).
model__scaled([A|As], Factor, [B|Bs]) :- B is Factor * A, model__scaled(As, Factor, Bs).
