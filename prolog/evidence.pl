% Whether the evidence is enough for a class. A rule is open if it is unknown for a reason that counts, and
% the winner must keep its lead with every open rule at its worst. A doubt says which reasons count:
%   `any`: all of them, which proves that the class is final;
%   gaps(Dead, Optional, Extent): a variable that has no points and is not optional, or, if Extent is
%   `window`, any gap in a literal that reads no optional variable. A list of clauses is as strict as a window.

%!  model__judged(+Program, +Series, +Extent, -Scores, -Decided, -Verdict) is det.
%   True if Verdict is class(Winner, RunnerUp, Lead), or none(Doubt). Extent is `window` or `series`.
model__judged(Program, Series, Extent, Scores, Decided, Verdict) :-
    model__scores(Program, Series, Scores, Decided),
    model__ranked(Scores, Winner, RunnerUp, Lead),
    model__gaps(Series, Extent, Doubt),
    Doubt = gaps(Dead, _, _),
    (   Decided =:= 0
    ->  Verdict = none(any)
    ;   ( Dead == [], Extent == series ; model__stands(Program, Doubt, Winner) )
    ->  (   model__unsound(Program, Series, Doubt, Winner, Suspects)
        ->  Verdict = none(suspect(Suspects))
        ;   Verdict = class(Winner, RunnerUp, Lead)
        )
    ;   Verdict = none(Doubt)
    ).

model__gaps(Series, Extent, gaps(Dead, Optional, Extent)) :-
    findall(Variable, model__fact(model_optional(Variable)), Optional),
    findall(Variable,
            ( model__member(Variable-Points, Series),
              \+ model__among(Variable, Optional),
              \+ ( model__member(Point, Points), float(Point) )
            ),
            Dead).

% The class that is no alarm: the normal one, or else that of otherwise.
model__all_clear(Class) :- ( model__fact(model_normal(Normal)) -> Class = Normal ; model__fact(model_otherwise(Class)) ).

% True if Winner is the all-clear of a model of windows, and is not proven with the rules on Suspects unknown.
model__unsound(Program, Series, Gaps, Winner, Suspects) :-
    model__all_clear(Normal),
    model__label(Program, Winner, Class),
    Class == Normal,
    model__suspects(Program, Series, Suspects),
    Suspects = [_|_],
    model__without(Program, Gaps, Suspects, Blind, Doubt),
    \+ model__safe(Blind, Doubt, Winner).

% The variables that the rules of a model of windows use, and that are stuck or wild, in the model's order.
model__suspects(program(_, _, _, _, Used), Series, Suspects) :-
    model__required(model_variables(Variables)),
    findall(Variable,
            ( model__fact(model_window(Window)),
              model__member(Variable, Variables),
              model__among(Variable, Used),
              model__lookup(Series, Variable, Points),
              \+ \+ model__suspect(Variable, Points, Window)
            ),
            Suspects).

% The program and the doubt as they are if Suspects had no points.
model__without(Program, Gaps, [], Program, Gaps) :- !.
model__without(program(Classes, Bias, Rules, _, Used), gaps(Dead, Optional, Extent), Suspects,
               program(Classes, Bias, Blinds, _, Used), gaps(Doubted, Optional, Extent)) :-
    findall(_-Blind, ( model__member(_-Node, Rules), model__blinded(Node, Suspects, Blind) ), Blinds),
    findall(Lost, ( model__member(Lost, Dead) ; model__member(Lost, Suspects) ), Doubted).

% True if a variable is wild, or is stuck.
model__suspect(Variable, Points, Window) :-
    model__trusted(Variable, Floor, Ceiling, Flatness),
    model__extremes(Points, Lowest, Highest),
    (   ( Highest > Ceiling ; Lowest < Floor )
    ->  true
    ;   Flatness \== may_be_flat,
        model__equal_readings(Lowest, Highest),
        \+ model__at_rest(Flatness, Lowest),
        model__outlasts_a_hold(Variable, Points, Window)
    ).

% A reading is wild if it lies further outside the training range than that is wide. The calendar never is.
model__trusted(Variable, Floor, Ceiling, Flatness) :-
    \+ model__among(Variable, [time_of_day, day_of_week]),
    model__fact(model_range(Variable, Low, High, Flatness)),
    ( High > Low -> Margin is High - Low ; Margin is max(abs(Low), 1.0) ),
    Floor is float(Low - Margin),
    Ceiling is float(High + Margin).

model__at_rest(flat_at(Rests), Level) :-
    model__member(Rest, Rests),
    model__rest(Rest, Low, High),
    Nearest is min(max(Level, Low), High),
    model__equal_readings(Level, Nearest).

