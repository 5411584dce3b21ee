% ---- ilpboost runtime: begin ----
% A classifier of time series, written by ilpboost. Ask format3_classify(Example, Class).
:- if(current_prolog_flag(dialect, swi)).
:- encoding(utf8).
:- endif.
% These let a fact be added anywhere in the file, or asserted.
:- dynamic([format3_format/1, format3_warning/1, format3_labels/1, format3_classes/1, format3_variables/1,
    format3_states/2, format3_optional/1, format3_step/1, format3_window/1, format3_hold/2,
    format3_normal/1, format3_confirm/1, format3_let/2, format3_define/2, format3_cuts/2,
    format3_region/3, format3_probabilities/1, format3_stop/2, format3_bias/1, format3_read/2,
    format3_columns/1, format3_range/4, format3_unit/2, format3_seen/1, format3_columns/2,
    format3_rule/3, format3_rule/4, format3_tree/2, format3_clause/3, format3_clear/3,
    format3_otherwise/1]).
:- if(current_prolog_flag(dialect, swi)).    % its make/0 warns at a discontiguous predicate with no clauses
:- multifile([format3_format/1, format3_warning/1, format3_labels/1, format3_classes/1, format3_variables/1,
    format3_states/2, format3_optional/1, format3_step/1, format3_window/1, format3_hold/2,
    format3_normal/1, format3_confirm/1, format3_let/2, format3_define/2, format3_cuts/2,
    format3_region/3, format3_probabilities/1, format3_stop/2, format3_bias/1, format3_read/2,
    format3_columns/1, format3_range/4, format3_unit/2, format3_seen/1, format3_columns/2,
    format3_rule/3, format3_rule/4, format3_tree/2, format3_clause/3, format3_clear/3,
    format3_otherwise/1]).
:- else.
:- discontiguous([format3_format/1, format3_warning/1, format3_labels/1, format3_classes/1, format3_variables/1,
    format3_states/2, format3_optional/1, format3_step/1, format3_window/1, format3_hold/2,
    format3_normal/1, format3_confirm/1, format3_let/2, format3_define/2, format3_cuts/2,
    format3_region/3, format3_probabilities/1, format3_stop/2, format3_bias/1, format3_read/2,
    format3_columns/1, format3_range/4, format3_unit/2, format3_seen/1, format3_columns/2,
    format3_rule/3, format3_rule/4, format3_tree/2, format3_clause/3, format3_clear/3,
    format3_otherwise/1]).
:- endif.
% The checksum by which ilpboost tells that nobody has edited the lines above: 2e74a503d1c361b0
% ---- ilpboost runtime: end ----

% Two bearings.
format3_format(3).
format3_warning('Only two faults were held out.').
format3_classes([trip, hot, ok]).
format3_variables([left, right]).
format3_step(60).
format3_window(30).
format3_normal(ok).
format3_let(limit, 80).
format3_let(hottest, max(left, right)).
format3_define(stays_above(E, V, L), always(E, V, above(L), now-4, now)).
format3_clause(E, trip, sometimes(E, hottest, above(110.0), now, now)).  % from the maker
format3_clause(E, hot, stays_above(E, left, limit)).
format3_clause(E, hot, not(always(E, min(left, right) - limit, between(-limit, 0.0), now-1, now))).
format3_clear(E, hot, always(E, hottest, below(75.0), now-2, now)).
format3_otherwise(ok).
format3_read(quality, [status]).
format3_range(left, 20.0, 120.0, may_be_flat).
format3_unit(left, '°C').
format3_seen(['9c90219d', agf54uqv]).

% ---- ilpboost runtime: begin ----
% Predicates with two underscores are internal. No library is used, since systems differ in theirs.

% SWI-Prolog compiles arithmetic from here on. The flag is put back at the end of the runtime.
:- if(current_prolog_flag(dialect, swi)).
:- current_prolog_flag(optimise, Before), nb_setval(format3__optimise, Before), set_prolog_flag(optimise, true).
:- endif.

% Each family of predicates adds its own clauses to these.
:- discontiguous([format3__predicate/5, format3__decide/4, format3__slide/5]).

% Home is where the user's series/3 and reading/4 are found. Without modules there is one place.
format3__caller(here).

format3__qualified(here, Goal, Goal).

% The questions about an example. A given example leaves no choice point, and an unbound one is enumerated.

%!  format3_classify(?Example, ?Class) is nondet.
%   True if Class has the highest score, and is listed first among those that do. It fails for an example
%   that decides no rule, or whose missing points could overturn the winner.
format3_classify(Example, Class) :-
    format3__caller(Home),
    format3__public(format3_classify/2, format3__ask_class(Home, Example, format3__class, Class)).

%!  format3_final(?Example, ?Class) is nondet.
%   True if Class wins whatever the undecided rules turn out to be.
format3_final(Example, Class) :-
    format3__caller(Home),
    format3__public(format3_final/2, format3__ask_class(Home, Example, format3__final, Class)).

%!  format3_early(?Example, ?Class) is nondet.
%   True if Class is decided: it reached the lead of a stop, or else it is final.
format3_early(Example, Class) :-
    format3__caller(Home),
    format3__public(format3_early/2, format3__ask_class(Home, Example, format3__early, Class)).

%!  format3_scores(?Example, -Pairs) is nondet.
%   True if Pairs has Class-Score for each class, in their order.
format3_scores(Example, Pairs) :-
    format3__caller(Home),
    format3__public(format3_scores/2, format3__ask(Home, Example, format3__score_pairs, Pairs)).

%!  format3_proba(?Example, -Pairs) is nondet.
%   True if Pairs has Class-Probability for each class, in their order.
format3_proba(Example, Pairs) :-
    format3__caller(Home),
    format3__public(format3_proba/2, format3__ask(Home, Example, format3__probability_pairs, Pairs)).

%!  format3_explain(?Example, -Reasons) is nondet.
%   True if Reasons has reason(Margin, Truth, Condition) for each rule that favours the winner over the
%   runner-up, strongest first. For a tree, Condition is the path that the example takes.
format3_explain(Example, Reasons) :-
    format3__caller(Home),
    format3__public(format3_explain/2, format3__ask(Home, Example, format3__reasons, Found)),
    format3__about(Found, Example, Reasons).

%!  format3_why(?Example, -Why) is nondet.
%   True if Why has clause(Number, Class, Truth, Facts) for each true clause, or if there is none, for each clause
%   of another class. For weights it has rule(Margin, Facts) for each rule that favours the winner over the
%   runner-up, strongest first. With no class it is [no_class(Variables)].
format3_why(Example, Why) :-
    format3__caller(Home),
    format3__public(format3_why/2, format3__ask(Home, Example, format3__why(any), Found)),
    format3__about_name(Found, Example, Why).

%!  format3_why_not(?Example, +Class, -Why) is nondet.
%   The same, for why the class is not Class. It fails if that is the class.
format3_why_not(Example, Class, Why) :-
    format3__caller(Home),
    format3__public(format3_why_not/3, format3__ask_against(Home, Example, Class, Found)),
    format3__about_name(Found, Example, Why).

format3__ask_against(Home, Example, Class, Found) :-
    format3__program(Program),
    Program = program(Classes, _, _, _, _),
    ( var(Class) -> format3__throw(instantiation_error) ; format3__class_number(Classes, Class, Rival) ),
    format3__answer(Program, Home, Example, format3__why(Rival), Found).

format3__ask_class(Home, Example, Question, Class) :-
    format3__program(Program),
    Program = program(Classes, _, _, _, _),
    format3__one_of(Class, Classes),
    format3__answer(Program, Home, Example, Question, Class).

format3__ask(Home, Example, Question, Answer) :-
    format3__program(Program),
    format3__answer(Program, Home, Example, Question, Answer).

% The model is checked and prepared once, however many examples are enumerated.
format3__answer(Program, Home, Example, Question, Answer) :-
    Program = program(_, _, _, _, Used),
    format3__example(Home, Example, Used, Series),
    format3__keep(Found, call(Question, Program, Series, Found)),
    Answer = Found.

% The checks that Python makes of a model's declarations, since the file may have been edited by hand.

format3__check_declarations :-
    (   format3__fact(format3__stray(Indicator))
    ->  format3__throw(domain_error(declaration, Indicator))
    ;   format3__required(format3_classes(Classes)),
        format3__required(format3_variables(Variables)),
        \+ ( format3__requirement(Fact, Classes, Variables, Check),
             format3__fact(Fact),
             functor(Fact, Name, Arity),
             \+ format3__within(Name/Arity, format3__check(Fact, Check))
           )
    ).

format3__check(Fact, Check) :-
    ( call(Check) -> true ; format3__throw(domain_error(declaration, Fact)) ).

% One clause for each declaration: what must hold of it. format3__declared/1 refuses a second one.
format3__requirement(format3_format(N), _, _, ( format3__declared(format3_format(_)), format3__whole(N, 1, 3) )).
format3__requirement(format3_classes(Classes), _, _, ( format3__distinct(atom, Classes) ; format3__distinct(number, Classes) )).
format3__requirement(format3_variables(Names), _, _, format3__distinct(atom, Names)).
format3__requirement(format3_states(V, Words), _, Vs,
                ( format3__among(V, Vs), format3__distinct(atom, Words), \+ format3__among(missing, Words) )).
format3__requirement(format3_optional(V), _, Vs, format3__among(V, Vs)).
format3__requirement(format3_step(Step), _, _, ( format3__declared(format3_step(_)), number(Step), Step > 0 )).
format3__requirement(format3_window(N), _, _, format3__positive(N)).
format3__requirement(format3_hold(V, N), _, Vs, ( format3__among(V, Vs), ( N == always ; format3__whole(N, 0, 10000000) ) )).
format3__requirement(format3_normal(Class), Classes, _, ( format3__declared(format3_normal(_)), format3__among(Class, Classes) )).
format3__requirement(format3_confirm(N), _, _, ( format3__declared(format3_confirm(_)), format3__positive(N) )).
format3__requirement(format3_range(V, Low, High, Kind), _, Vs,
                ( format3__among(V, Vs), number(Low), number(High), Low =< High, format3__among(Kind, [varies, may_be_flat]) )).
format3__requirement(format3_let(Name, _), _, Vs, ( atom(Name), \+ format3__among(Name, Vs) )).
format3__requirement(format3_define(Use, _), _, _,
                ( compound(Use), Use =.. [_|Arguments], term_variables(Use, Variables), Arguments == Variables )).
format3__requirement(format3_probabilities(Kind), _, _,
                ( format3__declared(format3_probabilities(_)), format3__among(Kind, [softmax, shares]) )).
format3__requirement(format3_stop(N, Lead), _, _,
                ( format3__positive(N), format3__declared(format3_stop(N, _)), format3__millionths(Lead, _), Lead >= 0 )).

% True if Items is a list, not empty, of different things of one Type. 1 and 1.0 are the same.
format3__distinct(Type, Items) :-
    ground(Items),
    findall(Key, ( format3__member(Item, Items), call(Type, Item), format3__identity(Item, Key) ), Keys),
    sort(Keys, [_|Others]),
    length(Others, Count),
    format3__drop(Count, Items, [_]).

format3__identity(Item, Key) :-
    ( float(Item), abs(Item) < 1.0e18, Item =:= float(truncate(Item)) -> Key is truncate(Item) ; Key = Item ).

% A misspelt fact defines a predicate of its own, in the model's file and with the model's prefix.
% It is looked for once, after loading, where the system can tell which file a predicate came from.
:- dynamic(format3__stray/1).
:- initialization(format3__note_strays).

format3__note_strays :-
    retractall(format3__stray(_)),
    \+ ( format3__file_of(format3__note_strays, File),
         current_predicate(Name/Arity),
         format3__public_name(format3_, Name),
         functor(Head, Name, Arity),
         format3__file_of(Head, File),
         \+ predicate_property(Head, (dynamic)),
         \+ format3__goal(Name/Arity),
         \+ assertz(format3__stray(Name/Arity))
       ).

format3__file_of(Head, File) :-
    predicate_property(Head, Property),
    ( Property = file(File) ; Property = prolog_file(File) ).

format3__goal(Indicator) :-
    format3__among(Indicator,
                 [ format3_classify/2, format3_scores/2, format3_proba/2, format3_explain/2, format3_why/2, format3_why_not/3,
                   format3_early/2, format3_final/2,
                   format3_window_at/3, format3_events/2, format3_truth/2, format3_holds/1, format3_load/1 ]).

% The model's rules, checked and made ready. Weights become whole millionths, so that sums are exact.

%!  format3__program(-Program) is det.
%   True if Program is program(Classes, Bias, Rules, Plan, Used), where the rules read the variables Used.
%   Each of Rules is Example-Node, and a node is a rule/4, a split/5 or a weights/1, or one of a list of clauses.
format3__program(program(Classes, Bias, Rules, Plan, Used)) :-
    format3__check_declarations,
    format3__check_names,
    format3__required(format3_classes(Declared)),
    format3__required(format3_variables(Variables)),
    (   format3__has_clauses
    ->  format3__ranking(Declared, Classes, Otherwise),
        Bias = otherwise(Otherwise),
        Form = Classes
    ;   Classes = Declared,
        length(Classes, Count),
        format3__probabilities(Kind),
        Form = Count-Kind,
        (   format3__declared(format3_bias(Weights))
        ->  format3__within(format3_bias/1, format3__weights(Weights, Form, Bias))
        ;   findall(0, format3__member(_, Classes), Bias)
        )
    ),
    findall(Rule-Tasks, format3__prepared(Form, Variables, Rule, Tasks), Prepared),
    format3__joined(Prepared, Rules, AllTasks),
    format3__plan(AllTasks, Plan, Used).

format3__probabilities(Kind) :-
    ( format3__declared(format3_probabilities(Declared)) -> Kind = Declared ; Kind = softmax ).

format3__joined([], [], []).
format3__joined([Rule-(Tasks-Tail)|Prepared], [Rule|Rules], Tasks) :-
    format3__joined(Prepared, Rules, Tail).

% Rules are fetched with the example unbound, since a long list would be copied into each.
format3__prepared(Form, Variables, Rule, Tasks) :-
    format3__member(Head, [ format3_rule(_, _, _), format3_rule(_, _, _, _), format3_tree(_, _),
                          format3_clause(_, _, _), format3_clear(_, _, _) ]),
    functor(Head, Name, Arity),
    findall((Head :- Body), clause(Head, Body), Clauses),
    format3__numbered(Clauses, 1, Numbered),
    format3__member(Clause-Number, Numbered),
    format3__within(fact(Number, Name/Arity), format3__checked(Clause, Form, Variables, Rule, Tasks)).

format3__checked((Fact :- Body), Form, Variables, E-Node, Tasks-Tail) :-
    arg(1, Fact, E),
    ( Body == true, var(E) -> true ; format3__throw(domain_error(fact_about_any_example, Fact)) ),
    format3__node(Fact, Form, Node, Tasks, Tail),
    format3__check_variables(Tasks, Variables).

format3__check_variables(Tasks, Variables) :-
    (   var(Tasks)
    ->  true
    ;   Tasks = [test(_, Read, _, _)|_], format3__member(Variable, Read), \+ format3__among(Variable, Variables)
    ->  format3__throw(existence_error(variable, Variable))
    ;   Tasks = [_|Rest],
        format3__check_variables(Rest, Variables)
    ).

format3__node(Fact, Form, Node, Tasks, Tail) :-
    (   Form = [_|_]
    ->  format3__clause_node(Fact, Form, Node, Tasks, Tail)
    ;   Fact = format3_tree(E, Split)
    ->  ( nonvar(Split), Split = split(_, _, _, _) -> true ; format3__wrong(split, Split) ),
        format3__branch(Split, E, Form, Node, Tasks, Tail)
    ;   (   Fact = format3_rule(E, Condition, Weights, Otherwise)
        ->  format3__weights(Weights, Form, Then),
            format3__weights(Otherwise, Form, Else)
        ;   Fact = format3_rule(E, Condition, Weights),
            format3__weights(Weights, Form, Then),
            format3__scaled(Then, -1, Else),
            format3__check_signs(Else, Form, Weights)
        ),
        format3__formula(Condition, E, fixed, Formula, Tasks, Tail),
        Node = rule(Condition, Formula, Then, Else)
    ).

format3__branch(Branch, E, Form, Node, Tasks, Tail) :-
    (   nonvar(Branch), Branch = split(Condition, Share, Then, Else)
    ->  Node = split(Condition, Formula, Millionths, ThenNode, ElseNode),
        format3__formula(Condition, E, fixed, Formula, Tasks, ThenTasks),
        format3__millionths(Share, Millionths),
        ( Share >= 0, Share =< 1 -> true ; format3__throw(domain_error(share, Share)) ),
        format3__branch(Then, E, Form, ThenNode, ThenTasks, ElseTasks),
        format3__branch(Else, E, Form, ElseNode, ElseTasks, Tail)
    ;   Node = weights(Weights),
        Tasks = Tail,
        format3__weights(Branch, Form, Weights)
    ).

% Form is Count-Kind: the number of weights, and the kind of probabilities.
format3__weights(Weights, Count-Kind, Millionths) :-
    (   length(Millionths, Count), format3__each_millionths(Millionths, Weights)
    ->  format3__check_signs(Millionths, Count-Kind, Weights)
    ;   format3__throw(domain_error(weights_for_classes(Count), Weights))
    ).

format3__check_signs(Millionths, _-Kind, Weights) :-
    (   Kind == shares, format3__member(Weight, Millionths), Weight < 0
    ->  format3__throw(domain_error(shares_that_are_never_negative, Weights))
    ;   true
    ).

format3__each_millionths([], Weights) :- Weights == [].
format3__each_millionths([Whole|Wholes], [Weight|Weights]) :-
    format3__millionths(Weight, Whole),
    format3__each_millionths(Wholes, Weights).

format3__millionths(Weight, Whole) :-
    format3__float(Weight, Float),
    (   abs(Float) =< 1.0e9, Whole is round(Float * 1000000.0), Whole / 1000000.0 =:= Float
    ->  true
    ;   format3__throw(domain_error(six_decimals_up_to_1e9, Weight))
    ).

% A list of clauses: the first class with a true clause wins. Classes are numbered from 1, by their first clause.
% Such a program has otherwise(Number) in the place of a bias, and its nodes are clause/3 and clear/3.

format3__has_clauses :-
    ( format3__fact(format3_otherwise(_)) ; format3__fact(format3_clause(_, _, _)) ; format3__fact(format3_clear(_, _, _)) ),
    !.

%!  format3__ranking(+Declared, -Classes, -Otherwise) is det.
%   True if Classes are those of the clauses and of otherwise, in their order, and Otherwise is the number of that.
format3__ranking(Declared, Classes, Otherwise) :-
    format3__required(format3_otherwise(Last)),
    (   format3__member(Fact, [format3_rule(_, _, _), format3_rule(_, _, _, _), format3_tree(_, _), format3_bias(_)]),
        format3__fact(Fact)
    ->  format3__throw(permission_error(mix, clauses_and_weights, Fact))
    ;   findall(Number,
                ( ( format3__fact(format3_clause(_, Class, _)) ; Class = Last ), format3__class_number(Declared, Class, Number) ),
                Named),
        format3__firsts(Named, [], Order),      % by number, since Trealla loses a long atom in an accumulator
        findall(Class, ( format3__member(Number, Order), format3__nth(Number, Declared, Class) ), Classes),
        format3__class_number(Classes, Last, Otherwise)
    ).

format3__firsts([], _, []).
format3__firsts([Number|Numbers], Seen, Firsts) :-
    ( format3__among(Number, Seen) -> Firsts = Later ; Firsts = [Number|Later] ),
    format3__firsts(Numbers, [Number|Seen], Later).

format3__class_number(Classes, Class, Number) :-
    format3__numbered(Classes, 1, Numbered),
    ( format3__lookup(Numbered, Class, Found) -> Number = Found ; format3__throw(domain_error(oneof(Classes), Class)) ).

format3__clause_node(Fact, Classes, Node, Tasks, Tail) :-
    (   Fact = format3_clause(E, Class, Condition)
    ->  Node = clause(Number, Condition, Formula)
    ;   Fact = format3_clear(E, Class, Condition),
        Node = clear(Number, Condition, Formula),
        ( format3__fact(format3_otherwise(Class)) -> format3__throw(permission_error(clear, otherwise, Class)) ; true )
    ),
    format3__class_number(Classes, Class, Number),
    format3__formula(Condition, E, fixed, Formula, Tasks, Tail).

% True if the class of that Number has a true clause.
format3__raised(Rules, Number) :-
    \+ \+ ( format3__member(_-clause(Number, _, Formula), Rules), format3__value(Formula, Truth), Truth == true ).

% The scores only order the classes: 100 for each rank of a class with a true clause, and 50 for otherwise.
format3__clause_scores(Classes, Otherwise, Rules, Scores, Decided) :-
    findall(Number, format3__member(_-clause(Number, _, _), Rules), Numbers),
    sort(Numbers, Ranked),
    length(Ranked, Count),
    format3__numbered(Classes, 1, Numbered),
    findall(Score,
            ( format3__member(_-Number, Numbered),
              ( format3__raised(Rules, Number) -> Rank is Count + 1 - Number ; Rank = 0 ),
              ( Number =:= Otherwise -> Score is Rank * 100000000 + 50000000 ; Score is Rank * 100000000 )
            ),
            Scores),
    findall(x, ( format3__member(_-clause(_, _, Formula), Rules), format3__value(Formula, Truth), Truth \== unknown ), Known),
    length(Known, Decided).

% True if no open clause could take the win.
format3__unopposed(Otherwise, Rules, Doubt, Winner) :-
    ( format3__raised(Rules, Winner) -> Lowest = Winner ; Winner =:= Otherwise, Lowest = 1000000000 ),
    \+ ( format3__member(_-clause(Rival, _, Formula), Rules),
         Rival < Lowest,
         Rival =\= Winner,
         format3__open_leaf(Formula, Doubt, _)
       ).

% No unknown clause silences a true one, unless that would give the all-clear.
format3__rings(Program, Winner) :-
    Program = program(_, otherwise(_), Rules, _, _),
    format3__raised(Rules, Winner),
    format3__label(Program, Winner, Class),
    \+ ( format3__fact(format3_normal(Normal)), Normal == Class ).

%!  format3__uncleared(+Program, -Ranking) is det.
%   True if Ranking has Class-Holds for each class above otherwise, the highest first. Holds is true if that
%   class has a clear, and none is true. A model with no clear has no need of any.
format3__uncleared(program(Classes, Bias, Rules, _, _), Ranking) :-
    format3__numbered(Classes, 1, Numbered),
    findall(Class-Holds,
            ( \+ \+ format3__member(_-clear(_, _, _), Rules),
              format3__member(Class-Number, Numbered),
              Bias \== otherwise(Number),
              findall(Truth, ( format3__member(_-clear(Number, _, Formula), Rules), format3__value(Formula, Truth) ), Truths),
              ( Truths = [_|_], \+ format3__among(true, Truths) -> Holds = true ; Holds = false )
            ),
            Ranking).

% A latched class takes the place of a lower verdict, for as long as it holds.
format3__held([], _, Verdict, Verdict).
format3__held([Class-Holds|Ranking], Latched, Found, Verdict) :-
    (   ( Class == Found ; compound(Found) )
    ->  Verdict = Found
    ;   Holds == true, format3__among(Class, Latched)
    ->  Verdict = Class
    ;   format3__held(Ranking, Latched, Found, Verdict)
    ).

% A new state is latched, and releases the classes above it.
format3__latched([], _, _, []).
format3__latched([Class-_|Lower], State, Before, Latched) :-
    (   compound(State)
    ->  Latched = Before
    ;   Class == State
    ->  findall(Kept, ( Kept = State ; format3__member(Kept-_, Lower), format3__among(Kept, Before) ), Latched)
    ;   format3__latched(Lower, State, Before, Latched)
    ).

% From the truths of the rules to scores. Classes are numbered from 1.

%!  format3__scores(+Program, +Series, -Scores, -Decided) is det.
%   True if Scores are the example's, in millionths, and it decides that many rules.
%   It binds the truths in Program, so each call stands within a findall/3 or a negation.
format3__scores(program(Classes, Bias, Rules, Plan, _), Series, Scores, Decided) :-
    format3__measure(Plan, Series),
    (   Bias = otherwise(Otherwise)
    ->  format3__clause_scores(Classes, Otherwise, Rules, Scores, Decided)
    ;   format3__total(Rules, Bias, Scores, 0, Decided)
    ).

format3__total([], Scores, Scores, Decided, Decided).
format3__total([_-Node|Rules], Scores0, Scores, Decided0, Decided) :-
    format3__outcome(Node, Weights, Informed),
    format3__plus(Weights, Scores0, Scores1),
    Decided1 is Decided0 + Informed,
    format3__total(Rules, Scores1, Scores, Decided1, Decided).

% Informed is 1 if a condition on the way is decided, and else 0.
format3__outcome(weights(Weights), Weights, 0).
format3__outcome(rule(_, Formula, Then, Else), Weights, Informed) :-
    format3__value(Formula, Truth),
    (   Truth == true -> Weights = Then, Informed = 1
    ;   Truth == false -> Weights = Else, Informed = 1
    ;   format3__scaled(Then, 0, Weights), Informed = 0
    ).
format3__outcome(split(_, Formula, Share, Then, Else), Weights, Informed) :-
    format3__value(Formula, Truth),
    (   Truth == true -> format3__outcome(Then, Weights, _), Informed = 1
    ;   Truth == false -> format3__outcome(Else, Weights, _), Informed = 1
    ;   format3__outcome(Then, ThenWeights, ThenInformed),
        format3__outcome(Else, ElseWeights, ElseInformed),
        format3__blended(ThenWeights, ElseWeights, Share, Weights),
        Informed is max(ThenInformed, ElseInformed)
    ).