% Averages of one frozen value differ in their last bits.
model__equal_readings(First, Second) :- abs(Second - First) =< 1.0e-10 * abs(Second).

% A few equal points say nothing: they must fill half the window, and outlast a reading and its hold.
model__outlasts_a_hold(Variable, Points, Window) :-
    findall(Point, ( model__member(Point, Points), float(Point) ), Present),
    length(Present, Count),
    ( model__fact(model_hold(Variable, Hold)) -> true ; Hold = 0 ),
    ( Hold == always -> Held = Window ; Held is min(Hold + 2, Window) ),
    Count >= max(3, Window // 2),
    Count >= Held.

% The lowest and the highest of the points that are present. It fails if none is.
model__extremes([Point|Points], Lowest, Highest) :-
    ( float(Point) -> model__extremes(Points, Point, Point, Lowest, Highest) ; model__extremes(Points, Lowest, Highest) ).

model__extremes([], Lowest, Highest, Lowest, Highest).
model__extremes([Point|Points], Low, High, Lowest, Highest) :-
    (   atom(Point) -> model__extremes(Points, Low, High, Lowest, Highest)
    ;   Point < Low -> model__extremes(Points, Point, High, Lowest, Highest)
    ;   Point > High -> model__extremes(Points, Low, Point, Lowest, Highest)
    ;   model__extremes(Points, Low, High, Lowest, Highest)
    ).

% A node or a formula, in which each leaf that reads one of Suspects is unknown.
model__blinded(weights(Weights), _, weights(Weights)).
model__blinded(rule(_, X, Then, Else), Suspects, rule(_, Y, Then, Else)) :- model__blinded(X, Suspects, Y).
model__blinded(split(_, X, Share, Then0, Else0), Suspects, split(_, Y, Share, Then, Else)) :-
    model__blinded(both(X, both(Then0, Else0)), Suspects, both(Y, both(Then, Else))).
model__blinded(clause(Number, Head, _, X), Suspects, clause(Number, Head, _, Y)) :- model__blinded(X, Suspects, Y).
model__blinded(clear(Number, Head, _, X), Suspects, clear(Number, Head, _, Y)) :- model__blinded(X, Suspects, Y).
model__blinded(leaf(Truth0, Read), Suspects, leaf(Truth, Read)) :-
    ( model__share(Read, Suspects) -> Truth = unknown ; Truth = Truth0 ).
model__blinded(sought(_, _, _, X), Suspects, Y) :- model__blinded(X, Suspects, Y).
model__blinded(negated(X), Suspects, negated(Y)) :- model__blinded(X, Suspects, Y).
model__blinded(both(A, B), Suspects, both(X, Y)) :- model__blinded(A, Suspects, X), model__blinded(B, Suspects, Y).
model__blinded(either(A, B), Suspects, either(X, Y)) :- model__blinded(both(A, B), Suspects, both(X, Y)).

model__verdict(Program, Series, Verdict) :-
    model__extent(Extent),
    model__judged(Program, Series, Extent, _, _, Verdict).

model__extent(Extent) :- ( ( model__fact(model_window(_)) ; model__has_clauses ) -> Extent = window ; Extent = series ).

model__class(Program, Series, Class) :-
    model__verdict(Program, Series, class(Winner, _, _)),
    model__label(Program, Winner, Class).

model__stands(Program, Doubt, Winner) :-
    ( model__rings(Program, Winner) -> true ; model__safe(Program, Doubt, Winner) ).

% A rival that is listed earlier would win a tie.
model__safe(program(_, otherwise(Otherwise), Rules, _, _), Doubt, Winner) :-
    !,
    model__unopposed(Otherwise, Rules, Doubt, Winner).
model__safe(program(_, Bias, Rules, _, _), Doubt, Winner) :-
    model__worst(weights(Bias), Doubt, Winner, Start),
    model__worst_total(Rules, Doubt, Winner, Start, Leads),
    model__numbered(Leads, 1, Rivals),
    \+ ( model__member(Lead-Rival, Rivals), ( Lead < 0 ; Lead =:= 0, Rival < Winner ) ).

model__worst_total([], _, _, Leads, Leads).
model__worst_total([_-Node|Rules], Doubt, Winner, Leads0, Leads) :-
    model__worst(Node, Doubt, Winner, Worst),
    model__plus(Worst, Leads0, Leads1),
    model__worst_total(Rules, Doubt, Winner, Leads1, Leads).

% The least that a node can come to add to the winner's lead over each class.
model__worst(Node, Doubt, Winner, Leads) :-
    (   \+ model__open(Node, Doubt, _)
    ->  model__outcome(Node, Weights, _),
        model__leads(Weights, Winner, Leads)
    ;   findall(Some, ( model__way(Node, Way), model__worst(Way, Doubt, Winner, Some) ), [First|Others]),
        model__least_of(Others, First, Leads)
    ).

model__leads(Weights, Winner, Leads) :-
    model__nth(Winner, Weights, Own),
    findall(Lead, ( model__member(Weight, Weights), Lead is Own - Weight ), Leads).

model__least_of([], Leads, Leads).
model__least_of([Some|Others], Leads0, Leads) :-
    model__least(Some, Leads0, Leads1),
    model__least_of(Others, Leads1, Leads).

% The ways that a node may still go. An unknown rule may also stay unknown.
model__way(rule(_, _, Then, Else), weights(Weights)) :-
    ( Weights = Then ; Weights = Else ; model__scaled(Then, 0, Weights) ).
model__way(split(_, Formula, _, Then, Else), Way) :-
    model__value(Formula, Truth),
    ( Truth \== false, Way = Then ; Truth \== true, Way = Else ).

%!  model__open(+Node, +Doubt, -Variables) is nondet.
%   True if Node hangs on an open leaf, which reads Variables.
model__open(rule(_, Formula, _, _), Doubt, Variables) :-
    model__open_leaf(Formula, Doubt, Variables).
model__open(clause(_, _, _, Formula), Doubt, Variables) :-
    model__open_leaf(Formula, Doubt, Variables).
model__open(split(Condition, Formula, Share, Then, Else), Doubt, Variables) :-
    (   model__open_leaf(Formula, Doubt, Variables)
    ;   model__way(split(Condition, Formula, Share, Then, Else), Way),
        model__open(Way, Doubt, Variables)
    ).

model__open_leaf(Formula, Doubt, Variables) :-
    model__value(Formula, Truth),
    Truth == unknown,
    model__leaf(Formula, leaf(unknown, Variables)),
    model__counts(Doubt, Variables).

model__counts(any, _).
model__counts(gaps(Dead, Optional, Extent), Variables) :-
    (   model__share(Variables, Dead) -> true
    ;   Extent == window, \+ model__share(Variables, Optional)
    ).

model__share(As, Bs) :- model__member(A, As), model__among(A, Bs), !.

%!  model__blamed(+Program, +Series, +Doubt, -Variables) is det.
%   True if Variables are those whose gaps or suspect readings leave an example with no class, in the model's order.
%   If there is none, they are the quotients that divide by zero.
model__blamed(_, _, suspect(Variables), Variables) :- !.
model__blamed(Program, Series, Doubt, Blamed) :-
    model__with_gaps(Program, Series, Doubt, Variables),
    (   Variables == []
    ->  findall(Quotient, model__division_by_zero(Program, Series, Quotient), Quotients),
        sort(Quotients, Blamed)
    ;   Blamed = Variables
    ).

% True for each A / B, as the model writes it, that an unknown rule reads and whose B is 0 somewhere.
model__division_by_zero(program(_, _, Rules, _, _), Series, A / B) :-
    model__member(_-Node, Rules),
    model__unknown_condition(Node, Condition),
    model__within_term(condition(Condition), signal(A / B)),
    model__signal(B, Divisor, _, []),
    model__track(Divisor, Points, Series, _),
    \+ \+ ( ( Points = constant(Point) ; model__member(Point, Points) ), float(Point), Point =:= 0 ).

model__unknown_condition(Node, Condition) :-
    (   ( Node = rule(Condition, Formula, _, _) ; Node = clause(_, _, Condition, Formula) ; Node = split(Condition, Formula, _, _, _) ),
        model__value(Formula, unknown)
    ;   Node = split(_, _, _, _, _), model__way(Node, Way), model__unknown_condition(Way, Condition)
    ).

% True for each Part of a condition(Term) or a signal(Term), with names written out.
model__within_term(Term, Part) :-
    (   Term = Part
    ;   ( model__named(Term, _, Child) -> true ; model__children(Term, Children) -> model__member(Child, Children) ),
        model__within_term(Child, Part)
    ).

model__with_gaps(program(_, _, Rules, _, Used), Series, Doubt, Variables) :-
    findall(Variable,
            ( Doubt = gaps(_, Optional, _),
              model__member(_-Node, Rules),
              model__open(Node, Doubt, Read),
              model__member(Variable, Read),
              \+ model__among(Variable, Optional)
            ),
            Suspects),
    model__required(model_variables(Declared)),
    ( model__fact(model_window(Window)) -> true ; Window = 1 ),
    findall(Variable,
            ( model__member(Variable, Declared),
              ( Doubt == any -> model__among(Variable, Used) ; model__among(Variable, Suspects) ),
              model__lookup(Series, Variable, Points),
              ( model__among(missing, Points) -> true ; length(Points, Length), Length < Window )
            ),
            Variables).