% Rounded down to a millionth, in steps that cannot overflow.
format3__blended([], [], _, []).
format3__blended([Then|Thens], [Else|Elses], Share, [Weight|Weights]) :-
    Rest is (Then - Else) mod 1000000,
    Weight is Else + Share * ((Then - Else - Rest) // 1000000) + Share * Rest // 1000000,
    format3__blended(Thens, Elses, Share, Weights).

%!  format3__ranked(+Scores, -Winner, -RunnerUp, -Lead) is det.
%   The class that is listed first wins a tie. A single class is its own runner-up.
format3__ranked(Scores, Winner, RunnerUp, Lead) :-
    format3__scaled(Scores, -1.0, Negated),      % exact, and Trealla sorts integers past 32 bits wrongly
    format3__numbered(Negated, 1, Numbered),
    sort(Numbered, [Best-Winner|Others]),
    ( Others = [Second-RunnerUp|_] -> Lead is Second - Best ; RunnerUp = Winner, Lead = 0 ).

format3__label(program(Classes, _, _, _, _), Number, Class) :- format3__nth(Number, Classes, Class).

format3__score_pairs(Program, Series, Pairs) :-
    format3__scores(Program, Series, Millionths, _),
    findall(Score, ( format3__member(Whole, Millionths), Score is Whole / 1000000.0 ), Scores),
    Program = program(Classes, _, _, _, _),
    format3__paired(Classes, Scores, Pairs).

format3__probability_pairs(Program, Series, Pairs) :-
    format3__score_pairs(Program, Series, ScorePairs),
    Program = program(Classes, _, _, _, _),
    format3__paired(Classes, Scores, ScorePairs),
    format3__ranked(Scores, Winner, _, _),
    format3__nth(Winner, Scores, Best),
    format3__probabilities(Kind),
    findall(Part, ( format3__member(Score, Scores), format3__part(Kind, Score, Best, Part) ), Parts),
    format3__sum(Parts, 0.0, Sum),
    format3__divided(Parts, Sum, Probabilities),
    format3__paired(Classes, Probabilities, Pairs).

format3__part(softmax, Score, Best, Part) :- Part is exp(Score - Best).
format3__part(shares, Score, Best, Part) :- ( Best > 0 -> Part = Score ; Part = 1.0 ).

% Vectors.

format3__sum([], Sum, Sum).
format3__sum([A|As], Sum0, Sum) :- Sum1 is Sum0 + A, format3__sum(As, Sum1, Sum).

format3__plus([], [], []).
format3__plus([A|As], [B|Bs], [C|Cs]) :- C is A + B, format3__plus(As, Bs, Cs).

format3__least([], [], []).
format3__least([A|As], [B|Bs], [C|Cs]) :- C is min(A, B), format3__least(As, Bs, Cs).

format3__scaled([], _, []).
format3__scaled([A|As], Factor, [B|Bs]) :- B is Factor * A, format3__scaled(As, Factor, Bs).

% Whether the evidence is enough for a class. A rule is open if it is unknown for a reason that counts, and
% the winner must keep its lead with every open rule at its worst. A doubt says which reasons count:
%   `any`: all of them, which proves that the class is final;
%   gaps(Dead, Optional, Extent): a variable that has no points and is not optional, or, if Extent is
%   `window`, any gap in a literal that reads no optional variable. A list of clauses is as strict as a window.

%!  format3__judged(+Program, +Series, +Extent, -Scores, -Decided, -Verdict) is det.
%   True if Verdict is class(Winner, RunnerUp, Lead), or none(Doubt). Extent is `window` or `series`.
format3__judged(Program, Series, Extent, Scores, Decided, Verdict) :-
    format3__scores(Program, Series, Scores, Decided),
    format3__ranked(Scores, Winner, RunnerUp, Lead),
    findall(Variable, format3__fact(format3_optional(Variable)), Optional),
    findall(Variable,
            ( format3__member(Variable-Points, Series),
              \+ format3__among(Variable, Optional),
              \+ ( format3__member(Point, Points), float(Point) )
            ),
            Dead),
    Doubt = gaps(Dead, Optional, Extent),
    (   Decided =:= 0
    ->  Verdict = none(any)
    ;   ( Dead == [], Extent == series ; format3__stands(Program, Doubt, Winner) )
    ->  (   format3__unsound(Program, Series, Doubt, Winner, Suspects)
        ->  Verdict = none(suspect(Suspects))
        ;   Verdict = class(Winner, RunnerUp, Lead)
        )
    ;   Verdict = none(Doubt)
    ).

% True if Winner is the normal class, or else that of otherwise, and is not proven with the rules on Suspects unknown.
format3__unsound(Program, Series, gaps(Dead, Optional, Extent), Winner, Suspects) :-
    ( format3__fact(format3_normal(Normal)) -> true ; format3__fact(format3_otherwise(Normal)) ),
    format3__fact(format3_window(Window)),
    format3__label(Program, Winner, Class),
    Class == Normal,
    Program = program(Classes, Bias, Rules, _, Used),
    format3__required(format3_variables(Variables)),
    findall(Variable,
            ( format3__member(Variable, Variables),
              format3__among(Variable, Used),
              format3__lookup(Series, Variable, Points),
              \+ \+ format3__suspect(Variable, Points, Window)
            ),
            Suspects),
    Suspects = [_|_],
    findall(_-Blind, ( format3__member(_-Node, Rules), format3__blinded(Node, Suspects, Blind) ), Blinds),
    findall(Lost, ( format3__member(Lost, Dead) ; format3__member(Lost, Suspects) ), Doubted),
    \+ format3__safe(program(Classes, Bias, Blinds, _, Used), gaps(Doubted, Optional, Extent), Winner).

% True if a variable lies further outside its training range than that is wide, or is stuck.
format3__suspect(Variable, Points, Window) :-
    format3__fact(format3_range(Variable, Low, High, Kind)),
    findall(Point, ( format3__member(Point, Points), float(Point) ), Present),
    ( High > Low -> Margin is High - Low ; Margin is max(abs(Low), 1.0) ),
    (   format3__member(Point, Present),
        ( Point > High + Margin ; Point < Low - Margin )
    ;   Kind == varies,
        Present = [First|Others],
        \+ ( format3__member(Other, Others), Other =\= First ),
        ( format3__fact(format3_hold(Variable, Hold)) -> true ; Hold = 0 ),
        ( Hold == always -> Held = Window ; Held is min(Hold + 2, Window) ),
        length(Present, Count),
        Count >= max(3, Window // 2),
        Count >= Held
    ).

% A node or a formula, in which each leaf that reads one of Suspects is unknown.
format3__blinded(weights(Weights), _, weights(Weights)).
format3__blinded(rule(_, X, Then, Else), Suspects, rule(_, Y, Then, Else)) :- format3__blinded(X, Suspects, Y).
format3__blinded(split(_, X, Share, Then0, Else0), Suspects, split(_, Y, Share, Then, Else)) :-
    format3__blinded(both(X, both(Then0, Else0)), Suspects, both(Y, both(Then, Else))).
format3__blinded(clause(Number, _, X), Suspects, clause(Number, _, Y)) :- format3__blinded(X, Suspects, Y).
format3__blinded(leaf(Truth0, Read), Suspects, leaf(Truth, Read)) :-
    ( format3__share(Read, Suspects) -> Truth = unknown ; Truth = Truth0 ).
format3__blinded(sought(_, _, _, X), Suspects, Y) :- format3__blinded(X, Suspects, Y).
format3__blinded(negated(X), Suspects, negated(Y)) :- format3__blinded(X, Suspects, Y).
format3__blinded(both(A, B), Suspects, both(X, Y)) :- format3__blinded(A, Suspects, X), format3__blinded(B, Suspects, Y).
format3__blinded(either(A, B), Suspects, either(X, Y)) :- format3__blinded(both(A, B), Suspects, both(X, Y)).

format3__verdict(Program, Series, Verdict) :-
    format3__extent(Extent),
    format3__judged(Program, Series, Extent, _, _, Verdict).

format3__extent(Extent) :- ( ( format3__fact(format3_window(_)) ; format3__has_clauses ) -> Extent = window ; Extent = series ).

format3__class(Program, Series, Class) :-
    format3__verdict(Program, Series, class(Winner, _, _)),
    format3__label(Program, Winner, Class).

format3__stands(Program, Doubt, Winner) :-
    ( format3__rings(Program, Winner) -> true ; format3__safe(Program, Doubt, Winner) ).

% A rival that is listed earlier would win a tie.
format3__safe(program(_, otherwise(Otherwise), Rules, _, _), Doubt, Winner) :-
    !,
    format3__unopposed(Otherwise, Rules, Doubt, Winner).
format3__safe(program(_, Bias, Rules, _, _), Doubt, Winner) :-
    format3__worst(weights(Bias), Doubt, Winner, Start),
    format3__worst_total(Rules, Doubt, Winner, Start, Leads),
    format3__numbered(Leads, 1, Rivals),
    \+ ( format3__member(Lead-Rival, Rivals), ( Lead < 0 ; Lead =:= 0, Rival < Winner ) ).

format3__worst_total([], _, _, Leads, Leads).
format3__worst_total([_-Node|Rules], Doubt, Winner, Leads0, Leads) :-
    format3__worst(Node, Doubt, Winner, Worst),
    format3__plus(Worst, Leads0, Leads1),
    format3__worst_total(Rules, Doubt, Winner, Leads1, Leads).

% The least that a node can come to add to the winner's lead over each class.
format3__worst(Node, Doubt, Winner, Leads) :-
    (   \+ format3__open(Node, Doubt, _)
    ->  format3__outcome(Node, Weights, _),
        format3__leads(Weights, Winner, Leads)
    ;   findall(Some, ( format3__way(Node, Way), format3__worst(Way, Doubt, Winner, Some) ), [First|Others]),
        format3__least_of(Others, First, Leads)
    ).

format3__leads(Weights, Winner, Leads) :-
    format3__nth(Winner, Weights, Own),
    findall(Lead, ( format3__member(Weight, Weights), Lead is Own - Weight ), Leads).

format3__least_of([], Leads, Leads).
format3__least_of([Some|Others], Leads0, Leads) :-
    format3__least(Some, Leads0, Leads1),
    format3__least_of(Others, Leads1, Leads).

% The ways that a node may still go. An unknown rule may also stay unknown.
format3__way(rule(_, _, Then, Else), weights(Weights)) :-
    ( Weights = Then ; Weights = Else ; format3__scaled(Then, 0, Weights) ).
format3__way(split(_, Formula, _, Then, Else), Way) :-
    format3__value(Formula, Truth),
    ( Truth \== false, Way = Then ; Truth \== true, Way = Else ).

%!  format3__open(+Node, +Doubt, -Variables) is nondet.
%   True if Node hangs on an open leaf, which reads Variables.
format3__open(rule(_, Formula, _, _), Doubt, Variables) :-
    format3__open_leaf(Formula, Doubt, Variables).
format3__open(clause(_, _, Formula), Doubt, Variables) :-
    format3__open_leaf(Formula, Doubt, Variables).
format3__open(split(Condition, Formula, Share, Then, Else), Doubt, Variables) :-
    (   format3__open_leaf(Formula, Doubt, Variables)
    ;   format3__way(split(Condition, Formula, Share, Then, Else), Way),
        format3__open(Way, Doubt, Variables)
    ).

format3__open_leaf(Formula, Doubt, Variables) :-
    format3__value(Formula, Truth),
    Truth == unknown,
    format3__leaf(Formula, leaf(unknown, Variables)),
    format3__counts(Doubt, Variables).

format3__counts(any, _).
format3__counts(gaps(Dead, Optional, Extent), Variables) :-
    (   format3__share(Variables, Dead) -> true
    ;   Extent == window, \+ format3__share(Variables, Optional)
    ).

format3__share(As, Bs) :- format3__member(A, As), format3__among(A, Bs), !.

%!  format3__blamed(+Program, +Series, +Doubt, -Variables) is det.
%   True if Variables are those whose gaps or suspect readings leave an example with no class, in the model's order.
format3__blamed(_, _, suspect(Variables), Variables) :- !.
format3__blamed(program(_, _, Rules, _, Used), Series, Doubt, Variables) :-
    findall(Variable,
            ( Doubt = gaps(_, Optional, _),
              format3__member(_-Node, Rules),
              format3__open(Node, Doubt, Read),
              format3__member(Variable, Read),
              \+ format3__among(Variable, Optional)
            ),
            Suspects),
    format3__required(format3_variables(Declared)),
    ( format3__fact(format3_window(Window)) -> true ; Window = 1 ),
    findall(Variable,
            ( format3__member(Variable, Declared),
              ( Doubt == any -> format3__among(Variable, Used) ; format3__among(Variable, Suspects) ),
              format3__lookup(Series, Variable, Points),
              ( format3__among(missing, Points) -> true ; length(Points, Length), Length < Window )
            ),
            Variables).

% The rules that favour the winner over the runner-up.

% Clauses have no margins. They give the winner's true clauses, or else those of the others that are false.
format3__reasons(Program, Series, Reasons) :-
    Program = program(_, otherwise(_), Rules, _, _),
    !,
    format3__verdict(Program, Series, class(Winner, _, _)),
    findall(0-(E-reason(none, Truth, Condition)),
            ( format3__member(E-clause(Number, Condition, Formula), Rules),
              format3__value(Formula, Truth),
              ( format3__raised(Rules, Winner) -> Number-Truth == Winner-true ; Number \== Winner, Truth == false )
            ),
            Reasons).
format3__reasons(Program, Series, Reasons) :-
    format3__verdict(Program, Series, class(Winner, RunnerUp, _)),
    findall(Key-(E-reason(Margin, Truth, Condition)),
            ( format3__favours(Program, Winner, RunnerUp, E-Node, Key, Margin), format3__grounds(Node, Truth, Condition) ),
            Unsorted),
    format3__by_key(Unsorted, Reasons).

% True for each rule that adds Margin to the winner's lead over a rival. Key sorts the strongest first.
format3__favours(program(_, _, Rules, _, _), Winner, Rival, E-Node, Key, Margin) :-
    format3__member(E-Node, Rules),
    format3__outcome(Node, Weights, _),
    format3__nth(Winner, Weights, For),
    format3__nth(Rival, Weights, Against),
    For > Against,
    Key is float(Against - For),
    Margin is (For - Against) / 1000000.0.

format3__grounds(rule(Condition, Formula, _, _), Truth, Condition) :-
    format3__value(Formula, Truth).
format3__grounds(split(Test, Formula, _, Then, Else), Truth, Condition) :-
    format3__value(Formula, Value),
    (   Value == unknown
    ->  Truth = unknown,
        Condition = Test
    ;   Truth = true,
        ( Value == true -> Step = Test, Next = Then ; Step = not(Test), Next = Else ),
        ( format3__grounds(Next, true, Path) -> Condition = (Step, Path) ; Condition = Step )
    ).

% The example goes into the reasons last, so that it is never copied.
format3__about([], _, []).
format3__about([_-(Example-Reason)|Found], Example, [Reason|Reasons]) :-
    format3__about(Found, Example, Reasons).

% Why, and why not, as short terms. A fact is a condition that is true, unknown(Condition), because(Name, Facts)
% for a name that stands for more than one literal, or at(Position, Facts) for what a somewhere found.

% Rival is the number of the class that is asked about, or `any`.
format3__why(Rival, Program, Series, Found) :-
    format3__verdict(Program, Series, Verdict),
    (   Verdict = none(Doubt)
    ->  format3__blamed(Program, Series, Doubt, Variables),
        Found = [0-(_-no_class(Variables))]
    ;   Verdict = class(Winner, RunnerUp, _),
        Winner \== Rival,
        (   Program = program(_, otherwise(_), _, _, _)
        ->  findall(Key-Reason, format3__told_clause(Program, Winner, Rival, Key, Reason), Unsorted)
        ;   ( Rival == any -> Against = RunnerUp ; Against = Rival ),
            findall(Key-(E-rule(Margin, Facts)),
                    ( format3__favours(Program, Winner, Against, E-Node, Key, Margin),
                      format3__node_facts(Node, Facts, [])
                    ),
                    Unsorted)
        ),
        format3__by_key(Unsorted, Found)
    ).

% The clauses come by class, and first those of the class that is asked about.
format3__told_clause(Program, Winner, Rival, Key, E-clause(Place, Class, Truth, Facts)) :-
    Program = program(_, otherwise(Otherwise), Rules, _, _),
    (   Rival == any
    ->  ( format3__raised(Rules, Winner) -> Truth = true ; Unwanted = Winner )
    ;   (   Number = Rival, Key = 0
        ;   ( Rival =:= Otherwise -> true ; format3__raised(Rules, Rival) ), Number = Winner, Truth = true
        )
    ),
    format3__numbered(Rules, 1, Numbered),
    format3__member((E-clause(Number, Condition, Formula))-Place, Numbered),
    Number \== Unwanted,
    format3__value(Formula, Truth),
    ( var(Key) -> Key = Number ; true ),
    format3__label(Program, Number, Class),
    ( Truth == false -> Many = one ; Many = all ),
    format3__facts(Condition, Formula, fixed, Many, Facts, []).

format3__node_facts(weights(_), Facts, Facts).
format3__node_facts(rule(Condition, Formula, _, _), Facts, Tail) :-
    format3__facts(Condition, Formula, fixed, all, Facts, Tail).
format3__node_facts(split(Condition, Formula, _, Then, Else), Facts, Tail) :-
    format3__facts(Condition, Formula, fixed, all, Facts, Below),
    format3__value(Formula, Truth),
    ( Truth == false -> Middle = Below ; format3__node_facts(Then, Below, Middle) ),
    ( Truth == true -> Tail = Middle ; format3__node_facts(Else, Middle, Tail) ).

%!  format3__facts(+Condition, +Formula, +Moment, +Many, -Facts, ?Tail) is det.
%   True if the truth of Condition rests on Facts. Moment is `fixed`, or the value of T. Where either of two parts
%   would settle it, Many says whether to give `all`, or `one`.
format3__facts(Condition, Formula, Moment, Many, Facts, Tail) :-
    format3__truth_at(Moment, Formula, Truth),
    (   ( Condition = (A, B), Formula = both(X, Y), Settling = false
        ; Condition = (A ; B), Formula = either(X, Y), Settling = true
        )
    ->  (   format3__truth_at(Moment, X, Truth)
        ->  format3__facts(A, X, Moment, Many, Facts, Middle),
            (   Many-Truth \== one-Settling, format3__truth_at(Moment, Y, Truth)
            ->  format3__facts(B, Y, Moment, Many, Middle, Tail)
            ;   Middle = Tail
            )
        ;   format3__facts(B, Y, Moment, Many, Facts, Tail)
        )
    ;   Condition = not(A)
    ->  Formula = negated(X),
        format3__facts(A, X, Moment, Many, Facts, Tail)
    ;   ( Condition = somewhere(T, _, _, A), Truth == true, Formula = sought(X, First, Last, _)
        ; Condition = everywhere(T, _, _, B), Truth == false, Formula = negated(sought(X, First, Last, _)), A = not(B)
        )
    ->  format3__times(X, True, _),
        format3__intersection(True, [First-Last], [Earliest-_|_]),
        format3__written_position(Earliest, Position),
        format3__with(T, Position, A, Then),
        format3__facts(Then, X, Earliest, Many, Inner, []),
        Facts = [at(Position, Inner)|Tail]
    ;   format3__signed(Truth, Condition, Fact),
        (   Formula \= leaf(_, _), Formula \= negated(leaf(_, _)), format3__definition(Condition, Body)
        ->  format3__facts(Body, Formula, Moment, Many, Inner, []),
            Facts = [because(Fact, Inner)|Tail]
        ;   Facts = [Fact|Tail]
        )
    ).

format3__truth_at(Moment, Formula, Truth) :-
    (   Moment == fixed
    ->  format3__value(Formula, Found)
    ;   format3__times(Formula, True, False),
        format3__somewhere(True, False, Moment, Moment, Found)
    ),
    Truth = Found.

format3__signed(true, Condition, Condition).
format3__signed(false, Condition, not(Condition)).
format3__signed(unknown, Condition, unknown(Condition)).

format3__written_position(Position, Written) :-
    (   format3__fact(format3_window(Window)), Ago is Window - 1 - Position, Ago >= 0
    ->  ( Ago =:= 0 -> Written = now ; Written = now - Ago )
    ;   Written = Position
    ).

% T is not bound, since another somewhere of the same clause may have the same variable.
format3__with(T, Value, Term, Filled) :-
    (   Term == T
    ->  Filled = Value
    ;   compound(Term)
    ->  Term =.. [Name|Arguments],
        format3__each_with(Arguments, T, Value, Others),
        Filled =.. [Name|Others]
    ;   Filled = Term
    ).

format3__each_with([], _, _, []).
format3__each_with([Term|Terms], T, Value, [Filled|Others]) :-
    format3__with(T, Value, Term, Filled),
    format3__each_with(Terms, T, Value, Others).

% An example that is a list of data is called `example`.
format3__about_name(Found, Example, Why) :-
    ( Example = [_|_] -> Name = example ; Name = Example ),
    format3__about(Found, Name, Why).

% When the class of an unfinished series is decided.

format3__final(Program, Series, Class) :-
    format3__scores(Program, Series, Scores, Decided),
    Decided > 0,
    format3__ranked(Scores, Winner, _, _),
    format3__safe(Program, any, Winner),
    format3__label(Program, Winner, Class).

% The first stop whose lead is reached decides. Once a window is full, its class does.
format3__early(Program, Series, Class) :-
    format3__length(Series, Length),
    findall(Points-Lead, ( format3__fact(format3_stop(Points, Lead)), Points =< Length ), Unsorted),
    keysort(Unsorted, Stops),
    (   format3__fact(format3_window(Window)), Length >= Window
    ->  format3__class(Program, Series, Class)
    ;   format3__member(Stop, Stops),
        format3__passed(Stop, Program, Series, Winner)
    ->  format3__label(Program, Winner, Class)
    ;   \+ \+ format3__class(Program, Series, _),      % which a suspect variable may deny
        format3__final(Program, Series, Class)
    ).

format3__passed(Points-Needed, Program, Series, Winner) :-
    findall(Variable-Start, ( format3__member(Variable-All, Series), format3__take(Points, All, Start) ), Prefix),
    format3__judged(Program, Prefix, series, _, _, class(Winner, _, Lead)),
    format3__millionths(Needed, Millionths),
    Lead >= Millionths.

% From reading(Source, Variable, Time, Value) to windows, on the model's grid and with its hold.

%!  format3_window_at(+Source, ?Time, -Example) is det.
%   True if Example is the window of Source that ends at Time, as a list of Variable-Values.
%   An unbound Time is that of the latest step.
format3_window_at(Source, Time, Example) :-
    format3__caller(Home),
    format3__public(format3_window_at/3, format3__window_at(Home, Source, Time, Example)).

format3__window_at(Home, Source, Time, Example) :-
    format3__check_declarations,
    format3__required(format3_window(Window)),
    format3__required(format3_variables(Variables)),
    format3__keep(Time-Found,
                ( format3__log(Home, Source, Variables, Grid, Channels),
                  format3__position_at(Grid, Time, Position),
                  format3__window(Channels, Window, Position, Series),
                  format3__in_words(Series, Found)
                )),
    Example = Found.

%!  format3__log(+Home, +Source, +Variables, -Grid, -Channels) is det.
%   True if Grid is grid(Origin, Step, Placed), where Placed has Position-Time for each time of a reading,
%   and Channels has a Variable-Spells for each of Variables. A spell(From, To, Point) is a point that is held.
format3__log(Home, Source, Variables, grid(Origin, Step, Placed), Channels) :-
    ( ground(Source) -> true ; format3__throw(instantiation_error) ),
    format3__required(format3_step(Step)),
    findall(Float-reading(Variable, Time, Value),
            ( format3__users(Home, reading(Source, Variable, Time, Value)),
              format3__among(Variable, Variables),      % another sensor must not move the grid
              format3__float(Time, Float)
            ),
            Readings),
    format3__grouped(Readings, Rows),
    ( Rows = [First-[reading(_, Origin, _)|_]|_] -> true ; format3__throw(existence_error(readings, Source)) ),
    Size is float(Step),
    Slack is Size / 2.0,
    format3__on_grid(Rows, First, Size, 0.0, Slack, 0, Placed, Cells),
    format3__grouped(Cells, ByVariable),
    findall(Variable-Spells,
            ( format3__member(Variable, Variables), format3__channel(ByVariable, Variable, Spells) ),
            Channels).

% Rows that are about a step apart go to the nearest position, and denser ones to the step that they
% fall in. An outage says nothing of their spacing, so it leaves the slack as it was.
format3__on_grid([], _, _, _, _, _, [], []).
format3__on_grid([Time-Readings|Rows], Origin, Step, Before, Slack0, Position0, [Position-Time|Placed], Cells) :-
    Since is Time - Origin,
    Gap is Since - Before,
    ( Gap > 0.0, Gap < 1.5 * Step -> Slack is min(Gap, Step) / 2.0 ; Slack = Slack0 ),
    Position is max(Position0, floor((Since + Slack) / Step)),
    format3__cells(Readings, Position, Cells, More),
    format3__on_grid(Rows, Origin, Step, Since, Slack, Position, Placed, More).

format3__cells([], _, Cells, Cells).
format3__cells([reading(Variable, _, Value)|Readings], Position, [Variable-(Position-Value)|Cells], Tail) :-
    format3__cells(Readings, Position, Cells, Tail).

format3__channel(ByVariable, Variable, Spells) :-
    ( format3__lookup(ByVariable, Variable, Cells) -> true ; Cells = [] ),
    format3__kind(Variable, Kind),
    findall(Code, format3__missing_code(Code), Codes),
    ( format3__declared(format3_hold(Variable, Hold)) -> true ; Hold = 0 ),
    format3__within(variable(Variable),
                  findall(Position-Point,
                          ( format3__member(Position-Value, Cells),
                            ( format3__member(Code, Codes), format3__same(Code, Value) -> Point = missing
                            ; format3__point(Kind, Value, Point)
                            ),
                            ( Hold == always -> true ; float(Point) )      % a bad reading ends only that hold
                          ),
                          Points)),
    format3__groups(Points, Steps),
    format3__spells(Steps, Kind, Hold, Spells).

% What the training data was said to write for a missing value, such as -999.
format3__missing_code(Code) :-
    format3__fact(format3_read(missing, Words)),
    format3__member(Word, Words),
    ( Code = Word ; atom_codes(Word, Codes), catch(number_codes(Code, Codes), error(_, _), fail) ).

format3__same(A, B) :- ( number(A), number(B) -> A =:= B ; A == B ).

% A point stands until the next one, for at most Hold more steps. 10^17 steps serve as for ever.
format3__spells([], _, _, []).
format3__spells([From-Points|Steps], Kind, Hold, [spell(From, To, Point)|Spells]) :-
    length(Points, Count),
    format3__nth(Count, Points, Last),
    (   Kind == numbers, float(Last)
    ->  findall(Good, ( format3__member(Good, Points), float(Good) ), Goods),
        format3__sum(Goods, 0.0, Sum),
        length(Goods, Size),
        Point is Sum / Size
    ;   Point = Last
    ),
    ( Hold == always -> Expiry = 100000000000000000 ; Expiry is From + Hold ),
    ( Steps = [Next-_|_], Next =< Expiry -> To is Next - 1 ; To = Expiry ),      % not min/2, for Trealla
    format3__spells(Steps, Kind, Hold, Spells).

% The step that began last by Time, or that of the last reading by then, which may have come a little early.
format3__position_at(Grid, Time, Position) :-
    Grid = grid(Origin, Step, Placed),
    (   var(Time)
    ->  format3__last_position(Grid, Position),
        format3__time(Grid, Position, Time)
    ;   format3__float(Time, Float),
        Nearest is floor((Float - Origin) / Step + 0.5),
        format3__time(Grid, Nearest, Start),
        ( Start > Float -> Begun is Nearest - 1 ; Begun = Nearest ),
        ( format3__member(Next-Early, Placed), Next > Begun, Early =< Float -> Position = Next ; Position = Begun )
    ).

format3__last_position(grid(_, _, Placed), Position) :-
    length(Placed, Count),
    format3__nth(Count, Placed, Position-_).

format3__time(grid(Origin, Step, _), Position, Time) :- Time is Origin + Position * Step.

% The window that ends at Last. Its points before the log began are missing.
format3__window(Channels, Window, Last, Series) :-
    First is Last - Window + 1,
    findall(Variable-Points,
            ( format3__member(Variable-Spells, Channels), format3__filled(Spells, First, Last, Points) ),
            Series).

format3__filled(Spells, Position, Last, Points) :-
    (   Position > Last
    ->  Points = []
    ;   Spells = [spell(_, To, _)|Later], To < Position
    ->  format3__filled(Later, Position, Last, Points)
    ;   ( Spells = [spell(From, _, Held)|_], From =< Position -> Point = Held ; Point = missing ),
        Points = [Point|More],
        Next is Position + 1,
        format3__filled(Spells, Next, Last, More)
    ).

format3__in_words([], []).
format3__in_words([Variable-Points|Series], [Variable-Values|Example]) :-
    (   format3__declared(format3_states(Variable, Words))
    ->  findall(Value,
                ( format3__member(Point, Points),
                  ( float(Point) -> Number is truncate(Point) + 1, format3__nth(Number, Words, Value) ; Value = Point )
                ),
                Values)
    ;   Values = Points
    ),
    format3__in_words(Series, Example).

% The state of a source, which changes once `confirm` windows in a row disagree with it.

%!  format3_events(+Source, -Events) is det.
%   True if Events has a Time-Class for each change of state. No class is unknown(Variables).
format3_events(Source, Events) :-
    format3__caller(Home),
    format3__public(format3_events/2, format3__events(Home, Source, Events)).

format3__events(Home, Source, Events) :-
    format3__program(Program),
    format3__required(format3_variables(Variables)),
    format3__required(format3_window(Window)),
    ( format3__declared(format3_confirm(Confirm)) -> true ; Confirm = 1 ),
    format3__keep(Found,
                ( format3__log(Home, Source, Variables, Grid, Channels),
                  format3__last_position(Grid, Last),
                  format3__unsettled(Channels, Window, Last, Stretches),
                  findall(Run, format3__run(Stretches, Last, Channels, Window, Program, Run), Runs),
                  format3__changes_of_state(Runs, Confirm, none(yet)-[], 0, Grid, Found)
                )),
    Events = Found.

% The steps whose window may differ from the one before. A long outage thus costs no more than a short one.
format3__unsettled(Channels, Window, Last, Stretches) :-
    findall(Edge,
            ( Edge = 0
            ; format3__member(_-Spells, Channels),
              format3__member(spell(From, To, _), Spells),
              ( Edge = From ; To < Last, Edge is To + 1 )
            ),
            Unsorted),
    sort(Unsorted, Edges),
    findall(Edge-End, ( format3__member(Edge, Edges), End is min(Edge + Window - 1, Last) ), Overlapping),
    format3__set(Overlapping, Stretches).

% Each run(Position, Length, Verdict, Ranking) in order: that many steps from Position on have that verdict.
format3__run([Position-End|Later], Last, Channels0, Window, Program, Run) :-
    First is Position - Window + 1,
    format3__since(Channels0, First, Channels),
    Next is Position + 1,
    (   Position < End
    ->  Length = 1, Stretches = [Next-End|Later]
    ;   ( Later = [Resumed-_|_] -> Length is Resumed - Position ; Length is Last - Position + 1 ),
        Stretches = Later
    ),
    (   format3__window(Channels, Window, Position, Series),
        format3__step_verdict(First, Program, Series, Verdict),
        format3__uncleared(Program, Ranking),
        Run = run(Position, Length, Verdict, Ranking)
    ;   format3__run(Stretches, Last, Channels, Window, Program, Run)
    ).

format3__since([], _, []).
format3__since([Variable-Spells|Channels0], First, Channels) :-
    (   Spells = [spell(_, To, _)|Later], To < First
    ->  format3__since([Variable-Later|Channels0], First, Channels)
    ;   Channels = [Variable-Spells|More],
        format3__since(Channels0, First, More)
    ).

% Until the first window is full, a class must be proven.
format3__step_verdict(First, Program, Series, Verdict) :-
    format3__verdict(Program, Series, Found),
    (   Found = class(Winner, _, _), ( First >= 0 -> true ; format3__stands(Program, any, Winner) )
    ->  format3__label(Program, Winner, Verdict)
    ;   ( Found = none(Doubt) -> format3__blamed(Program, Series, Doubt, Variables) ; Variables = [] ),
        ( First >= 0 -> Verdict = unknown(Variables) ; Verdict = unproven(Variables) )
    ).

% Count is how many verdicts in a row have disagreed with State. Latched are the classes whose deadbands apply.
format3__changes_of_state([], _, _, _, _, []).
format3__changes_of_state([run(Position, Length, Found, Ranking)|Runs], Confirm, State-Latched, Count, Grid, Events) :-
    format3__held(Ranking, Latched, Found, Verdict),
    (   Verdict = unproven(Variables)       % it is passed over before the first state, and no class after it
    ->  ( State = none(_) -> Rest = Runs ; Rest = [run(Position, Length, unknown(Variables), Ranking)|Runs] ),
        format3__changes_of_state(Rest, Confirm, State-Latched, Count, Grid, Events)
    ;   ( Verdict == State ; Verdict = unknown(_), State = unknown(_) )
    ->  format3__changes_of_state(Runs, Confirm, State-Latched, 0, Grid, Events)
    ;   Count + Length >= Confirm
    ->  Confirming is Position + Confirm - Count - 1,
        format3__time(Grid, Confirming, Time),
        Events = [Time-Verdict|More],
        format3__latched(Ranking, Verdict, Latched, Later),
        format3__changes_of_state(Runs, Confirm, Verdict-Later, 0, Grid, More)
    ;   Longer is Count + Length,
        format3__changes_of_state(Runs, Confirm, State-Latched, Longer, Grid, Events)
    ).

% Conditions: literals under and, or, not and somewhere. A truth is `true`, `false` or `unknown`.
%
% A condition is checked and turned into a formula, whose leaves are leaf(Truth, Variables), and into the
% tasks that will bind those truths. Each family of predicates has clauses for:
%   format3__predicate(Literal, Signal, Begin, End, Kernel), which checks the literal's other arguments;
%   format3__slide(Kernel, Points, Size, True, False), the starts of the intervals of Size that are so;
%   format3__decide(Kernel, Points, Size, Truth), if it has a faster way for the interval at the start.

%!  format3_truth(+Condition, -Truth) is nondet.
%   True if Truth is that of Condition. It is deterministic if the example in Condition is given.
format3_truth(Condition, Truth) :-
    format3__caller(Home),
    format3__public(format3_truth/2, format3__truth(Home, Condition, Truth)).

%!  format3_holds(+Condition) is nondet.
%   True if Condition is true, and neither false nor unknown.
format3_holds(Condition) :-
    format3__caller(Home),
    format3__public(format3_holds/1, format3__truth(Home, Condition, true)).

format3__truth(Home, Condition, Truth) :-
    format3__one_of(Truth, [true, false, unknown]),
    format3__try(format3__check_declarations, true),
    format3__check_names,
    format3__subject(Condition, Example),
    format3__formula(Condition, Example, fixed, Formula, Tasks, []),
    format3__plan(Tasks, Plan, Read),
    (   var(Example), format3__try(format3__program(program(_, _, _, _, Used)), fail)
    ->  findall(Variable, ( format3__member(Variable, Used) ; format3__member(Variable, Read) ), All),
        sort(All, Needed)      % only the examples that are the model's
    ;   Needed = Read
    ),
    format3__example(Home, Example, Needed, Series),
    format3__keep(Found, ( format3__measure(Plan, Series), format3__value(Formula, Found) )),
    Truth = Found.

% A misspelt answer would otherwise just fail.
format3__one_of(Answer, Answers) :-
    ( ( var(Answer) ; format3__among(Answer, Answers) ) -> true ; format3__throw(domain_error(oneof(Answers), Answer)) ).

format3__subject(Condition, Example) :-
    (   \+ compound(Condition) -> format3__wrong(literal, Condition)
    ;   format3__parts(Condition, [First|_]) -> format3__subject(First, Example)
    ;   arg(1, Condition, Example)
    ).

format3__parts((A, B), [A, B]).
format3__parts((A ; B), [A, B]).
format3__parts(not(A), [A]).
format3__parts(somewhere(_, _, _, A), [A]).
format3__parts(everywhere(_, _, _, A), [A]).

%!  format3__formula(+Condition, +Example, +Scope, -Formula, -Tasks, ?Tail) is det.
%   Scope is `fixed`, or inside(T) within a somewhere. There a leaf's truth is sets(True, False).
format3__formula(Condition, E, Scope, Formula, Tasks, Tail) :-
    (   \+ compound(Condition)
    ->  format3__wrong(literal, Condition)
    ;   ( Condition = (A, B), Formula = both(X, Y) ; Condition = (A ; B), Formula = either(X, Y) )
    ->  format3__formula(A, E, Scope, X, Tasks, Middle),
        format3__formula(B, E, Scope, Y, Middle, Tail)
    ;   Condition = not(A)
    ->  Formula = negated(X),
        format3__formula(A, E, Scope, X, Tasks, Tail)
    ;   Condition = everywhere(T, Begin, End, A)
    ->  format3__formula(not(somewhere(T, Begin, End, not(A))), E, Scope, Formula, Tasks, Tail)
    ;   Condition = somewhere(T, Begin, End, A)
    ->  ( Scope == fixed -> true ; format3__throw(permission_error(nest, somewhere, Condition)) ),
        ( var(T), T \== E -> true ; format3__throw(uninstantiation_error(T)) ),
        format3__valued(Begin-End, From-To),
        format3__interval(fixed, From, To, at(First), Size),
        Last is First + Size - 1,
        Formula = sought(X, First, Last, leaf(Truth, Variables)),
        Tasks = [search(X, First, Last, Truth)|Inner],
        format3__formula(A, E, inside(T), X, Inner, Tail),
        findall(Variable, ( format3__leaf(X, leaf(_, Read)), format3__member(Variable, Read) ), Variables)
    ;   arg(1, Condition, Subject), Subject \== E
    ->  format3__throw(domain_error(literal_of_the_same_example, Condition))
    ;   format3__valued_literal(Condition, Literal),
        format3__predicate(Literal, Term, Begin, End, Kernel)
    ->  format3__interval(Scope, Begin, End, Start, Size),
        format3__signal(Term, Signal, Variables, []),
        ( Variables == [] -> format3__throw(domain_error(signal_with_a_variable, Term)) ; true ),
        Formula = leaf(Truth, Variables),
        Tasks = [test(Signal, Variables, job(Kernel, Start, Size), Truth)|Tail]
    ;   format3__definition(Condition, Body)
    ->  format3__formula(Body, E, Scope, Formula, Tasks, Tail)
    ;   format3__throw(domain_error(literal, Condition))
    ).

format3__interval(fixed, Begin, End, at(First), Size) :-
    format3__position(Begin, First),
    format3__position(End, Last),
    format3__whole(First, 0, 10000000),
    format3__whole(Last, First, 10000000),
    Size is Last - First + 1.
format3__interval(inside(T), Begin, End, from(First), Size) :-
    format3__offset(Begin, T, First),
    format3__offset(End, T, Last),
    format3__whole(Last, First, 10000000),
    Size is Last - First + 1.

% `now` is the last position of the window.
format3__position(Term, Position) :-
    (   nonvar(Term), ( Term == now ; ( Term = Origin - _ ; Term = Origin + _ ), Origin == now )
    ->  format3__required(format3_window(Window)),
        format3__offset(Term, now, Offset),
        Position is Window - 1 + Offset
    ;   Position = Term
    ).

format3__offset(Position, T, Offset) :-
    (   Position == T
    ->  Offset = 0
    ;   nonvar(Position), ( Position = Origin + Steps, Sign = 1 ; Position = Origin - Steps, Sign = -1 ), Origin == T
    ->  format3__whole(Steps, 0, 10000000),
        Offset is Sign * Steps
    ;   format3__throw(type_error(position_relative_to_t, Position))
    ).

format3__leaf(leaf(Truth, Variables), leaf(Truth, Variables)).
format3__leaf(sought(_, _, _, Leaf), Leaf).
format3__leaf(negated(X), Leaf) :- format3__leaf(X, Leaf).
format3__leaf(both(X, Y), Leaf) :- ( format3__leaf(X, Leaf) ; format3__leaf(Y, Leaf) ).
format3__leaf(either(X, Y), Leaf) :- ( format3__leaf(X, Leaf) ; format3__leaf(Y, Leaf) ).

%!  format3__value(+Formula, -Truth) is det.
format3__value(leaf(Truth, _), Truth).
format3__value(sought(_, _, _, leaf(Truth, _)), Truth).
format3__value(negated(X), Truth) :-
    format3__value(X, Affirmed),
    format3__opposite(Affirmed, Truth).
format3__value(both(X, Y), Truth) :-
    format3__value(X, First),
    format3__value(Y, Second),
    ( ( First == true ; Second == false ) -> Truth = Second ; Truth = First ).
format3__value(either(X, Y), Truth) :-
    format3__value(X, First),
    format3__value(Y, Second),
    ( ( First == false ; Second == true ) -> Truth = Second ; Truth = First ).

format3__opposite(true, false).
format3__opposite(false, true).
format3__opposite(unknown, unknown).

%!  format3__times(+Formula, -True, -False) is det.
%   True if True and False are the values of T that make a formula within a somewhere so.
format3__times(leaf(sets(True, False), _), True, False).
format3__times(negated(X), True, False) :- format3__times(X, False, True).
format3__times(both(X, Y), True, False) :-
    format3__times(X, TrueX, FalseX),
    format3__times(Y, TrueY, FalseY),
    format3__intersection(TrueX, TrueY, True),
    format3__union(FalseX, FalseY, False).
format3__times(either(X, Y), True, False) :- format3__times(both(negated(X), negated(Y)), False, True).

% True if it is true for some T from Begin to End, and false if it is false for all.
format3__somewhere(True, False, Begin, End, Truth) :-
    (   format3__meets(True, Begin, End) -> Truth = true
    ;   format3__covers(False, Begin, End) -> Truth = false
    ;   Truth = unknown
    ).

% Named numbers, signals and conditions. They are written out where they are used, so their size is checked first.

%!  format3__definition(+Use, -Condition) is semidet.
%   True if Use, such as hot(E), names Condition. The example stays out of the lookup, as it may be long.
format3__definition(Use, Condition) :-
    functor(Use, Name, Arity),
    functor(Head, Name, Arity),
    format3__declared(format3_define(Head, Condition)),
    Head = Use.

%!  format3__valued(+Term, -Plain) is det.
%   True if Plain is Term with the number in the place of each name that has one.
format3__valued(Term, Plain) :-
    (   atom(Term), format3__declared(format3_let(Term, Number)), number(Number)
    ->  Plain = Number
    ;   compound(Term), Term \= [_|_]
    ->  Term =.. [Name|Arguments],
        format3__each_valued(Arguments, Plains),
        ( Name == (-), Plains = [Number], number(Number) -> Plain is -Number ; Plain =.. [Name|Plains] )
    ;   Plain = Term
    ).

format3__each_valued([], []).
format3__each_valued([Term|Terms], [Plain|Plains]) :-
    format3__valued(Term, Plain),
    format3__each_valued(Terms, Plains).

% The same for a literal, whose example and signal stay as they are.
format3__valued_literal(Literal, Plain) :-
    Literal =.. [Name, E, Signal|Arguments],
    format3__each_valued(Arguments, Plains),
    Plain =.. [Name, E, Signal|Plains].

% No name may refer to itself, or stand for over 30,000 terms. Python's limit is 10,000, but it counts
% a conjunction of any length as one term, and a negation as none.
format3__check_names :-
    \+ ( ( format3__fact(format3_let(Name, _)), Place = format3_let(Name), Term = signal(Name)
         ; format3__fact(format3_define(Use, _)), Place = format3_define(Use), Term = condition(Use)
         ),
         \+ format3__within(Place, format3__size([Term], [], 0, _))
       ).

format3__size([], _, Size, Size).
format3__size([Term|Terms], Path0, Size0, Size) :-
    Size1 is Size0 + 1,
    ( Size1 =< 30000 -> true ; format3__throw(domain_error(terms_up_to(30000), Path0)) ),
    (   format3__named(Term, Name, Body)
    ->  ( format3__among(Name, Path0) -> format3__throw(permission_error(refer_to, itself, Name)) ; true ),
        Path = [Name|Path0],
        Children = [Body]
    ;   Path = Path0,
        ( format3__children(Term, Children) -> true ; Children = [] )
    ),
    format3__size(Children, Path, Size1, Size2),
    format3__size(Terms, Path0, Size2, Size).

format3__named(signal(Name), Name, signal(Body)) :-
    atom(Name),
    format3__declared(format3_let(Name, Body)).
format3__named(condition(Use), Name/Arity, condition(Body)) :-
    compound(Use),
    functor(Use, Name, Arity),
    format3__definition(Use, Body).

format3__children(signal(Term), Children) :-
    compound(Term),
    format3__written(Term, Operands, _),
    findall(signal(Operand), format3__member(Operand-_, Operands), Children).
format3__children(condition(Term), Children) :-
    compound(Term),
    (   format3__parts(Term, [A, B]) -> Children = [condition(A), condition(B)]
    ;   format3__parts(Term, [A]) -> Children = [condition(A)]
    ;   arg(2, Term, Signal), Children = [signal(Signal)]
    ).

% Doing the tasks of formulas on an example, so that each signal is computed once.

%!  format3__plan(+Tasks, -Plan, -Variables) is det.
%   True if Plan has the tests grouped by base signal and then by width, and they read Variables.
format3__plan(Tasks, plan(Families, Searches), Variables) :-
    format3__sorted_tasks(Tasks, Tests, Searches),
    format3__grouped(Tests, ByBase),
    format3__families(ByBase, Families),
    findall(Variable, ( format3__member(test(_, Read, _, _), Tasks), format3__member(Variable, Read) ), All),
    sort(All, Variables).

format3__sorted_tasks([], [], []).
format3__sorted_tasks([Task|Tasks], Tests, Searches) :-
    (   Task = test(Signal, _, _, _)
    ->  format3__family(Signal, Base, Width),
        Tests = [Base-(Width-Task)|More],
        format3__sorted_tasks(Tasks, More, Searches)
    ;   Searches = [Task|More],
        format3__sorted_tasks(Tasks, Tests, More)
    ).

format3__families([], []).
format3__families([Base-Tests|Groups], [Base-ByWidth|Families]) :-
    format3__grouped(Tests, ByWidth),
    format3__families(Groups, Families).

%!  format3__measure(+Plan, +Series) is det.
%   Bind the truth of each leaf. The bases are kept throughout, since one may be part of another.
%   Their sums are let go after each family, and their means and changes after each width.
format3__measure(plan(Families, Searches), Series) :-
    format3__known(Series, Known0),
    format3__bases(Families, Known0, Known),
    format3__each_family(Families, Known),
    format3__each_search(Searches).

format3__bases([], Known, Known).
format3__bases([Base-_|Families], Known0, Known) :-
    format3__track(Base, _, Known0, Known1),
    format3__bases(Families, Known1, Known).

format3__each_family([], _).
format3__each_family([Base-ByWidth|Families], Known) :-
    format3__keep(ByWidth, format3__each_width(ByWidth, Base, Known)),
    format3__each_family(Families, Known).

format3__each_width([], _, _).
format3__each_width([Width-Tests|Groups], Base, Known0) :-
    format3__track(sum(Width, Base), _, Known0, Known),
    format3__keep(Tests, format3__each_test(Tests, Known)),
    format3__each_width(Groups, Base, Known).

format3__each_test([], _).
format3__each_test([test(Signal, _, job(Kernel, Start, Size), Truth)|Tests], Known0) :-
    format3__track(Signal, Points, Known0, Known),
    format3__keep(Truth, format3__test(Start, Kernel, Points, Size, Truth)),
    format3__each_test(Tests, Known).

format3__test(at(Begin), Kernel, Points, Size, Truth) :-
    format3__drop(Begin, Points, From),
    (   format3__decide(Kernel, From, Size, Decided)
    ->  Truth = Decided
    ;   format3__take(Size, From, Interval),
        format3__slide(Kernel, Interval, Size, True, False),
        format3__somewhere(True, False, 0, 0, Truth)
    ).
format3__test(from(Offset), Kernel, Points, Size, sets(True, False)) :-
    format3__slide(Kernel, Points, Size, TrueStarts, FalseStarts),
    Back is -Offset,
    format3__moved(TrueStarts, Back, True),
    format3__moved(FalseStarts, Back, False).

format3__each_search([]).
format3__each_search([search(Formula, Begin, End, Truth)|Searches]) :-
    format3__keep(Truth, ( format3__times(Formula, True, False), format3__somewhere(True, False, Begin, End, Truth) )),
    format3__each_search(Searches).

% An example is a name that series/3 knows, a list of Variable-Values, or for one variable a list of values.
% Its Series pairs each variable with its points: floats, or `missing`. A state's word becomes its index.

%!  format3__example(+Home, ?Example, +Needed, -Series) is nondet.
%   True if Series is the latest window of Example, or all of it if the model has no window. It has the
%   variables Needed, and the model's others too, since their points also say how far the example goes.
%   An unbound Example takes, once each, the names that have all of Needed.
format3__example(Home, Example, Needed, Series) :-
    ( format3__declared(format3_variables(Declared)) -> true ; Declared = [] ),
    findall(Other, ( format3__member(Other, Declared), \+ format3__among(Other, Needed) ), Others),
    ( Needed == [] -> format3__take(1, Declared, Sought) ; Sought = Needed ),
    (   var(Example)
    ->  format3__names(Home, Sought, Names),
        format3__member(Example, Names),
        Source = named(Home, Example)
    ;   format3__source(Home, Example, Sought, Source)
    ),
    format3__series(Needed, needed, Source, Whole, Rest),
    format3__series(Others, spare, Source, Rest, []),
    (   format3__declared(format3_window(Window))
    ->  format3__latest(Whole, Window, Series)
    ;   Series = Whole
    ).

% To fail where no example has the variables would read as "none of them has that class".
format3__names(Home, [Variable|Others], Names) :-
    findall(Name, format3__users(Home, series(Name, Variable, _)), Found),
    ( ground(Found) -> true ; format3__throw(instantiation_error) ),
    format3__numbered(Found, 1, Numbered),
    format3__grouped(Numbered, Groups),
    findall(Number-Name,
            ( format3__member(Name-[Number|_], Groups),
              \+ ( format3__member(Other, Others), \+ format3__users(Home, series(Name, Other, _)) )
            ),
            Firsts),
    (   Firsts == [], format3__any_series(Home, _, _)
    ->  format3__throw(existence_error(series, [Variable|Others]))
    ;   keysort(Firsts, InOrder),
        findall(Name, format3__member(_-Name, InOrder), Names)
    ).

format3__source(Home, Example, Variables, Source) :-
    (   Example \== [], Example \= [_|_]
    ->  ( ground(Example) -> Source = named(Home, Example) ; format3__throw(instantiation_error) )
    ;   format3__list_is_name(Home, Example, Variables)
    ->  Source = named(Home, Example)
    ;   Example = [First|_], nonvar(First), First = _-_
    ->  ( ground(Example) -> Source = given(Example) ; format3__throw(instantiation_error) )
    ;   Variables = [Variable]
    ->  Source = given([Variable-Example])
    ;   format3__throw(domain_error(values_for_each_of(Variables), list))
    ).

% A rule for series/3 may take any term for a name, so series/3 must also offer this one when asked.
format3__list_is_name(Home, List, [Variable|_]) :-
    \+ \+ format3__any_series(Home, List, Variable),
    ground(List),
    format3__any_series(Home, Name, Variable),
    nonvar(Name),
    Name = List.

% The user's rule may not be meant for such a question, so its errors are no concern of ours.
format3__any_series(Home, Name, Variable) :-
    catch(format3__users_if_any(Home, series(Name, Variable, _)), error(_, _), fail).

format3__series([], _, _, Tail, Tail).
format3__series([Variable|Variables], Need, Source, [Variable-Points|Series], Tail) :-
    (   format3__values(Source, Variable, Values)
    ->  format3__kind(Variable, Kind),
        format3__within(variable(Variable), format3__tidily(Points, format3__points(Values, Kind, Points)))
    ;   Need == spare
    ->  Points = []
    ;   ( Source = named(_, Name) -> Culprit = series(Name, Variable) ; Culprit = Variable ),
        format3__throw(existence_error(series, Culprit))
    ),
    format3__series(Variables, Need, Source, Series, Tail).

format3__values(given(Pairs), Variable, Values) :- format3__lookup(Pairs, Variable, Values).
format3__values(named(Home, Name), Variable, Values) :- format3__users(Home, series(Name, Variable, Values)).

%!  format3__kind(+Variable, -Kind) is det.
%   True if Kind is `numbers`, or words(Indices) with a Word-Index for each of a state variable's words.
format3__kind(Variable, Kind) :-
    (   format3__declared(format3_states(Variable, Words))
    ->  format3__numbered(Words, 0, Indices),
        Kind = words(Indices)
    ;   Kind = numbers
    ).

format3__points(Values, Kind, Points) :-
    (   nonvar(Values), Values = [Value|Rest]
    ->  (   float(Value), Kind == numbers, abs(Value) =< 1.0e150      % the usual case, without a call
        ->  Point = Value
        ;   format3__point(Kind, Value, Point)
        ),
        Points = [Point|More],
        format3__points(Rest, Kind, More)
    ;   Values == []
    ->  Points = []
    ;   format3__wrong(list, Values)
    ).

format3__point(numbers, Value, Point) :-
    (   Value == missing -> Point = missing
    ;   \+ number(Value) -> format3__wrong(number_or_missing, Value)
    ;   Value =\= Value -> Point = missing
    ;   format3__in_bounds(Value, Float) -> Point = Float
    ;   format3__throw(domain_error(magnitude_up_to_1e150, Value))
    ).
format3__point(words(Indices), Value, Point) :-
    ( Value == missing -> Point = missing ; format3__word_index(Indices, Value, Point) ).

format3__word_index(Indices, Word, Float) :-
    (   var(Word)
    ->  format3__throw(instantiation_error)
    ;   format3__lookup(Indices, Word, Index)
    ->  Float is float(Index)
    ;   format3__paired(Words, _, Indices),
        !,
        format3__throw(domain_error(oneof(Words), Word))
    ).

% The latest window ends where the longest list does. Gaps there are gaps in the window.
format3__latest(Whole, Window, Series) :-
    findall(Shortness, ( format3__member(_-Points, Whole), length(Points, Size), Shortness is -Size ), Sizes),
    sort([0|Sizes], [Least|_]),
    Length is -Least,
    Skip is Length - Window,
    findall(Variable-Points,
            ( format3__member(Variable-All, Whole), format3__drop(Skip, All, Rest), format3__take(Window, Rest, Points) ),
            Series).

%!  format3__length(+Series, -Length) is det.
%   True if the last point of Series is at position Length - 1. Gaps at the end are points yet to come.
format3__length([], 0).
format3__length([_-Points|Series], Length) :-
    format3__length(Series, Length0),
    format3__drop(Length0, Points, Later),
    format3__last_present(Later, Length0, Length0, Length).

format3__last_present([], _, Length, Length).
format3__last_present([Point|Points], Position, Length0, Length) :-
    Next is Position + 1,
    ( float(Point) -> Length1 = Next ; Length1 = Length0 ),
    format3__last_present(Points, Next, Length1, Length).

% Loading files without consult/1, which in GNU Prolog runs out of stack on a long series or a large model.
% All models share one record of what was loaded, ilpboost__loaded(Key, File, Clause).

%!  format3_load(+File) is det.
%   Assert the clauses of File in place of those that it gave before, and skip its directives.
%   The file is checked first, so an error leaves everything as it was.
format3_load(File) :-
    format3__caller(Home),
    format3__public(format3_load/1, format3__load(Home, File)).

format3__load(Home, File) :-
    absolute_file_name(File, Path),
    format3__within(file(Path), format3__check_file(Home, Path)),
    \+ ( format3__users(Home, retract(ilpboost__loaded(_, Path, Clause))),
         \+ ( format3__users(Home, retract(Clause)) ; true )
       ),
    \+ ( format3__file_term(Path, Term), Term \= (:- _), \+ format3__add(Home, Path, Term) ).

format3__add(Home, Path, Clause) :-
    ( Clause = series(Example, Variable, _) -> Pattern = series(Example, Variable, _) ; Pattern = Clause ),
    format3__key(Clause, Key),
    format3__users(Home, assertz(Clause)),
    format3__users(Home, assertz(ilpboost__loaded(Key, Path, Pattern))).

format3__file_term(Path, Term) :-
    (   current_prolog_flag(dialect, swi)
    ->  open(Path, read, Stream, [encoding(utf8)])
    ;   open(Path, read, Stream)
    ),
    repeat,
    catch(read(Stream, Term), Error, (close(Stream), throw(Error))),
    ( Term == end_of_file -> !, close(Stream), fail ; true ).

% The whole file is read before anything is thrown, so that its stream is closed.
format3__check_file(Home, Path) :-
    findall(Finding, ( format3__file_term(Path, Term), format3__finding(Term, Home, Path, Finding) ), Findings),
    sort(Findings, Distinct),
    (   format3__member(clash(Fact), Findings)
    ->  format3__throw(permission_error(replace, fact_from_elsewhere, Fact))
    ;   format3__member(declares(Declared), Distinct),
        format3__member(Classes/1, Declared),
        atom_concat(Prefix, classes, Classes),
        format3__member(fact(Name/Arity), Distinct),
        format3__public_name(Prefix, Name),
        \+ format3__among(Name/Arity, Declared)
    ->  format3__throw(domain_error(declaration, Name/Arity))
    ;   ( format3__member(fact(Name/Arity), Distinct) ; format3__member(rule(Name/Arity), Distinct) ),
        format3__is_static(Home, Name/Arity)
    ->  format3__throw(permission_error(load_over, consulted_procedure, Name/Arity))
    ;   true
    ).

format3__finding(Term, Home, Path, Finding) :-
    (   Term = (:- dynamic(Declared)) -> Finding = declares(Declared)
    ;   format3__clash(Term, Home, Path, Fact) -> Finding = clash(Fact)
    ;   Term = (Head :- _) -> functor(Head, Name, Arity), Finding = rule(Name/Arity)
    ;   Term \= (:- _), functor(Term, Name, Arity), Finding = fact(Name/Arity)
    ).

% Retracting a clause that no one has is refused just as asserting one would be.
format3__is_static(Home, Name/Arity) :-
    functor(Head, Name, Arity),
    catch(format3__users(Home, retract((Head :- ilpboost__none))), error(permission_error(_, _, _), _), true).

% An example may not get a second series of one variable, or a second class.
format3__clash(series(Example, Variable, _), Home, Path, series(Example, Variable)) :-
    ground(Example-Variable),
    format3__key(series(Example, _, _), Key),
    \+ format3__users_if_any(Home, ilpboost__loaded(Key, Path, series(Example, Variable, _))),
    format3__users(Home, clause(series(Example, Variable, _), true)).
format3__clash(class(Example, Class), Home, Path, class(Example, Other)) :-
    format3__key(class(Example, _), Key),
    format3__users_if_any(Home, ilpboost__loaded(Key, Elsewhere, class(Example, Other))),
    Elsewhere \== Path,
    Other \== Class.

% Prolog systems index on the first argument.
format3__key(Clause, Key) :-
    ( compound(Clause), arg(1, Clause, First), atomic(First) -> Key = First ; Key = other ).

% True if Name starts with a model's Prefix, such as pump_, and is not one of its internal names.
format3__public_name(Prefix, Name) :-
    atom(Name),
    atom_concat(Prefix, Rest, Name),
    \+ atom_concat('_', _, Rest).

% Signals: variables, and arithmetic on them. Each step is done in numpy's order, to the last bit.

%!  format3__signal(+Term, -Signal, -Variables, ?Tail) is det.
%   True if Signal is Term in the steps that compute it, with names written out, and it reads Variables.
format3__signal(Term, Signal, Variables, Tail) :-
    (   var(Term)
    ->  format3__throw(instantiation_error)
    ;   atom(Term)
    ->  (   format3__declared(format3_let(Term, Body))
        ->  format3__operand(Body, Signal, Variables, Tail)
        ;   Signal = Term,
            Variables = [Term|Tail]
        )
    ;   number(Term)
    ->  ( format3__in_bounds(Term, Float) -> true ; format3__throw(domain_error(magnitude_up_to_1e150, Term)) ),
        Signal = constant(Float),
        Variables = Tail
    ;   format3__written(Term, Operands, Signal)
    ->  ( Operands = [_], arg(2, Term, Written) -> format3__valued(Written, Width), format3__positive(Width) ; true ),
        format3__operands(Operands, Variables, Tail)
    ;   format3__wrong(signal, Term)
    ).

% One clause for each way to write a signal: its operands as Term-Signal, and what it makes of them.
format3__written(A + B, [A-X, B-Y], arithmetic(+, X, Y)).
format3__written(A - B, [A-X, B-Y], arithmetic(-, X, Y)).
format3__written(A * B, [A-X, B-Y], arithmetic(*, X, Y)).
format3__written(A / B, [A-X, B-Y], arithmetic(/, X, Y)).
format3__written(-(A), [A-X], arithmetic(*, constant(-1.0), X)).
format3__written(abs(A), [A-X], abs(X)).
format3__written(mean(A, N), [A-X], Mean) :- format3__mean(N, _, X, Mean).
format3__written(slope(A, N), [A-X], change(W, Mean)) :- format3__mean(N, W, X, Mean).
format3__written(bend(A, N), [A-X], change(W, change(W, Mean))) :- format3__mean(N, W, X, Mean).
format3__written(jerk(A, N), [A-X], change(W, change(W, change(W, Mean)))) :- format3__mean(N, W, X, Mean).
format3__written(Term, [A-X, B-Y], arithmetic(Name, X, Y)) :-
    Term =.. [Name, A, Second|Others],
    ( Name == max ; Name == min ),
    ( Others == [] -> B = Second ; B =.. [Name, Second|Others] ).

% The width is unbound while a template is checked.
format3__mean(Written, Width, Base, Mean) :-
    format3__valued(Written, Width),
    ( Width == 1 -> Mean = Base ; Mean = mean(Width, Base) ).

format3__operands([], Tail, Tail).
format3__operands([Term-Signal|Operands], Variables, Tail) :-
    format3__operand(Term, Signal, Variables, Middle),
    format3__operands(Operands, Middle, Tail).

format3__operand(Term, Signal, Variables, Tail) :-
    format3__signal(Term, Signal, Variables, Tail),
    format3__numeric(Term).

% A state variable has no arithmetic, and no order.
format3__numeric(Term) :-
    ( atom(Term), format3__kind(Term, words(_)) -> format3__throw(type_error(numeric_signal, Term)) ; true ).

%!  format3__family(+Signal, -Base, -Width) is det.
%   True if Signal is the mean of Width points of Base, or a change of that mean.
format3__family(Signal, Base, Width) :-
    (   Signal = mean(Width, Base) -> true
    ;   Signal = change(Width, Earlier), format3__family(Earlier, Base, Width) -> true
    ;   Base = Signal, Width = 1
    ).

%!  format3__track(+Signal, -Points, +Known0, -Known) is det.
%   True if Points are those of Signal from position 0. Known pairs the signals so far with their points.
format3__track(Signal, Points, Known0, Known) :-
    (   format3__lookup(Known0, Signal, Found)
    ->  Points = Found,
        Known = Known0
    ;   Signal = sum(1, Base)
    ->  format3__track(Base, Points, Known0, Known)
    ;   format3__sources(Signal, Sources, Points, Goal),
        format3__tracks(Sources, Known0, Known1),
        format3__tidily(Points, Goal),
        Known = [Signal-Points|Known1]
    ).

format3__tracks([], Known, Known).
format3__tracks([Signal-Points|Sources], Known0, Known) :-
    format3__track(Signal, Points, Known0, Known1),
    format3__tracks(Sources, Known1, Known).

% One clause for each step: the signals that it is computed from, and the goal that does it.
format3__sources(constant(Value), [ruler(series)-Ruler], Points, format3__constant(Ruler, Value, Points)).
format3__sources(arithmetic(Operator, A, B), [A-As, B-Bs], Points, format3__combined(As, Bs, Operator, Points)).
format3__sources(abs(A), [A-As], Points, format3__absolute(As, Points)).
format3__sources(sum(Width, A), [sum(Earlier, A)-As, sum(Later, A)-Bs], Points, format3__sums(As, Later, Bs, Points)) :-
    ( Width mod 2 =:= 0 -> Later is Width // 2 ; Later = 1 ),
    Earlier is Width - Later.
format3__sources(mean(Width, A), [sum(Width, A)-Sums], Points, format3__divided(Sums, Divisor, Points)) :-
    Divisor is float(Width).
format3__sources(change(Width, A), [A-As], Points, format3__changes(As, Width, Points)).

% A constant has as many points as the longest variable.
format3__known([], [ruler(series)-[]]).
format3__known([Variable-Points|Series], [ruler(series)-Ruler, Variable-Points|Known]) :-
    format3__known(Series, [_-Longest|Known]),
    length(Points, Length),
    length(Longest, Most),
    ( Length > Most -> Ruler = Points ; Ruler = Longest ).

format3__constant([], _, []).
format3__constant([_|Ruler], Value, [Value|Points]) :- format3__constant(Ruler, Value, Points).

format3__combined(As, Bs, Operator, Points) :-
    (   As = [A|MoreAs], Bs = [B|MoreBs]
    ->  (   float(A), float(B), format3__operation(Operator, A, B, Result), abs(Result) =< 1.0e150
        ->  Points = [Result|More]
        ;   Points = [missing|More]
        ),
        format3__combined(MoreAs, MoreBs, Operator, More)
    ;   Points = []
    ).

format3__operation(+, A, B, Result) :- Result is A + B.
format3__operation(-, A, B, Result) :- Result is A - B.
format3__operation(*, A, B, Result) :- Result is A * B.
format3__operation(max, A, B, Result) :- Result is max(A, B).
format3__operation(min, A, B, Result) :- Result is min(A, B).
format3__operation(/, A, B, Result) :- abs(A) < abs(B) * 1.0e155, Result is A / B.    % else it might throw

format3__absolute([], []).
format3__absolute([A|As], [Point|Points]) :-
    ( float(A) -> Point is abs(A) ; Point = missing ),
    format3__absolute(As, Points).

format3__sums(Earliers, Lag, Laters, Sums) :-
    format3__lagged(Lag, Laters, Shifted, Sums, Rest),
    format3__added(Shifted, Earliers, Rest).

format3__added([], _, []).
format3__added([Later|Laters], [Earlier|Earliers], [Sum|Sums]) :-
    ( float(Later), float(Earlier) -> Sum is Earlier + Later ; Sum = missing ),
    format3__added(Laters, Earliers, Sums).

format3__divided([], _, []).
format3__divided([Sum|Sums], Divisor, [Mean|Means]) :-
    ( float(Sum) -> Mean is Sum / Divisor ; Mean = missing ),
    format3__divided(Sums, Divisor, Means).

format3__changes(Points, Lag, Changes) :-
    format3__lagged(Lag, Points, Shifted, Changes, Rest),
    format3__subtracted(Shifted, Points, Rest).

format3__subtracted([], _, []).
format3__subtracted([Later|Laters], [Earlier|Earliers], [Point|Points]) :-
    (   float(Later), float(Earlier), Change is Later - Earlier, abs(Change) =< 1.0e150
    ->  Point = Change
    ;   Point = missing
    ),
    format3__subtracted(Laters, Earliers, Points).

% The first Lag results are missing, since they would read before position 0.
format3__lagged(Lag, Points, Shifted, Results, Rest) :-
    (   Lag > 0, Points = [_|Later]
    ->  Results = [missing|More],
        Fewer is Lag - 1,
        format3__lagged(Fewer, Later, Shifted, More, Rest)
    ;   Shifted = Points,
        Results = Rest
    ).

% Regions. Each comes down to the values with Low < V =< High.

%!  format3__bounds(+Region, +Signal, -Low, -High) is det.
format3__bounds(Region, Signal, Low, High) :-
    (   \+ ground(Region)
    ->  format3__throw(instantiation_error)
    ;   atom(Region)
    ->  (   format3__declared(format3_region(Signal, Region, Inline))
        ->  ( compound(Inline) -> format3__valued(Inline, Plain) ; format3__wrong(region, Inline) ),
            format3__bounds(Plain, Signal, Low, High)
        ;   format3__throw(existence_error(region, Signal-Region))
        )
    ;   Region = equals(Word), atom(Signal), format3__kind(Signal, words(Indices))
    ->  format3__word_index(Indices, Word, Index),
        format3__inline(equals(Index), Low, High)
    ;   format3__numeric(Signal),
        format3__inline(Region, Low, High)
    ->  true
    ;   ( Region = region(First), Last = First ; Region = region(First, Last) )
    ->  (   format3__declared(format3_cuts(Signal, Cuts))
        ->  format3__numbered_region(Cuts, First, Last, Low, High)
        ;   format3__throw(existence_error(cuts, Signal))
        )
    ;   format3__throw(type_error(region, Region))     % such as 1_4, which may have been read as 14
    ).

% No point comes near 1.0e300, so it serves as infinity, which ISO Prolog lacks.
format3__inline(above(T), Low, 1.0e300) :- format3__float(T, Low).
format3__inline(at_least(T), Low, 1.0e300) :- format3__just_under(T, Low).
format3__inline(below(T), -1.0e300, High) :- format3__just_under(T, High).
format3__inline(at_most(T), -1.0e300, High) :- format3__float(T, High).
format3__inline(equals(T), Low, High) :- format3__just_under(T, Low), format3__float(T, High).
format3__inline(between(From, To), Low, High) :-
    format3__float(From, Low),
    format3__float(To, High),
    ( Low < High -> true ; format3__throw(domain_error(region, between(From, To))) ).

% The next float down. ISO Prolog has no nextafter, so a step is halved for as long as it has an effect.
format3__just_under(Number, Under) :-
    format3__float(Number, Given),
    Float is max(Given, -1.0e300),
    Step is max(abs(Float) * 1.0e-15, 1.0e-300),
    format3__least_step(Float, Step, Under).

format3__least_step(Float, Step, Under) :-
    Half is Step / 2.0,
    ( Float - Half < Float -> format3__least_step(Float, Half, Under) ; Under is Float - Step ).

format3__numbered_region(Cuts, First, Last, Low, High) :-
    ( Cuts = [_|_], format3__rising(Cuts, Edges) -> true ; format3__throw(domain_error(rising_cuts, Cuts)) ),
    length(Edges, Regions),
    format3__whole(First, 1, Regions),
    format3__whole(Last, First, Regions),
    format3__nth(First, [-1.0e300|Edges], Low),
    format3__nth(Last, Edges, High).

format3__rising([], [1.0e300]).
format3__rising([Cut|Cuts], [Edge, Next|Edges]) :-
    format3__float(Cut, Edge),
    format3__rising(Cuts, [Next|Edges]),
    ( Cuts == [] -> true ; Edge < Next ).

% Sets of positions, as sorted lists of From-To that neither overlap nor touch.
% Inside `somewhere` a condition is two such sets: the values of T that make it true, and false. So the
% work follows the number of points, however long the intervals are. 10^9 serves as infinity.

% Set has the positions of Stretches, which are in the order of their starts and may be empty.
format3__set([], []).
format3__set([From-To|Stretches], Set) :-
    ( From > To -> format3__set(Stretches, Set) ; format3__set(Stretches, From, To, Set) ).

format3__set([], From, To, [From-To]).
format3__set([Start-Stop|Stretches], From, To, Set) :-
    (   Start =< To + 1
    ->  Further is max(To, Stop),
        format3__set(Stretches, From, Further, Set)
    ;   Set = [From-To|More],
        format3__set([Start-Stop|Stretches], More)
    ).

format3__union(As, Bs, Set) :-
    format3__merged(As, Bs, Stretches),
    format3__set(Stretches, Set).

format3__merged(As, Bs, Stretches) :-
    (   As = [A|MoreAs], Bs = [B|MoreBs]
    ->  (   A @< B
        ->  Stretches = [A|More], format3__merged(MoreAs, Bs, More)
        ;   Stretches = [B|More], format3__merged(As, MoreBs, More)
        )
    ;   As == [] -> Stretches = Bs
    ;   Stretches = As
    ).

format3__complement(Set, Others) :-
    format3__between_stretches(Set, -1000000000, Stretches),
    format3__set(Stretches, Others).

format3__between_stretches([], From, [From-1000000000]).
format3__between_stretches([Start-Stop|Set], From, [From-To|Stretches]) :-
    To is Start - 1,
    Next is Stop + 1,
    format3__between_stretches(Set, Next, Stretches).

format3__intersection(As, Bs, Set) :-
    format3__complement(As, NotAs),
    format3__complement(Bs, NotBs),
    format3__union(NotAs, NotBs, Either),
    format3__complement(Either, Set).

format3__moved([], _, []).
format3__moved([From-To|Set], Steps, [Start-Stop|Moved]) :-
    Start is From + Steps,
    Stop is To + Steps,
    format3__moved(Set, Steps, Moved).

format3__meets(Set, Begin, End) :-
    format3__member(From-To, Set), From =< End, To >= Begin, !.

format3__covers(Set, Begin, End) :-
    format3__member(From-To, Set), From =< Begin, To >= End, !.

%!  format3__holding(+Needed, +Items, +Size, -Starts) is det.
%   True if Starts are where an interval of Size points holds at least Needed of Items whole.
%   Items are stretches, in the order of both their starts and their ends.
format3__holding(Needed, Items, Size, Starts) :-
    (   Needed =< 0
    ->  format3__complement([], Starts)
    ;   Skip is Needed - 1,
        format3__drop(Skip, Items, Lasts),
        format3__spanned(Lasts, Items, Size, Stretches),
        format3__set(Stretches, Starts)
    ).

format3__spanned([], _, _, []).
format3__spanned([_-To|Lasts], [From-_|Firsts], Size, [Earliest-From|Stretches]) :-
    Earliest is To - Size + 1,
    format3__spanned(Lasts, Firsts, Size, Stretches).

%!  format3__sides(+Points, +Position, +Low, +High, -Inside, -Outside) is det.
%   True if Inside and Outside have P-P for each position P whose point is so, counted from Position.
format3__sides([], _, _, _, [], []).
format3__sides([Point|Points], P, Low, High, Inside, Outside) :-
    Next is P + 1,
    (   atom(Point)
    ->  format3__sides(Points, Next, Low, High, Inside, Outside)
    ;   Point =< High, Point > Low
    ->  Inside = [P-P|More],
        format3__sides(Points, Next, Low, High, More, Outside)
    ;   Outside = [P-P|More],
        format3__sides(Points, Next, Low, High, Inside, More)
    ).

% increases and decreases: the two ends of an interval, compared with each other.

format3__predicate(increases(_, V, Begin, End, D), V, Begin, End, change(1.0, Amount)) :-
    format3__numeric(V),
    format3__float(D, Amount).
format3__predicate(decreases(_, V, Begin, End, D), V, Begin, End, change(-1.0, Amount)) :-
    format3__numeric(V),
    format3__float(D, Amount).

format3__decide(change(Sign, Amount), Points, Size, Truth) :-
    (   Points = [First|_], format3__nth(Size, Points, Last)
    ->  format3__change(First, Last, Sign, Amount, Truth)
    ;   Truth = unknown
    ).

format3__slide(change(Sign, Amount), Points, Size, True, False) :-
    Skip is Size - 1,
    format3__drop(Skip, Points, Lasts),
    format3__each_change(Lasts, Points, 0, Sign, Amount, Trues, Falses),
    format3__set(Trues, True),
    format3__set(Falses, False).

format3__change(First, Last, Sign, Amount, Truth) :-
    (   ( atom(First) ; atom(Last) ) -> Truth = unknown
    ;   Sign * (Last - First) >= Amount -> Truth = true
    ;   Truth = false
    ).

format3__each_change([], _, _, _, _, [], []).
format3__each_change([Last|Lasts], [First|Firsts], P, Sign, Amount, Trues0, Falses0) :-
    format3__change(First, Last, Sign, Amount, Truth),
    ( Truth == true -> Trues0 = [P-P|Trues] ; Trues0 = Trues ),
    ( Truth == false -> Falses0 = [P-P|Falses] ; Falses0 = Falses ),
    Next is P + 1,
    format3__each_change(Lasts, Firsts, Next, Sign, Amount, Trues, Falses).

% always, sometimes and true_percentage: enough of an interval's points lie in a region.

format3__predicate(always(_, V, Region, Begin, End), V, Begin, End, count(Low, High, 100)) :-
    format3__bounds(Region, V, Low, High).
format3__predicate(sometimes(_, V, Region, Begin, End), V, Begin, End, count(Low, High, 0)) :-
    format3__bounds(Region, V, Low, High).
format3__predicate(true_percentage(_, V, Region, Begin, End, P), V, Begin, End, count(Low, High, P)) :-
    format3__bounds(Region, V, Low, High),
    format3__whole(P, 1, 100).

% True once Needed points are inside, and false once Fatal points are outside.
format3__needed(Percent, Size, Needed, Fatal) :-
    Needed is max(1, (Percent * Size + 99) // 100),
    Fatal is Size - Needed + 1.

format3__slide(count(Low, High, Percent), Points, Size, True, False) :-
    format3__needed(Percent, Size, Needed, Fatal),
    format3__sides(Points, 0, Low, High, Inside, Outside),
    format3__holding(Needed, Inside, Size, True),
    format3__holding(Fatal, Outside, Size, False).

format3__decide(count(Low, High, Percent), Points, Size, Truth) :-
    format3__needed(Percent, Size, Needed, Fatal),
    format3__count(Points, Size, Low, High, Needed, Fatal, Truth).

format3__count([], _, _, _, _, _, unknown).
format3__count([Point|Points], Left, Low, High, Needed, Fatal, Truth) :-
    Fewer is Left - 1,
    (   Fewer < 0
    ->  Truth = unknown
    ;   atom(Point)
    ->  format3__count(Points, Fewer, Low, High, Needed, Fatal, Truth)
    ;   Point =< High, Point > Low
    ->  (   Needed =:= 1
        ->  Truth = true
        ;   StillNeeded is Needed - 1,
            format3__count(Points, Fewer, Low, High, StillNeeded, Fatal, Truth)
        )
    ;   Fatal =:= 1
    ->  Truth = false
    ;   StillFatal is Fatal - 1,
        format3__count(Points, Fewer, Low, High, Needed, StillFatal, Truth)
    ).

% point_le: one point is at most a threshold. That is a count over an interval of one point.

format3__predicate(point_le(_, V, Point, T), V, Point, Point, count(Low, High, 100)) :-
    format3__bounds(at_most(T), V, Low, High).

% lasts and episodes: how long, and how often, the points stay in a region.

format3__predicate(lasts(_, V, Region, Begin, End, N), V, Begin, End, lasts(Low, High, N)) :-
    format3__bounds(Region, V, Low, High),
    format3__positive(N).
format3__predicate(episodes(_, V, Region, Begin, End, N), V, Begin, End, episodes(Low, High, N)) :-
    format3__bounds(Region, V, Low, High),
    format3__positive(N).

% True if N points in a row are inside, and false if no N in a row are each inside or missing.
format3__slide(lasts(Low, High, N), Points, Size, True, False) :-
    format3__sides(Points, 0, Low, High, Inside, Outside),
    format3__set(Inside, Runs),
    format3__overlapping(Runs, N, Size, True),
    format3__complement(Outside, PossibleRuns),
    format3__overlapping(PossibleRuns, N, Size, Possible),
    format3__complement(Possible, False).

% Starts are where an interval of Size points shares N of them with one of Runs.
format3__overlapping(Runs, N, Size, Starts) :-
    findall(Earliest-Latest,
            ( N =< Size,
              format3__member(From-To, Runs),
              Latest is To - N + 1,
              Latest >= From,
              Earliest is From + N - Size
            ),
            Stretches),
    format3__set(Stretches, Starts).

% N episodes are a point inside, or N - 1 breaks between episodes. A point is wasted if it is outside, or
% only continues an episode. Each other point starts one or is missing, so N of those must be left.
format3__slide(episodes(Low, High, N), Points, Size, True, False) :-
    format3__episodes(Points, 0, Low, High, none, Breaks, Wasted),
    (   N =:= 1
    ->  format3__sides(Points, 0, Low, High, Inside, _),
        format3__holding(1, Inside, Size, True)
    ;   Needed is N - 1,
        format3__holding(Needed, Breaks, Size, True)
    ),
    Fatal is Size - N + 1,
    format3__holding(Fatal, Wasted, Size, False).

% The state is `none` until a point is inside, and then in(P) or out(P), with the last position inside.
format3__episodes([], _, _, _, _, [], []).
format3__episodes([Point|Points], P, Low, High, State0, Breaks0, Wasted0) :-
    (   atom(Point)
    ->  State = State0, Breaks0 = Breaks, Wasted0 = Wasted
    ;   Point =< High, Point > Low
    ->  State = in(P),
        ( State0 = out(Last) -> Breaks0 = [Last-P|Breaks] ; Breaks0 = Breaks ),
        ( State0 = in(Last) -> Wasted0 = [Last-P|Wasted] ; Wasted0 = Wasted )
    ;   ( State0 = in(Last) -> State = out(Last) ; State = State0 ),
        Breaks0 = Breaks,
        Wasted0 = [P-P|Wasted]
    ),
    Next is P + 1,
    format3__episodes(Points, Next, Low, High, State, Breaks, Wasted).

% resembles: some stretch of K blocks has means that correlate with a shape of K whole numbers.

format3__predicate(resembles(_, V, Shape, Begin, End, R), mean(V, Width), Begin, End, Kernel) :-
    ( ground(Begin) -> true ; format3__throw(type_error(integer, Begin)) ),      % so not inside somewhere
    ( nonvar(Shape), Shape = shape(Width, Values) -> true ; format3__wrong(shape, Shape) ),
    format3__float(R, Float),
    ( Float > 0, Float =< 1 -> true ; format3__throw(domain_error(correlation, R)) ),
    Least is min(Float, 0.999999999999),      % so that an exact copy reaches 1, despite rounding
    (   ground(Values), format3__shape_sums(Values, 0, K, 0, Sum, 0, Squares), K >= 3, K =< 32,
        Q is float(K * Squares - Sum * Sum), Q > 0
    ->  findall(Weight, ( format3__member(Value, Values), Weight is float(K * Value - Sum) ), [_|Weights]),
        Blocks is float(K),
        format3__batched(Weights, Batches),
        Kernel = shape(Width, K, pattern(Batches, Blocks, Q, Least))
    ;   format3__throw(domain_error(shape, Shape))
    ).

format3__shape_sums([], K, K, Sum, Sum, Squares, Squares).
format3__shape_sums([Value|Values], K0, K, Sum0, Sum, Squares0, Squares) :-
    format3__whole(Value, -1000000, 1000000),
    K1 is K0 + 1,
    Sum1 is Sum0 + Value,
    Squares1 is Squares0 + Value * Value,
    format3__shape_sums(Values, K1, K, Sum1, Sum, Squares1, Squares).

format3__decide(shape(Width, K, Pattern), Means, Size, Truth) :-
    (   Size < K * Width
    ->  Truth = false
    ;   Stride is max(1, Width // 2),
        Count is (Size - K * Width) // Stride + 1,
        Skip is Width - 1,
        Length is Size - Skip,
        format3__drop(Skip, Means, Later),
        (   Later == []
        ->  Chains = []
        ;   format3__unlinked(Width, Chains, Nexts),
            format3__linked(Later, Length, Chains, Nexts)
        ),
        format3__stretches(Count, Chains, Stride, Pattern, false, Truth)
    ).

% A chain has a mean and those every Width positions after it, up to the first that is missing.
% Chains share their tails, so making one for each position takes linear time.
format3__unlinked(Count, Chains, Nexts) :-
    ( Count =:= 0 -> Chains = Nexts ; Chains = [_|More], Fewer is Count - 1, format3__unlinked(Fewer, More, Nexts) ).

format3__linked(Means, Left, Chains, Nexts) :-
    (   Left > 0, Means = [Mean|Later]
    ->  Nexts = [Next|MoreNexts],
        ( float(Mean) -> Chains = [[Mean|Next]|More] ; Chains = [[]|More] ),
        Fewer is Left - 1,
        format3__linked(Later, Fewer, More, MoreNexts)
    ;   Nexts = [],
        format3__constant(Chains, [], Chains)
    ).

% This is where a model spends most of its time. Half of the stretches fail on the sign of Cross alone.
format3__stretches(Count, Chains, Stride, Pattern, IfNone, Truth) :-
    (   Count =:= 0
    ->  Truth = IfNone
    ;   Chains = [Chain|Next]
    ->  Fewer is Count - 1,
        ( Stride == 1 -> Later = Next ; format3__drop(Stride, Chains, Later) ),
        Pattern = pattern(Weights, K, Q, Least),
        (   Chain = [First|Means], format3__cross(Weights, Means, First, 0.0, Cross)
        ->  (   Cross > 0.0,
                format3__moments(Weights, Means, First, 0.0, 0.0, Total, Squares),
                Spread is (K * Squares - Total * Total) / Q,
                Spread > 0.0,
                Cross / Q / sqrt(Spread) >= Least
            ->  Truth = true
            ;   format3__stretches(Fewer, Later, Stride, Pattern, IfNone, Truth)
            )
        ;   format3__stretches(Fewer, Later, Stride, Pattern, unknown, Truth)
        )
    ;   Truth = unknown
    ).

% The sums go from the left, as in numpy, but several blocks at a time. They fail at a gap.
format3__batched(Weights, Batches) :-
    (   Weights = [A, B, C, D|Rest] -> Batches = four(A, B, C, D, More), format3__batched(Rest, More)
    ;   Weights = [A, B, C] -> Batches = three(A, B, C)
    ;   Weights = [A|Rest] -> Batches = one(A, More), format3__batched(Rest, More)
    ;   Batches = none
    ).

format3__cross(none, _, _, Cross, Cross).
format3__cross(one(A, Weights), [M1|Means], M0, Cross0, Cross) :-
    Cross1 is Cross0 + A * (M1 - M0),
    format3__cross(Weights, Means, M0, Cross1, Cross).
format3__cross(three(A, B, C), [M1, M2, M3|_], M0, Cross0, Cross) :-
    Cross is Cross0 + A * (M1 - M0) + B * (M2 - M0) + C * (M3 - M0).
format3__cross(four(A, B, C, D, Weights), [M1, M2, M3, M4|Means], M0, Cross0, Cross) :-
    Cross1 is Cross0 + A * (M1 - M0) + B * (M2 - M0) + C * (M3 - M0) + D * (M4 - M0),
    format3__cross(Weights, Means, M0, Cross1, Cross).

format3__moments(none, _, _, Total, Squares, Total, Squares).
format3__moments(one(_, Weights), [M1|Means], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0,
    Total1 is Total0 + D1,
    Squares1 is Squares0 + D1 * D1,
    format3__moments(Weights, Means, M0, Total1, Squares1, Total, Squares).
format3__moments(three(_, _, _), [M1, M2, M3|_], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0, D2 is M2 - M0, D3 is M3 - M0,
    Total is Total0 + D1 + D2 + D3,
    Squares is Squares0 + D1 * D1 + D2 * D2 + D3 * D3.
format3__moments(four(_, _, _, _, Weights), [M1, M2, M3, M4|Means], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0, D2 is M2 - M0, D3 is M3 - M0, D4 is M4 - M0,
    Total1 is Total0 + D1 + D2 + D3 + D4,
    Squares1 is Squares0 + D1 * D1 + D2 * D2 + D3 * D3 + D4 * D4,
    format3__moments(Weights, Means, M0, Total1, Squares1, Total, Squares).

% stays: false once two points are over Amount apart, and else true if no point is missing.

format3__predicate(stays(_, V, Begin, End, D), V, Begin, End, range(Amount)) :-
    format3__numeric(V),
    format3__float(D, Amount).

format3__decide(range(Amount), Points, Size, Truth) :-
    format3__range(Points, Size, 1.0e300, -1.0e300, Amount, true, Truth).

format3__slide(range(Amount), Points, Size, True, False) :-
    format3__too_wide(Points, 0, queue([], [], 1.0e300, -1.0e300), Amount, Stretches),
    format3__holding(1, Stretches, Size, False),
    format3__sides(Points, 0, -1.0e300, 1.0e300, Present, _),
    format3__holding(Size, Present, Size, Whole),
    format3__complement(False, Narrow),
    format3__intersection(Whole, Narrow, True).

format3__range(Points, Left, Min0, Max0, Amount, IfNarrow, Truth) :-
    (   Left > 0, Points = [Point|Rest]
    ->  Fewer is Left - 1,
        (   atom(Point)
        ->  format3__range(Rest, Fewer, Min0, Max0, Amount, unknown, Truth)
        ;   Point >= Min0, Point =< Max0
        ->  format3__range(Rest, Fewer, Min0, Max0, Amount, IfNarrow, Truth)
        ;   Min is min(Min0, Point),
            Max is max(Max0, Point),
            ( Max - Min > Amount -> Truth = false ; format3__range(Rest, Fewer, Min, Max, Amount, IfNarrow, Truth) )
        )
    ;   Left =:= 0
    ->  Truth = IfNarrow
    ;   Truth = unknown
    ).

% The shortest stretch from each point that is wider than Amount. The points since its start wait in
% queue(Older, Newer, Min, Max). Newer is latest first, and Min and Max are its extremes. Older is earliest
% first, and each entry has the extremes from there to its end. So each point is handled three times.
format3__too_wide([], _, _, _, []).
format3__too_wide([Point|Points], P, Queue0, Amount, Stretches) :-
    (   atom(Point)
    ->  Queue = Queue0,
        Stretches = More
    ;   Queue0 = queue(Older, Newer, Min0, Max0),
        Min is min(Min0, Point),
        Max is max(Max0, Point),
        format3__narrowed(Older, [P-Point|Newer], Min, Max, P, Amount, Queue, Stretches, More)
    ),
    Next is P + 1,
    format3__too_wide(Points, Next, Queue, Amount, More).

format3__narrowed(Older, Newer, Min, Max, Last, Amount, Queue, Stretches, Tail) :-
    (   Older = [from(First, Least, Most)|Later], max(Max, Most) - min(Min, Least) > Amount
    ->  Stretches = [First-Last|More],
        format3__narrowed(Later, Newer, Min, Max, Last, Amount, Queue, More, Tail)
    ;   Older == [], Newer \== []
    ->  format3__turned(Newer, 1.0e300, -1.0e300, [], Turned),
        format3__narrowed(Turned, [], 1.0e300, -1.0e300, Last, Amount, Queue, Stretches, Tail)
    ;   Queue = queue(Older, Newer, Min, Max),
        Stretches = Tail
    ).

format3__turned([], _, _, Older, Older).
format3__turned([P-Point|Newer], Min0, Max0, Older0, Older) :-
    Min is min(Min0, Point),
    Max is max(Max0, Point),
    format3__turned(Newer, Min, Max, [from(P, Min, Max)|Older0], Older).

% Lists, declarations and errors.

format3__drop(Count, List, Rest) :-
    (   Count >= 8, List = [_, _, _, _, _, _, _, _|Tail]
    ->  Fewer is Count - 8,
        format3__drop(Fewer, Tail, Rest)
    ;   Count >= 1, List = [_|Tail]
    ->  Fewer is Count - 1,
        format3__drop(Fewer, Tail, Rest)
    ;   Rest = List
    ).

format3__take(Count, List, Start) :-
    (   Count > 0, List = [Item|Rest]
    ->  Start = [Item|More],
        Fewer is Count - 1,
        format3__take(Fewer, Rest, More)
    ;   Start = []
    ).

format3__nth(Number, List, Item) :-
    Before is Number - 1,
    format3__drop(Before, List, [Item|_]).

format3__member(Item, [First|Rest]) :- format3__member(Rest, First, Item).

format3__member(_, Item, Item).
format3__member([Next|Rest], _, Item) :- format3__member(Rest, Next, Item).

% These two search by backtracking, since Trealla frees a long atom too soon if a last call hands it on.
format3__among(Item, List) :- format3__member(Other, List), Other == Item, !.

format3__lookup(Pairs, Key, Value) :- format3__member(Other-Found, Pairs), Other == Key, !, Value = Found.

format3__numbered([], _, []).
format3__numbered([Item|Items], Number, [Item-Number|Pairs]) :-
    Next is Number + 1,
    format3__numbered(Items, Next, Pairs).

format3__paired([], [], []).
format3__paired([Key|Keys], [Value|Values], [Key-Value|Pairs]) :- format3__paired(Keys, Values, Pairs).

% Pairs with equal keys stay in their order. ISO asks that of keysort/2, but Trealla's does not do it.
format3__by_key(Pairs, Sorted) :-
    format3__with_places(Pairs, 1, Placed),
    keysort(Placed, InOrder),
    format3__without_places(InOrder, Sorted).

format3__with_places([], _, []).
format3__with_places([Key-Value|Pairs], Place, [(Key-Place)-Value|Placed]) :-
    Next is Place + 1,
    format3__with_places(Pairs, Next, Placed).

format3__without_places([], []).
format3__without_places([(Key-_)-Value|Placed], [Key-Value|Pairs]) :- format3__without_places(Placed, Pairs).

% Groups has Key-Values for each key of Pairs, in the order of the keys.
format3__grouped(Pairs, Groups) :-
    format3__by_key(Pairs, Sorted),
    format3__groups(Sorted, Groups).

format3__groups([], []).
format3__groups([Key-Value|Pairs], [Key-[Value|Values]|Groups]) :-
    format3__group(Pairs, Key, Values, Rest),
    format3__groups(Rest, Groups).

format3__group(Pairs, Key, Values, Rest) :-
    (   Pairs = [Other-Value|More], Other == Key
    ->  Values = [Value|Others],
        format3__group(More, Key, Others, Rest)
    ;   Values = [],
        Rest = Pairs
    ).

% Keep of Goal only what it binds in Term. That frees its memory where there is no garbage collector.
% The result is unified afterwards, since Trealla crashes on long quoted atoms in a bound third argument.
format3__keep(Term, Goal) :- findall(Term, Goal, Found), Found = [Term].

% The same for a long result, which SWI-Prolog would take longer to copy than to collect around.
format3__tidily(Term, Goal) :- ( current_prolog_flag(dialect, swi) -> call(Goal) ; format3__keep(Term, Goal) ).

% Call a predicate that may not exist, or else call Otherwise. To declare it would erase its facts in
% GNU Prolog. The goal is taken out of a term so that SWI-Prolog's make/0 does not report it as undefined.
format3__try(Term, Otherwise) :-
    arg(1, goal(Term), Goal),
    catch(Goal, error(existence_error(procedure, Missing), Context),
          format3__absent(Goal, Missing, Context, Otherwise)).

format3__absent(Goal, Missing, Context, Otherwise) :-
    ( Goal = _:Head -> true ; Head = Goal ),
    functor(Head, Name, Arity),
    (   ( Missing = Name/Arity ; Missing = _:Name/Arity )
    ->  call(Otherwise)
    ;   throw(error(existence_error(procedure, Missing), Context))
    ).

% The user's own facts and rules, which must exist in the first case, and may in the second.
format3__users(Home, Head) :-
    functor(Head, Name, Arity),
    format3__qualified(Home, Head, Goal),
    format3__try(Goal, format3__throw(existence_error(procedure, Name/Arity))).

format3__users_if_any(Home, Head) :-
    format3__qualified(Home, Head, Goal),
    format3__try(Goal, fail).

format3__fact(Fact) :- format3__try(Fact, fail).

% True if Fact is declared. A second declaration is an error.
format3__declared(Fact) :-
    \+ \+ format3__fact(Fact),      % where findall/3 finds nothing, Trealla frees the long atoms of its template
    findall(Fact, format3__fact(Fact), [First|Others]),
    ( Others = [Second|_] -> format3__throw(permission_error(repeat, declaration, Second)) ; Fact = First ).

format3__required(Fact) :-
    (   format3__declared(Fact)
    ->  true
    ;   functor(Fact, Name, Arity),
        format3__throw(existence_error(declaration, Name/Arity))
    ).

format3__whole(Number, Least, Most) :-
    (   \+ integer(Number) -> format3__wrong(integer, Number)
    ;   Number >= Least, Number =< Most -> true
    ;   format3__throw(domain_error(between(Least, Most), Number))
    ).

format3__positive(Count) :- format3__whole(Count, 1, 10000000).

format3__float(Number, Float) :-
    ( number(Number) -> Float is float(Number) ; format3__wrong(number, Number) ).

% The float comes first, since Trealla cannot compare an integer past 32 bits with one.
format3__in_bounds(Number, Float) :- Float is float(Number), abs(Float) =< 1.0e150.

format3__wrong(Type, Culprit) :-
    ( var(Culprit) -> format3__throw(instantiation_error) ; format3__throw(type_error(Type, Culprit)) ).

% On its way out, an error gains the place in the model that it is about, and then the user's goal.
format3__throw(Error) :- throw(format3__error(Error, _)).

format3__within(Place, Goal) :-
    catch(Goal, format3__error(Error, _), throw(format3__error(Error, Place))).

format3__public(Indicator, Goal) :-
    catch(Goal, format3__error(Error, Place), throw(error(Error, context(Indicator, Place)))).

% A file that includes this one would otherwise keep the flag, and lose its assertions.
:- if(current_prolog_flag(dialect, swi)).
:- nb_getval(format3__optimise, Before), nb_delete(format3__optimise), set_prolog_flag(optimise, Before).
:- endif.
% The checksum by which ilpboost tells that nobody has edited the lines above: 05a0ef0d156fa294
% ---- ilpboost runtime: end ----
