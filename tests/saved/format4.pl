% ---- ilpboost runtime: begin ----
% A classifier of time series, written by ilpboost. Ask format4_classify(Example, Class).
:- if(current_prolog_flag(dialect, swi)).
:- encoding(utf8).
:- endif.
% These let a fact be added anywhere in the file, or asserted.
:- dynamic([format4_format/1, format4_warning/1, format4_labels/1, format4_classes/1, format4_variables/1,
    format4_states/2, format4_optional/1, format4_step/1, format4_window/1, format4_hold/2,
    format4_normal/1, format4_confirm/1, format4_let/2, format4_define/2, format4_cuts/2,
    format4_region/3, format4_probabilities/1, format4_stop/2, format4_bias/1, format4_read/2,
    format4_columns/1, format4_range/4, format4_unit/2, format4_seen/1, format4_columns/2,
    format4_rule/3, format4_rule/4, format4_tree/2, format4_clause/3, format4_clear/3,
    format4_otherwise/1]).
:- if(current_prolog_flag(dialect, swi)).    % its make/0 warns at a discontiguous predicate with no clauses
:- multifile([format4_format/1, format4_warning/1, format4_labels/1, format4_classes/1, format4_variables/1,
    format4_states/2, format4_optional/1, format4_step/1, format4_window/1, format4_hold/2,
    format4_normal/1, format4_confirm/1, format4_let/2, format4_define/2, format4_cuts/2,
    format4_region/3, format4_probabilities/1, format4_stop/2, format4_bias/1, format4_read/2,
    format4_columns/1, format4_range/4, format4_unit/2, format4_seen/1, format4_columns/2,
    format4_rule/3, format4_rule/4, format4_tree/2, format4_clause/3, format4_clear/3,
    format4_otherwise/1]).
:- else.
:- discontiguous([format4_format/1, format4_warning/1, format4_labels/1, format4_classes/1, format4_variables/1,
    format4_states/2, format4_optional/1, format4_step/1, format4_window/1, format4_hold/2,
    format4_normal/1, format4_confirm/1, format4_let/2, format4_define/2, format4_cuts/2,
    format4_region/3, format4_probabilities/1, format4_stop/2, format4_bias/1, format4_read/2,
    format4_columns/1, format4_range/4, format4_unit/2, format4_seen/1, format4_columns/2,
    format4_rule/3, format4_rule/4, format4_tree/2, format4_clause/3, format4_clear/3,
    format4_otherwise/1]).
:- endif.
% The checksum by which ilpboost tells that nobody has edited the lines above: 2e74a503d1c361b0
% ---- ilpboost runtime: end ----

% A fan and its drive.
format4_format(4).
format4_classes([abnormal, worn, normal]).
format4_variables([fan, power, wind, yaw, time_of_day]).
format4_states(fan, [off, on]).
format4_step(60).
format4_window(60).
format4_hold(fan, 2).
format4_hold(power, 2).
format4_hold(wind, 2).
format4_hold(yaw, 2).
format4_hold(time_of_day, 2).
format4_confirm(2).
format4_let(power_expected, curve(wind, [[3.0, 0.0], [9.0, 2100.0]]) * inside(fan, equals(on))).
format4_define(has_been(E, V, S, D), always(E, V, equals(S), now-D, now)).
format4_clause(E, abnormal(power), not(always(E, power - power_expected, between(-500.0, 500.0), now, now))).  % power is off its curve
format4_clause(E, abnormal('fan starts'), (enters(E, fan, equals(on), now-58, now, 7), always(E, time_of_day, above(8.0), now, now))).
format4_clause(E, abnormal(yaw), (always(E, abs(wrap(yaw - lag(yaw, 5))), above(90.0), now, now), has_been(E, fan, on, 10))).
format4_clause(E, worn, always(E, highest(power, 10) - lowest(power, 10) + total(wind, 3), above(3000.0), now, now)).
format4_clear(E, abnormal(power), always(E, power - power_expected, between(-300.0, 300.0), now, now)).
format4_otherwise(normal).
format4_read(genuine, ['999']).
format4_read(angles, [yaw]).
format4_read(stamps, [clock]).
format4_range(power, 0.0, 2200.0, flat_at([0.0, [2090.0, 2110.0]])).

% ---- ilpboost runtime: begin ----
% Predicates with two underscores are internal. No library is used, since systems differ in theirs.

% SWI-Prolog compiles arithmetic from here on. The flag is put back at the end of the runtime.
:- if(current_prolog_flag(dialect, swi)).
:- current_prolog_flag(optimise, Before), nb_setval(format4__optimise, Before), set_prolog_flag(optimise, true).
:- endif.

% Each family of predicates adds its own clauses to these.
:- discontiguous([format4__predicate/5, format4__decide/4, format4__slide/5]).

% Home is where the user's series/3 and reading/4 are found. Without modules there is one place.
format4__caller(here).

format4__qualified(here, Goal, Goal).

% The questions about an example. A given example leaves no choice point, and an unbound one is enumerated.

%!  format4_classify(?Example, ?Class) is nondet.
%   True if Class has the highest score, and is listed first among those that do. It fails for an example
%   that decides no rule, or whose missing points could overturn the winner.
format4_classify(Example, Class) :-
    format4__caller(Home),
    format4__public(format4_classify/2, format4__ask_class(Home, Example, format4__class, Class)).

%!  format4_final(?Example, ?Class) is nondet.
%   True if Class wins whatever the undecided rules turn out to be.
format4_final(Example, Class) :-
    format4__caller(Home),
    format4__public(format4_final/2, format4__ask_class(Home, Example, format4__final, Class)).

%!  format4_early(?Example, ?Class) is nondet.
%   True if Class is decided: it reached the lead of a stop, or else it is final.
format4_early(Example, Class) :-
    format4__caller(Home),
    format4__public(format4_early/2, format4__ask_class(Home, Example, format4__early, Class)).

%!  format4_scores(?Example, -Pairs) is nondet.
%   True if Pairs has Class-Score for each class, in their order.
format4_scores(Example, Pairs) :-
    format4__caller(Home),
    format4__public(format4_scores/2, format4__ask(Home, Example, format4__score_pairs, Pairs)).

%!  format4_proba(?Example, -Pairs) is nondet.
%   True if Pairs has Class-Probability for each class, in their order.
format4_proba(Example, Pairs) :-
    format4__caller(Home),
    format4__public(format4_proba/2, format4__ask(Home, Example, format4__probability_pairs, Pairs)).

%!  format4_explain(?Example, -Reasons) is nondet.
%   True if Reasons has reason(Margin, Truth, Condition) for each rule that favours the winner over the
%   runner-up, strongest first. For a tree, Condition is the path that the example takes.
format4_explain(Example, Reasons) :-
    format4__caller(Home),
    format4__public(format4_explain/2, format4__ask(Home, Example, format4__reasons, Found)),
    format4__about(Found, Example, Reasons).

%!  format4_why(?Example, -Why) is nondet.
%   True if Why has clause(Number, Head, Truth, Facts) for each true clause, or if there is none, for each clause
%   of another class. For weights it has rule(Margin, Facts) for each rule that favours the winner over the
%   runner-up, strongest first. With no class it is [no_class(Variables)]. Example may also be a live state.
format4_why(State, Why) :-
    nonvar(State),
    State = format4__state(_, _, _, _, _),
    !,
    format4__public(format4_why/2, format4__keep(Found, format4__why_state(State, Found))),
    Why = Found.
format4_why(Example, Why) :-
    format4__caller(Home),
    format4__public(format4_why/2, format4__ask(Home, Example, format4__why(any), Found)),
    format4__about_name(Found, Example, Why).

%!  format4_why_not(?Example, +Class, -Why) is nondet.
%   The same, for why the class is not Class. It fails if that is the class.
format4_why_not(Example, Class, Why) :-
    format4__caller(Home),
    format4__public(format4_why_not/3, format4__ask_against(Home, Example, Class, Found)),
    format4__about_name(Found, Example, Why).

format4__ask_against(Home, Example, Class, Found) :-
    format4__program(Program),
    Program = program(Classes, _, _, _, _),
    ( var(Class) -> format4__throw(instantiation_error) ; format4__class_number(Classes, Class, Rival) ),
    format4__answer(Program, Home, Example, format4__why(Rival), Found).

format4__ask_class(Home, Example, Question, Class) :-
    format4__program(Program),
    Program = program(Classes, _, _, _, _),
    format4__one_of(Class, Classes),
    format4__answer(Program, Home, Example, Question, Class).

format4__ask(Home, Example, Question, Answer) :-
    format4__program(Program),
    format4__answer(Program, Home, Example, Question, Answer).

% The model is checked and prepared once, however many examples are enumerated.
format4__answer(Program, Home, Example, Question, Answer) :-
    Program = program(_, _, _, _, Used),
    format4__example(Home, Example, Used, Series),
    format4__keep(Found, call(Question, Program, Series, Found)),
    Answer = Found.

% The checks that Python makes of a model's declarations, since the file may have been edited by hand.

format4__check_declarations :-
    (   format4__fact(format4__stray(Indicator))
    ->  format4__throw(domain_error(declaration, Indicator))
    ;   format4__required(format4_classes(Classes)),
        format4__required(format4_variables(Variables)),
        \+ ( format4__requirement(Fact, Classes, Variables, Check),
             format4__fact(Fact),
             functor(Fact, Name, Arity),
             \+ format4__within(Name/Arity, format4__check(Fact, Check))
           )
    ).

format4__check(Fact, Check) :-
    ( call(Check) -> true ; format4__throw(domain_error(declaration, Fact)) ).

% One clause for each declaration: what must hold of it. format4__declared/1 refuses a second one.
format4__requirement(format4_format(N), _, _, ( format4__declared(format4_format(_)), format4__whole(N, 1, 4) )).
format4__requirement(format4_classes(Classes), _, _, ( format4__distinct(atom, Classes) ; format4__distinct(number, Classes) )).
format4__requirement(format4_variables(Names), _, _, format4__distinct(atom, Names)).
format4__requirement(format4_states(V, Words), _, Vs,
                ( format4__among(V, Vs), format4__distinct(atom, Words), \+ format4__among(missing, Words) )).
format4__requirement(format4_optional(V), _, Vs, format4__among(V, Vs)).
format4__requirement(format4_step(Step), _, _, ( format4__declared(format4_step(_)), number(Step), Step > 0 )).
format4__requirement(format4_window(N), _, _, format4__positive(N)).
format4__requirement(format4_hold(V, N), _, Vs, ( format4__among(V, Vs), ( N == always ; format4__whole(N, 0, 10000000) ) )).
format4__requirement(format4_normal(Class), Classes, _, ( format4__declared(format4_normal(_)), format4__among(Class, Classes) )).
format4__requirement(format4_confirm(N), _, _, ( format4__declared(format4_confirm(_)), format4__positive(N) )).
format4__requirement(format4_range(V, Low, High, Kind), _, Vs,
                ( format4__among(V, Vs), number(Low), number(High), Low =< High, format4__flatness(Kind) )).
format4__requirement(format4_let(Name, _), _, Vs, ( atom(Name), \+ format4__among(Name, Vs) )).
format4__requirement(format4_define(Use, _), _, _,
                ( compound(Use), Use =.. [_|Arguments], term_variables(Use, Variables), Arguments == Variables )).
format4__requirement(format4_probabilities(Kind), _, _,
                ( format4__declared(format4_probabilities(_)), format4__among(Kind, [softmax, shares]) )).
format4__requirement(format4_stop(N, Lead), _, _,
                ( format4__positive(N), format4__declared(format4_stop(N, _)), format4__millionths(Lead, _), Lead >= 0 )).

% The end of a range: where the variable may be flat.
format4__flatness(Kind) :-
    ground(Kind),
    (   Kind = flat_at([First|Others])
    ->  \+ ( format4__member(Rest, [First|Others]), \+ ( format4__rest(Rest, Low, High), Low =< High ) )
    ;   format4__among(Kind, [varies, may_be_flat])
    ).

% A rest is a value, or a list of the two ends of a stretch.
format4__rest(Rest, Low, High) :-
    ( number(Rest) -> From = Rest, To = Rest ; Rest = [From, To] ),
    format4__float(From, Low),
    format4__float(To, High).

% True if Items is a list, not empty, of different things of one Type. 1 and 1.0 are the same.
format4__distinct(Type, Items) :-
    ground(Items),
    findall(Key, ( format4__member(Item, Items), call(Type, Item), format4__identity(Item, Key) ), Keys),
    sort(Keys, [_|Others]),
    length(Others, Count),
    format4__drop(Count, Items, [_]).

format4__identity(Item, Key) :-
    ( float(Item), abs(Item) < 1.0e18, Item =:= float(truncate(Item)) -> Key is truncate(Item) ; Key = Item ).

% A misspelt fact defines a predicate of its own, in the model's file and with the model's prefix.
% It is looked for once, after loading, where the system can tell which file a predicate came from.
:- dynamic(format4__stray/1).
:- initialization(format4__note_strays).

format4__note_strays :-
    retractall(format4__stray(_)),
    \+ ( format4__file_of(format4__note_strays, File),
         current_predicate(Name/Arity),
         format4__public_name(format4_, Name),
         functor(Head, Name, Arity),
         format4__file_of(Head, File),
         \+ predicate_property(Head, (dynamic)),
         \+ format4__goal(Name/Arity),
         \+ assertz(format4__stray(Name/Arity))
       ).

format4__file_of(Head, File) :-
    predicate_property(Head, Property),
    ( Property = file(File) ; Property = prolog_file(File) ).

format4__goal(Indicator) :-
    format4__among(Indicator,
                 [ format4_classify/2, format4_scores/2, format4_proba/2, format4_explain/2, format4_why/2, format4_why_not/3,
                   format4_early/2, format4_final/2, format4_start/1, format4_step/5, format4_alarms/2,
                   format4_window_at/3, format4_events/2, format4_truth/2, format4_holds/1, format4_load/1 ]).

% The model's rules, checked and made ready. Weights become whole millionths, so that sums are exact.

%!  format4__program(-Program) is det.
%   True if Program is program(Classes, Bias, Rules, Plan, Used), where the rules read the variables Used.
%   Each of Rules is Example-Node, and a node is a rule/4, a split/5 or a weights/1, or one of a list of clauses.
format4__program(program(Classes, Bias, Rules, Plan, Used)) :-
    format4__check_declarations,
    format4__check_names,
    format4__required(format4_classes(Declared)),
    format4__required(format4_variables(Variables)),
    (   format4__has_clauses
    ->  format4__ranking(Declared, Classes, Otherwise),
        Bias = otherwise(Otherwise),
        Form = Classes
    ;   Classes = Declared,
        length(Classes, Count),
        format4__probabilities(Kind),
        Form = Count-Kind,
        (   format4__declared(format4_bias(Weights))
        ->  format4__within(format4_bias/1, format4__weights(Weights, Form, Bias))
        ;   findall(0, format4__member(_, Classes), Bias)
        )
    ),
    findall(Rule-Tasks, format4__prepared(Form, Variables, Rule, Tasks), Prepared),
    format4__joined(Prepared, Rules, AllTasks),
    format4__plan(AllTasks, Plan, Used).

format4__probabilities(Kind) :-
    ( format4__declared(format4_probabilities(Declared)) -> Kind = Declared ; Kind = softmax ).

format4__joined([], [], []).
format4__joined([Rule-(Tasks-Tail)|Prepared], [Rule|Rules], Tasks) :-
    format4__joined(Prepared, Rules, Tail).

% Rules are fetched with the example unbound, since a long list would be copied into each.
format4__prepared(Form, Variables, Rule, Tasks) :-
    format4__member(Head, [ format4_rule(_, _, _), format4_rule(_, _, _, _), format4_tree(_, _),
                          format4_clause(_, _, _), format4_clear(_, _, _) ]),
    functor(Head, Name, Arity),
    findall((Head :- Body), clause(Head, Body), Clauses),
    format4__numbered(Clauses, 1, Numbered),
    format4__member(Clause-Number, Numbered),
    format4__within(fact(Number, Name/Arity), format4__checked(Clause, Form, Variables, Rule, Tasks)).

format4__checked((Fact :- Body), Form, Variables, E-Node, Tasks-Tail) :-
    arg(1, Fact, E),
    ( Body == true, var(E) -> true ; format4__throw(domain_error(fact_about_any_example, Fact)) ),
    format4__node(Fact, Form, Node, Tasks, Tail),
    format4__check_variables(Tasks, Variables).

format4__check_variables(Tasks, Variables) :-
    (   var(Tasks)
    ->  true
    ;   Tasks = [test(_, Read, _, _)|_], format4__member(Variable, Read), \+ format4__among(Variable, Variables)
    ->  format4__throw(existence_error(variable, Variable))
    ;   Tasks = [_|Rest],
        format4__check_variables(Rest, Variables)
    ).

format4__node(Fact, Form, Node, Tasks, Tail) :-
    (   Form = [_|_]
    ->  format4__clause_node(Fact, Form, Node, Tasks, Tail)
    ;   Fact = format4_tree(E, Split)
    ->  ( nonvar(Split), Split = split(_, _, _, _) -> true ; format4__wrong(split, Split) ),
        format4__branch(Split, E, Form, Node, Tasks, Tail)
    ;   (   Fact = format4_rule(E, Condition, Weights, Otherwise)
        ->  format4__weights(Weights, Form, Then),
            format4__weights(Otherwise, Form, Else)
        ;   Fact = format4_rule(E, Condition, Weights),
            format4__weights(Weights, Form, Then),
            format4__scaled(Then, -1, Else),
            format4__check_signs(Else, Form, Weights)
        ),
        format4__formula(Condition, E, fixed, Formula, Tasks, Tail),
        Node = rule(Condition, Formula, Then, Else)
    ).

format4__branch(Branch, E, Form, Node, Tasks, Tail) :-
    (   nonvar(Branch), Branch = split(Condition, Share, Then, Else)
    ->  Node = split(Condition, Formula, Millionths, ThenNode, ElseNode),
        format4__formula(Condition, E, fixed, Formula, Tasks, ThenTasks),
        format4__millionths(Share, Millionths),
        ( Share >= 0, Share =< 1 -> true ; format4__throw(domain_error(share, Share)) ),
        format4__branch(Then, E, Form, ThenNode, ThenTasks, ElseTasks),
        format4__branch(Else, E, Form, ElseNode, ElseTasks, Tail)
    ;   Node = weights(Weights),
        Tasks = Tail,
        format4__weights(Branch, Form, Weights)
    ).

% Form is Count-Kind: the number of weights, and the kind of probabilities.
format4__weights(Weights, Count-Kind, Millionths) :-
    (   length(Millionths, Count), format4__each_millionths(Millionths, Weights)
    ->  format4__check_signs(Millionths, Count-Kind, Weights)
    ;   format4__throw(domain_error(weights_for_classes(Count), Weights))
    ).

format4__check_signs(Millionths, _-Kind, Weights) :-
    (   Kind == shares, format4__member(Weight, Millionths), Weight < 0
    ->  format4__throw(domain_error(shares_that_are_never_negative, Weights))
    ;   true
    ).

format4__each_millionths([], Weights) :- Weights == [].
format4__each_millionths([Whole|Wholes], [Weight|Weights]) :-
    format4__millionths(Weight, Whole),
    format4__each_millionths(Wholes, Weights).

format4__millionths(Weight, Whole) :-
    format4__float(Weight, Float),
    (   abs(Float) =< 1.0e9, Whole is round(Float * 1000000.0), Whole / 1000000.0 =:= Float
    ->  true
    ;   format4__throw(domain_error(six_decimals_up_to_1e9, Weight))
    ).

% A list of clauses: the first class with a true clause wins. Classes are numbered from 1, by their first clause.
% Such a program has otherwise(Number) in the place of a bias, and its nodes are
% clause(Number, Head, Condition, Formula) and clear/4, which has the same parts.

format4__has_clauses :-
    ( format4__fact(format4_otherwise(_)) ; format4__fact(format4_clause(_, _, _)) ; format4__fact(format4_clear(_, _, _)) ),
    !.

%!  format4__ranking(+Declared, -Classes, -Otherwise) is det.
%   True if Classes are those of the clauses and of otherwise, in their order, and Otherwise is the number of that.
format4__ranking(Declared, Classes, Otherwise) :-
    format4__required(format4_otherwise(Last)),
    (   format4__member(Fact, [format4_rule(_, _, _), format4_rule(_, _, _, _), format4_tree(_, _), format4_bias(_)]),
        format4__fact(Fact)
    ->  format4__throw(permission_error(mix, clauses_and_weights, Fact))
    ;   findall(Number,
                ( ( format4__fact(format4_clause(_, Head, _)), format4__head_class(Head, Class) ; Class = Last ),
                  format4__class_number(Declared, Class, Number)
                ),
                Named),
        format4__firsts(Named, [], Order),      % by number, since Trealla loses a long atom in an accumulator
        findall(Class, ( format4__member(Number, Order), format4__nth(Number, Declared, Class) ), Classes),
        format4__class_number(Classes, Last, Otherwise)
    ).

format4__firsts([], _, []).
format4__firsts([Number|Numbers], Seen, Firsts) :-
    ( format4__among(Number, Seen) -> Firsts = Later ; Firsts = [Number|Later] ),
    format4__firsts(Numbers, [Number|Seen], Later).

format4__class_number(Classes, Class, Number) :-
    format4__numbered(Classes, 1, Numbered),
    ( format4__lookup(Numbered, Class, Found) -> Number = Found ; format4__throw(domain_error(oneof(Classes), Class)) ).

% The class of a head such as abnormal(flow) is its name, and any other head is a class itself.
format4__head_class(Head, Class) :-
    (   compound(Head)
    ->  ( Head =.. [Class, Name], atom(Name) -> true ; format4__throw(domain_error(class_or_named_alarm, Head)) )
    ;   Class = Head
    ).

format4__clause_node(Fact, Classes, Node, Tasks, Tail) :-
    Fact =.. [Kind, E, Head, Condition],
    format4__head_class(Head, Class),
    format4__class_number(Classes, Class, Number),
    (   Kind == format4_clause
    ->  Node = clause(Number, Head, Condition, Formula)
    ;   format4__fact(format4_otherwise(Class))
    ->  format4__throw(permission_error(clear, otherwise, Class))
    ;   \+ format4__fact(format4_clause(_, Head, _))
    ->  format4__throw(existence_error(alarm, Head))
    ;   Node = clear(Number, Head, Condition, Formula)
    ),
    format4__formula(Condition, E, fixed, Formula, Tasks, Tail).

% True if the class of that Number has a true clause.
format4__raised(Rules, Number) :-
    \+ \+ ( format4__member(_-clause(Number, _, _, Formula), Rules), format4__value(Formula, Truth), Truth == true ).

% The scores only order the classes: 100 for each rank of a class with a true clause, and 50 for otherwise.
format4__clause_scores(Classes, Otherwise, Rules, Scores, Decided) :-
    findall(Number, format4__member(_-clause(Number, _, _, _), Rules), Numbers),
    sort(Numbers, Ranked),
    length(Ranked, Count),
    format4__numbered(Classes, 1, Numbered),
    findall(Score,
            ( format4__member(_-Number, Numbered),
              ( format4__raised(Rules, Number) -> Rank is Count + 1 - Number ; Rank = 0 ),
              ( Number =:= Otherwise -> Score is Rank * 100000000 + 50000000 ; Score is Rank * 100000000 )
            ),
            Scores),
    findall(x, ( format4__member(_-clause(_, _, _, Formula), Rules), format4__value(Formula, Truth), Truth \== unknown ), Known),
    length(Known, Decided).

% True if no open clause could take the win.
format4__unopposed(Otherwise, Rules, Doubt, Winner) :-
    ( format4__raised(Rules, Winner) -> Lowest = Winner ; Winner =:= Otherwise, Lowest = 1000000000 ),
    \+ ( format4__member(_-clause(Rival, _, _, Formula), Rules),
         Rival < Lowest,
         Rival =\= Winner,
         format4__open_leaf(Formula, Doubt, _)
       ).

% No unknown clause silences a true one, unless that would give the all-clear.
format4__rings(Program, Winner) :-
    Program = program(_, otherwise(_), Rules, _, _),
    format4__raised(Rules, Winner),
    format4__label(Program, Winner, Class),
    \+ ( format4__fact(format4_normal(Normal)), Normal == Class ).

% From the truths of the rules to scores. Classes are numbered from 1.

%!  format4__scores(+Program, +Series, -Scores, -Decided) is det.
%   True if Scores are the example's, in millionths, and it decides that many rules.
%   It binds the truths in Program, so each call stands within a findall/3 or a negation.
format4__scores(program(Classes, Bias, Rules, Plan, _), Series, Scores, Decided) :-
    format4__measure(Plan, Series),
    (   Bias = otherwise(Otherwise)
    ->  format4__clause_scores(Classes, Otherwise, Rules, Scores, Decided)
    ;   format4__total(Rules, Bias, Scores, 0, Decided)
    ).

format4__total([], Scores, Scores, Decided, Decided).
format4__total([_-Node|Rules], Scores0, Scores, Decided0, Decided) :-
    format4__outcome(Node, Weights, Informed),
    format4__plus(Weights, Scores0, Scores1),
    Decided1 is Decided0 + Informed,
    format4__total(Rules, Scores1, Scores, Decided1, Decided).

% Informed is 1 if a condition on the way is decided, and else 0.
format4__outcome(weights(Weights), Weights, 0).
format4__outcome(rule(_, Formula, Then, Else), Weights, Informed) :-
    format4__value(Formula, Truth),
    (   Truth == true -> Weights = Then, Informed = 1
    ;   Truth == false -> Weights = Else, Informed = 1
    ;   format4__scaled(Then, 0, Weights), Informed = 0
    ).
format4__outcome(split(_, Formula, Share, Then, Else), Weights, Informed) :-
    format4__value(Formula, Truth),
    (   Truth == true -> format4__outcome(Then, Weights, _), Informed = 1
    ;   Truth == false -> format4__outcome(Else, Weights, _), Informed = 1
    ;   format4__outcome(Then, ThenWeights, ThenInformed),
        format4__outcome(Else, ElseWeights, ElseInformed),
        format4__blended(ThenWeights, ElseWeights, Share, Weights),
        Informed is max(ThenInformed, ElseInformed)
    ).

% Rounded down to a millionth, in steps that cannot overflow.
format4__blended([], [], _, []).
format4__blended([Then|Thens], [Else|Elses], Share, [Weight|Weights]) :-
    Rest is (Then - Else) mod 1000000,
    Weight is Else + Share * ((Then - Else - Rest) // 1000000) + Share * Rest // 1000000,
    format4__blended(Thens, Elses, Share, Weights).

%!  format4__ranked(+Scores, -Winner, -RunnerUp, -Lead) is det.
%   The class that is listed first wins a tie. A single class is its own runner-up.
format4__ranked(Scores, Winner, RunnerUp, Lead) :-
    format4__scaled(Scores, -1.0, Negated),      % exact, and Trealla sorts integers past 32 bits wrongly
    format4__numbered(Negated, 1, Numbered),
    sort(Numbered, [Best-Winner|Others]),
    ( Others = [Second-RunnerUp|_] -> Lead is Second - Best ; RunnerUp = Winner, Lead = 0 ).

format4__label(program(Classes, _, _, _, _), Number, Class) :- format4__nth(Number, Classes, Class).

format4__score_pairs(Program, Series, Pairs) :-
    format4__scores(Program, Series, Millionths, _),
    findall(Score, ( format4__member(Whole, Millionths), Score is Whole / 1000000.0 ), Scores),
    Program = program(Classes, _, _, _, _),
    format4__paired(Classes, Scores, Pairs).

format4__probability_pairs(Program, Series, Pairs) :-
    format4__score_pairs(Program, Series, ScorePairs),
    Program = program(Classes, _, _, _, _),
    format4__paired(Classes, Scores, ScorePairs),
    format4__ranked(Scores, Winner, _, _),
    format4__nth(Winner, Scores, Best),
    format4__probabilities(Kind),
    findall(Part, ( format4__member(Score, Scores), format4__part(Kind, Score, Best, Part) ), Parts),
    format4__sum(Parts, 0.0, Sum),
    format4__divided(Parts, Sum, Probabilities),
    format4__paired(Classes, Probabilities, Pairs).

format4__part(softmax, Score, Best, Part) :- Part is exp(Score - Best).
format4__part(shares, Score, Best, Part) :- ( Best > 0 -> Part = Score ; Part = 1.0 ).

% Vectors.

format4__sum([], Sum, Sum).
format4__sum([A|As], Sum0, Sum) :- Sum1 is Sum0 + A, format4__sum(As, Sum1, Sum).

format4__plus([], [], []).
format4__plus([A|As], [B|Bs], [C|Cs]) :- C is A + B, format4__plus(As, Bs, Cs).

format4__least([], [], []).
format4__least([A|As], [B|Bs], [C|Cs]) :- C is min(A, B), format4__least(As, Bs, Cs).

format4__scaled([], _, []).
format4__scaled([A|As], Factor, [B|Bs]) :- B is Factor * A, format4__scaled(As, Factor, Bs).

% Whether the evidence is enough for a class. A rule is open if it is unknown for a reason that counts, and
% the winner must keep its lead with every open rule at its worst. A doubt says which reasons count:
%   `any`: all of them, which proves that the class is final;
%   gaps(Dead, Optional, Extent): a variable that has no points and is not optional, or, if Extent is
%   `window`, any gap in a literal that reads no optional variable. A list of clauses is as strict as a window.

%!  format4__judged(+Program, +Series, +Extent, -Scores, -Decided, -Verdict) is det.
%   True if Verdict is class(Winner, RunnerUp, Lead), or none(Doubt). Extent is `window` or `series`.
format4__judged(Program, Series, Extent, Scores, Decided, Verdict) :-
    format4__scores(Program, Series, Scores, Decided),
    format4__ranked(Scores, Winner, RunnerUp, Lead),
    format4__gaps(Series, Extent, Doubt),
    Doubt = gaps(Dead, _, _),
    (   Decided =:= 0
    ->  Verdict = none(any)
    ;   ( Dead == [], Extent == series ; format4__stands(Program, Doubt, Winner) )
    ->  (   format4__unsound(Program, Series, Doubt, Winner, Suspects)
        ->  Verdict = none(suspect(Suspects))
        ;   Verdict = class(Winner, RunnerUp, Lead)
        )
    ;   Verdict = none(Doubt)
    ).

format4__gaps(Series, Extent, gaps(Dead, Optional, Extent)) :-
    findall(Variable, format4__fact(format4_optional(Variable)), Optional),
    findall(Variable,
            ( format4__member(Variable-Points, Series),
              \+ format4__among(Variable, Optional),
              \+ ( format4__member(Point, Points), float(Point) )
            ),
            Dead).

% The class that is no alarm: the normal one, or else that of otherwise.
format4__all_clear(Class) :- ( format4__fact(format4_normal(Normal)) -> Class = Normal ; format4__fact(format4_otherwise(Class)) ).

% True if Winner is the all-clear of a model of windows, and is not proven with the rules on Suspects unknown.
format4__unsound(Program, Series, Gaps, Winner, Suspects) :-
    format4__all_clear(Normal),
    format4__label(Program, Winner, Class),
    Class == Normal,
    format4__suspects(Program, Series, Suspects),
    Suspects = [_|_],
    format4__without(Program, Gaps, Suspects, Blind, Doubt),
    \+ format4__safe(Blind, Doubt, Winner).

% The variables that the rules of a model of windows use, and that are stuck or wild, in the model's order.
format4__suspects(program(_, _, _, _, Used), Series, Suspects) :-
    format4__required(format4_variables(Variables)),
    findall(Variable,
            ( format4__fact(format4_window(Window)),
              format4__member(Variable, Variables),
              format4__among(Variable, Used),
              format4__lookup(Series, Variable, Points),
              \+ \+ format4__suspect(Variable, Points, Window)
            ),
            Suspects).

% The program and the doubt as they are if Suspects had no points.
format4__without(Program, Gaps, [], Program, Gaps) :- !.
format4__without(program(Classes, Bias, Rules, _, Used), gaps(Dead, Optional, Extent), Suspects,
               program(Classes, Bias, Blinds, _, Used), gaps(Doubted, Optional, Extent)) :-
    findall(_-Blind, ( format4__member(_-Node, Rules), format4__blinded(Node, Suspects, Blind) ), Blinds),
    findall(Lost, ( format4__member(Lost, Dead) ; format4__member(Lost, Suspects) ), Doubted).

% True if a variable is wild, or is stuck.
format4__suspect(Variable, Points, Window) :-
    format4__trusted(Variable, Floor, Ceiling, Flatness),
    format4__extremes(Points, Lowest, Highest),
    (   ( Highest > Ceiling ; Lowest < Floor )
    ->  true
    ;   Flatness \== may_be_flat,
        format4__equal_readings(Lowest, Highest),
        \+ format4__at_rest(Flatness, Lowest),
        format4__outlasts_a_hold(Variable, Points, Window)
    ).

% A reading is wild if it lies further outside the training range than that is wide. The calendar never is.
format4__trusted(Variable, Floor, Ceiling, Flatness) :-
    \+ format4__among(Variable, [time_of_day, day_of_week]),
    format4__fact(format4_range(Variable, Low, High, Flatness)),
    ( High > Low -> Margin is High - Low ; Margin is max(abs(Low), 1.0) ),
    Floor is float(Low - Margin),
    Ceiling is float(High + Margin).

format4__at_rest(flat_at(Rests), Level) :-
    format4__member(Rest, Rests),
    format4__rest(Rest, Low, High),
    Nearest is min(max(Level, Low), High),
    format4__equal_readings(Level, Nearest).

% Averages of one frozen value differ in their last bits.
format4__equal_readings(First, Second) :- abs(Second - First) =< 1.0e-10 * abs(Second).

% A few equal points say nothing: they must fill half the window, and outlast a reading and its hold.
format4__outlasts_a_hold(Variable, Points, Window) :-
    findall(Point, ( format4__member(Point, Points), float(Point) ), Present),
    length(Present, Count),
    ( format4__fact(format4_hold(Variable, Hold)) -> true ; Hold = 0 ),
    ( Hold == always -> Held = Window ; Held is min(Hold + 2, Window) ),
    Count >= max(3, Window // 2),
    Count >= Held.

% The lowest and the highest of the points that are present. It fails if none is.
format4__extremes([Point|Points], Lowest, Highest) :-
    ( float(Point) -> format4__extremes(Points, Point, Point, Lowest, Highest) ; format4__extremes(Points, Lowest, Highest) ).

format4__extremes([], Lowest, Highest, Lowest, Highest).
format4__extremes([Point|Points], Low, High, Lowest, Highest) :-
    (   atom(Point) -> format4__extremes(Points, Low, High, Lowest, Highest)
    ;   Point < Low -> format4__extremes(Points, Point, High, Lowest, Highest)
    ;   Point > High -> format4__extremes(Points, Low, Point, Lowest, Highest)
    ;   format4__extremes(Points, Low, High, Lowest, Highest)
    ).

% A node or a formula, in which each leaf that reads one of Suspects is unknown.
format4__blinded(weights(Weights), _, weights(Weights)).
format4__blinded(rule(_, X, Then, Else), Suspects, rule(_, Y, Then, Else)) :- format4__blinded(X, Suspects, Y).
format4__blinded(split(_, X, Share, Then0, Else0), Suspects, split(_, Y, Share, Then, Else)) :-
    format4__blinded(both(X, both(Then0, Else0)), Suspects, both(Y, both(Then, Else))).
format4__blinded(clause(Number, Head, _, X), Suspects, clause(Number, Head, _, Y)) :- format4__blinded(X, Suspects, Y).
format4__blinded(clear(Number, Head, _, X), Suspects, clear(Number, Head, _, Y)) :- format4__blinded(X, Suspects, Y).
format4__blinded(leaf(Truth0, Read), Suspects, leaf(Truth, Read)) :-
    ( format4__share(Read, Suspects) -> Truth = unknown ; Truth = Truth0 ).
format4__blinded(sought(_, _, _, X), Suspects, Y) :- format4__blinded(X, Suspects, Y).
format4__blinded(negated(X), Suspects, negated(Y)) :- format4__blinded(X, Suspects, Y).
format4__blinded(both(A, B), Suspects, both(X, Y)) :- format4__blinded(A, Suspects, X), format4__blinded(B, Suspects, Y).
format4__blinded(either(A, B), Suspects, either(X, Y)) :- format4__blinded(both(A, B), Suspects, both(X, Y)).

format4__verdict(Program, Series, Verdict) :-
    format4__extent(Extent),
    format4__judged(Program, Series, Extent, _, _, Verdict).

format4__extent(Extent) :- ( ( format4__fact(format4_window(_)) ; format4__has_clauses ) -> Extent = window ; Extent = series ).

format4__class(Program, Series, Class) :-
    format4__verdict(Program, Series, class(Winner, _, _)),
    format4__label(Program, Winner, Class).

format4__stands(Program, Doubt, Winner) :-
    ( format4__rings(Program, Winner) -> true ; format4__safe(Program, Doubt, Winner) ).

% A rival that is listed earlier would win a tie.
format4__safe(program(_, otherwise(Otherwise), Rules, _, _), Doubt, Winner) :-
    !,
    format4__unopposed(Otherwise, Rules, Doubt, Winner).
format4__safe(program(_, Bias, Rules, _, _), Doubt, Winner) :-
    format4__worst(weights(Bias), Doubt, Winner, Start),
    format4__worst_total(Rules, Doubt, Winner, Start, Leads),
    format4__numbered(Leads, 1, Rivals),
    \+ ( format4__member(Lead-Rival, Rivals), ( Lead < 0 ; Lead =:= 0, Rival < Winner ) ).

format4__worst_total([], _, _, Leads, Leads).
format4__worst_total([_-Node|Rules], Doubt, Winner, Leads0, Leads) :-
    format4__worst(Node, Doubt, Winner, Worst),
    format4__plus(Worst, Leads0, Leads1),
    format4__worst_total(Rules, Doubt, Winner, Leads1, Leads).

% The least that a node can come to add to the winner's lead over each class.
format4__worst(Node, Doubt, Winner, Leads) :-
    (   \+ format4__open(Node, Doubt, _)
    ->  format4__outcome(Node, Weights, _),
        format4__leads(Weights, Winner, Leads)
    ;   findall(Some, ( format4__way(Node, Way), format4__worst(Way, Doubt, Winner, Some) ), [First|Others]),
        format4__least_of(Others, First, Leads)
    ).

format4__leads(Weights, Winner, Leads) :-
    format4__nth(Winner, Weights, Own),
    findall(Lead, ( format4__member(Weight, Weights), Lead is Own - Weight ), Leads).

format4__least_of([], Leads, Leads).
format4__least_of([Some|Others], Leads0, Leads) :-
    format4__least(Some, Leads0, Leads1),
    format4__least_of(Others, Leads1, Leads).

% The ways that a node may still go. An unknown rule may also stay unknown.
format4__way(rule(_, _, Then, Else), weights(Weights)) :-
    ( Weights = Then ; Weights = Else ; format4__scaled(Then, 0, Weights) ).
format4__way(split(_, Formula, _, Then, Else), Way) :-
    format4__value(Formula, Truth),
    ( Truth \== false, Way = Then ; Truth \== true, Way = Else ).

%!  format4__open(+Node, +Doubt, -Variables) is nondet.
%   True if Node hangs on an open leaf, which reads Variables.
format4__open(rule(_, Formula, _, _), Doubt, Variables) :-
    format4__open_leaf(Formula, Doubt, Variables).
format4__open(clause(_, _, _, Formula), Doubt, Variables) :-
    format4__open_leaf(Formula, Doubt, Variables).
format4__open(split(Condition, Formula, Share, Then, Else), Doubt, Variables) :-
    (   format4__open_leaf(Formula, Doubt, Variables)
    ;   format4__way(split(Condition, Formula, Share, Then, Else), Way),
        format4__open(Way, Doubt, Variables)
    ).

format4__open_leaf(Formula, Doubt, Variables) :-
    format4__value(Formula, Truth),
    Truth == unknown,
    format4__leaf(Formula, leaf(unknown, Variables)),
    format4__counts(Doubt, Variables).

format4__counts(any, _).
format4__counts(gaps(Dead, Optional, Extent), Variables) :-
    (   format4__share(Variables, Dead) -> true
    ;   Extent == window, \+ format4__share(Variables, Optional)
    ).

format4__share(As, Bs) :- format4__member(A, As), format4__among(A, Bs), !.

%!  format4__blamed(+Program, +Series, +Doubt, -Variables) is det.
%   True if Variables are those whose gaps or suspect readings leave an example with no class, in the model's order.
%   If there is none, they are the quotients that divide by zero.
format4__blamed(_, _, suspect(Variables), Variables) :- !.
format4__blamed(Program, Series, Doubt, Blamed) :-
    format4__with_gaps(Program, Series, Doubt, Variables),
    (   Variables == []
    ->  findall(Quotient, format4__division_by_zero(Program, Series, Quotient), Quotients),
        sort(Quotients, Blamed)
    ;   Blamed = Variables
    ).

% True for each A / B, as the model writes it, that an unknown rule reads and whose B is 0 somewhere.
format4__division_by_zero(program(_, _, Rules, _, _), Series, A / B) :-
    format4__member(_-Node, Rules),
    format4__unknown_condition(Node, Condition),
    format4__within_term(condition(Condition), signal(A / B)),
    format4__signal(B, Divisor, _, []),
    format4__track(Divisor, Points, Series, _),
    \+ \+ ( ( Points = constant(Point) ; format4__member(Point, Points) ), float(Point), Point =:= 0 ).

format4__unknown_condition(Node, Condition) :-
    (   ( Node = rule(Condition, Formula, _, _) ; Node = clause(_, _, Condition, Formula) ; Node = split(Condition, Formula, _, _, _) ),
        format4__value(Formula, unknown)
    ;   Node = split(_, _, _, _, _), format4__way(Node, Way), format4__unknown_condition(Way, Condition)
    ).

% True for each Part of a condition(Term) or a signal(Term), with names written out.
format4__within_term(Term, Part) :-
    (   Term = Part
    ;   ( format4__named(Term, _, Child) -> true ; format4__children(Term, Children) -> format4__member(Child, Children) ),
        format4__within_term(Child, Part)
    ).

format4__with_gaps(program(_, _, Rules, _, Used), Series, Doubt, Variables) :-
    findall(Variable,
            ( Doubt = gaps(_, Optional, _),
              format4__member(_-Node, Rules),
              format4__open(Node, Doubt, Read),
              format4__member(Variable, Read),
              \+ format4__among(Variable, Optional)
            ),
            Suspects),
    format4__required(format4_variables(Declared)),
    ( format4__fact(format4_window(Window)) -> true ; Window = 1 ),
    findall(Variable,
            ( format4__member(Variable, Declared),
              ( Doubt == any -> format4__among(Variable, Used) ; format4__among(Variable, Suspects) ),
              format4__lookup(Series, Variable, Points),
              ( format4__among(missing, Points) -> true ; length(Points, Length), Length < Window )
            ),
            Variables).

% The rules that favour the winner over the runner-up.

% Clauses have no margins. They give the winner's true clauses, or else those of the others that are false.
format4__reasons(Program, Series, Reasons) :-
    Program = program(_, otherwise(_), Rules, _, _),
    !,
    format4__verdict(Program, Series, class(Winner, _, _)),
    findall(0-(E-reason(none, Truth, Condition)),
            ( format4__member(E-clause(Number, _, Condition, Formula), Rules),
              format4__value(Formula, Truth),
              ( format4__raised(Rules, Winner) -> Number-Truth == Winner-true ; Number \== Winner, Truth == false )
            ),
            Reasons).
format4__reasons(Program, Series, Reasons) :-
    format4__verdict(Program, Series, class(Winner, RunnerUp, _)),
    findall(Key-(E-reason(Margin, Truth, Condition)),
            ( format4__favours(Program, Winner, RunnerUp, E-Node, Key, Margin), format4__grounds(Node, Truth, Condition) ),
            Unsorted),
    format4__by_key(Unsorted, Reasons).

% True for each rule that adds Margin to the winner's lead over a rival. Key sorts the strongest first.
format4__favours(program(_, _, Rules, _, _), Winner, Rival, E-Node, Key, Margin) :-
    format4__member(E-Node, Rules),
    format4__outcome(Node, Weights, _),
    format4__nth(Winner, Weights, For),
    format4__nth(Rival, Weights, Against),
    For > Against,
    Key is float(Against - For),
    Margin is (For - Against) / 1000000.0.

format4__grounds(rule(Condition, Formula, _, _), Truth, Condition) :-
    format4__value(Formula, Truth).
format4__grounds(split(Test, Formula, _, Then, Else), Truth, Condition) :-
    format4__value(Formula, Value),
    (   Value == unknown
    ->  Truth = unknown,
        Condition = Test
    ;   Truth = true,
        ( Value == true -> Step = Test, Next = Then ; Step = not(Test), Next = Else ),
        ( format4__grounds(Next, true, Path) -> Condition = (Step, Path) ; Condition = Step )
    ).

% The example goes into the reasons last, so that it is never copied.
format4__about([], _, []).
format4__about([_-(Example-Reason)|Found], Example, [Reason|Reasons]) :-
    format4__about(Found, Example, Reasons).

% Why, and why not, as short terms. A fact is a condition that is true, unknown(Condition), because(Name, Facts)
% for a name that stands for more than one literal, or at(Position, Facts) for what a somewhere found.

% Rival is the number of the class that is asked about, or `any`.
format4__why(Rival, Program, Series, Found) :-
    format4__verdict(Program, Series, Verdict),
    (   Verdict = none(Doubt)
    ->  format4__blamed(Program, Series, Doubt, Variables),
        Found = [0-(_-no_class(Variables))]
    ;   Verdict = class(Winner, RunnerUp, _),
        Winner \== Rival,
        (   Program = program(_, otherwise(_), _, _, _)
        ->  findall(Key-Reason, format4__told_clause(Program, Winner, Rival, Key, Reason), Unsorted)
        ;   ( Rival == any -> Against = RunnerUp ; Against = Rival ),
            findall(Key-(E-rule(Margin, Facts)),
                    ( format4__favours(Program, Winner, Against, E-Node, Key, Margin),
                      format4__node_facts(Node, Facts, [])
                    ),
                    Unsorted)
        ),
        format4__by_key(Unsorted, Found)
    ).

% The clauses come by class, and first those of the class that is asked about.
format4__told_clause(Program, Winner, Rival, Key, E-clause(Place, Head, Truth, Facts)) :-
    Program = program(_, otherwise(Otherwise), Rules, _, _),
    (   Rival == any
    ->  ( format4__raised(Rules, Winner) -> Truth = true ; Unwanted = Winner )
    ;   (   Number = Rival, Key = 0
        ;   ( Rival =:= Otherwise -> true ; format4__raised(Rules, Rival) ), Number = Winner, Truth = true
        )
    ),
    format4__numbered(Rules, 1, Numbered),
    format4__member((E-clause(Number, Head, Condition, Formula))-Place, Numbered),
    Number \== Unwanted,
    format4__value(Formula, Truth),
    ( var(Key) -> Key = Number ; true ),
    ( Truth == false -> Many = one ; Many = all ),
    format4__facts(Condition, Formula, fixed, Many, Facts, []).

format4__node_facts(weights(_), Facts, Facts).
format4__node_facts(rule(Condition, Formula, _, _), Facts, Tail) :-
    format4__facts(Condition, Formula, fixed, all, Facts, Tail).
format4__node_facts(split(Condition, Formula, _, Then, Else), Facts, Tail) :-
    format4__facts(Condition, Formula, fixed, all, Facts, Below),
    format4__value(Formula, Truth),
    ( Truth == false -> Middle = Below ; format4__node_facts(Then, Below, Middle) ),
    ( Truth == true -> Tail = Middle ; format4__node_facts(Else, Middle, Tail) ).

%!  format4__facts(+Condition, +Formula, +Moment, +Many, -Facts, ?Tail) is det.
%   True if the truth of Condition rests on Facts. Moment is `fixed`, or the value of T. Where either of two parts
%   would settle it, Many says whether to give `all`, or `one`.
format4__facts(Condition, Formula, Moment, Many, Facts, Tail) :-
    format4__truth_at(Moment, Formula, Truth),
    (   ( Condition = (A, B), Formula = both(X, Y), Settling = false
        ; Condition = (A ; B), Formula = either(X, Y), Settling = true
        )
    ->  (   format4__truth_at(Moment, X, Truth)
        ->  format4__facts(A, X, Moment, Many, Facts, Middle),
            (   Many-Truth \== one-Settling, format4__truth_at(Moment, Y, Truth)
            ->  format4__facts(B, Y, Moment, Many, Middle, Tail)
            ;   Middle = Tail
            )
        ;   format4__facts(B, Y, Moment, Many, Facts, Tail)
        )
    ;   Condition = not(A)
    ->  Formula = negated(X),
        format4__facts(A, X, Moment, Many, Facts, Tail)
    ;   ( Condition = somewhere(T, _, _, A), Truth == true, Formula = sought(X, First, Last, _)
        ; Condition = everywhere(T, _, _, B), Truth == false, Formula = negated(sought(X, First, Last, _)), A = not(B)
        )
    ->  format4__times(X, True, _),
        format4__intersection(True, [First-Last], [Earliest-_|_]),
        format4__written_position(Earliest, Position),
        format4__facts(A, X, Earliest, Many, Relative, []),
        format4__facts_at(Relative, T, Earliest, Inner),
        Facts = [at(Position, Inner)|Tail]
    ;   format4__signed(Truth, Condition, Fact),
        (   Formula \= leaf(_, _), Formula \= negated(leaf(_, _)), format4__definition(Condition, Body)
        ->  format4__facts(Body, Formula, Moment, Many, Inner, []),
            Facts = [because(Fact, Inner)|Tail]
        ;   Facts = [Fact|Tail]
        )
    ).

format4__truth_at(Moment, Formula, Truth) :-
    (   Moment == fixed
    ->  format4__value(Formula, Found)
    ;   format4__times(Formula, True, False),
        format4__somewhere(True, False, Moment, Moment, Found)
    ),
    Truth = Found.

format4__signed(true, Condition, Condition).
format4__signed(false, Condition, not(Condition)).
format4__signed(unknown, Condition, unknown(Condition)).

format4__written_position(Position, Written) :-
    (   format4__fact(format4_window(Window)), Ago is Window - 1 - Position, Ago >= 0
    ->  ( Ago =:= 0 -> Written = now ; Written = now - Ago )
    ;   Written = Position
    ).

% Facts about the moment T become facts about positions. One that would begin before position 0 cannot be asked
% in that way, so it stays within a somewhere of that one moment.
format4__facts_at([], _, _, []).
format4__facts_at([Relative|Relatives], T, Moment, [Fact|Facts]) :-
    (   format4__with(T, Moment, Relative, Filled)
    ->  Fact = Filled
    ;   format4__written_position(Moment, Position),
        Fact = somewhere(T, Position, Position, Relative)
    ),
    format4__facts_at(Relatives, T, Moment, Facts).

% Filled is Term with the position that each T, T + N and T - N stands for at the Moment. T is not bound, since
% another somewhere of the same clause may have the same variable.
format4__with(T, Moment, Term, Filled) :-
    (   ( Term == T ; compound(Term), ( Term = Origin + _ ; Term = Origin - _ ), Origin == T )
    ->  format4__valued(Term, Plain),
        format4__offset(Plain, T, Offset),
        Position is Moment + Offset,
        Position >= 0,
        format4__written_position(Position, Filled)
    ;   compound(Term)
    ->  Term =.. [Name|Arguments],
        format4__each_with(Arguments, T, Moment, Others),
        Filled =.. [Name|Others]
    ;   Filled = Term
    ).

format4__each_with([], _, _, []).
format4__each_with([Term|Terms], T, Value, [Filled|Others]) :-
    format4__with(T, Value, Term, Filled),
    format4__each_with(Terms, T, Value, Others).

% An example that is a list of data is called `example`.
format4__about_name(Found, Example, Why) :-
    ( Example = [_|_] -> Name = example ; Name = Example ),
    format4__about(Found, Name, Why).

% When the class of an unfinished series is decided.

format4__final(Program, Series, Class) :-
    format4__scores(Program, Series, Scores, Decided),
    Decided > 0,
    format4__ranked(Scores, Winner, _, _),
    format4__safe(Program, any, Winner),
    format4__label(Program, Winner, Class).

% The first stop whose lead is reached decides. Once a window is full, its class does.
format4__early(Program, Series, Class) :-
    format4__length(Series, Length),
    findall(Points-Lead, ( format4__fact(format4_stop(Points, Lead)), Points =< Length ), Unsorted),
    keysort(Unsorted, Stops),
    (   format4__fact(format4_window(Window)), Length >= Window
    ->  format4__class(Program, Series, Class)
    ;   format4__member(Stop, Stops),
        format4__passed(Stop, Program, Series, Winner)
    ->  format4__label(Program, Winner, Class)
    ;   \+ \+ format4__class(Program, Series, _),      % which a suspect variable may deny
        format4__final(Program, Series, Class)
    ).

format4__passed(Points-Needed, Program, Series, Winner) :-
    findall(Variable-Start, ( format4__member(Variable-All, Series), format4__take(Points, All, Start) ), Prefix),
    format4__judged(Program, Prefix, series, _, _, class(Winner, _, Lead)),
    format4__millionths(Needed, Millionths),
    Lead >= Millionths.

% From readings to points: the model's time grid, bad readings, the readings of one step, and the hold.
%
% A channel says how one variable is read: channel(Variable, Kind, Merging, Hold, Markers).
% A cell has what one step has brought of a variable: `none`, or cell(Sum, Count, Time, Last).

%!  format4_window_at(+Source, ?Time, -Example) is det.
%   True if Example is the window of Source that ends at Time, as a list of Variable-Values.
%   An unbound Time is that of the latest step.
format4_window_at(Source, Time, Example) :-
    format4__caller(Home),
    format4__public(format4_window_at/3, format4__window_at(Home, Source, Time, Example)).

format4__window_at(Home, Source, Time, Example) :-
    format4__check_declarations,
    format4__required(format4_window(Window)),
    format4__required(format4_variables(Variables)),
    format4__channels(Variables, Channels),
    format4__keep(Time-Found,
                ( format4__log(Home, Source, Channels, Grid, Steps),
                  format4__position_at(Grid, Time, Last),
                  First is Last - Window + 1,
                  findall(Variable-Values, format4__held_window(Channels, Steps, First, Last, Variable, Values), Found)
                )),
    Example = Found.

% Channels.

format4__channels(Variables, Channels) :-
    findall(Channel, ( format4__member(Variable, Variables), format4__channel(Variable, Channel) ), Channels).

% Merging is Way-Repeats. A step takes the `mean` of its readings or the `last`, and a second reading at the
% very same time is `skipped` unless the model was fitted with a step to average over.
format4__channel(Variable, channel(Variable, Kind, Way-Repeats, Hold, Markers)) :-
    format4__kind(Variable, Kind),
    format4__flag(angles, Angles),
    ( Kind == numbers, \+ format4__among(Variable, [time_of_day, day_of_week|Angles]) -> Way = mean ; Way = last ),
    ( format4__fact(format4_read(step, _)) -> Repeats = counted ; Repeats = skipped ),
    ( format4__declared(format4_hold(Variable, Hold)) -> true ; Hold = 0 ),
    format4__markers(Variable, Markers).

format4__flag(Flag, Words) :- ( format4__fact(format4_read(Flag, Given)) -> Words = Given ; Words = [] ).

% Codes stand for a bad reading. No number among them is smaller in size than Least, which saves a search.
format4__markers(Variable, markers(Least, Codes)) :-
    findall(Code, ( format4__flag_value(missing, Code) ; format4__unadmitted_marker(Variable, Code) ), Codes),
    findall(Size, ( format4__member(Code, Codes), number(Code), Size is abs(float(Code)) ), Sizes),
    sort([1.0e150|Sizes], [Least|_]).

% A flag's values are atoms, and each also stands for the number that it spells.
format4__flag_value(Flag, Value) :-
    format4__flag(Flag, Words),
    format4__member(Word, Words),
    ( Value = Word ; atom_codes(Word, Codes), catch(number_codes(Value, Codes), error(_, _), fail) ).

% What loggers write by convention for no reading, unless the variable's range or `read genuine` admits it.
format4__unadmitted_marker(Variable, Marker) :-
    (   format4__member(Nines, [999.0, 999.9, 999.99, 9999.0, 9999.9, 9999.99, 99999.0, 999999.0]),
        ( Marker = Nines ; Marker is -Nines )
    ;   format4__member(Marker, [-999.25, 32767.0, -32767.0, -32768.0, 65535.0])
    ),
    \+ ( format4__fact(format4_range(Variable, Low, High, _)), Marker >= float(Low), Marker =< float(High) ),
    \+ ( format4__flag_value(genuine, Genuine), format4__same(Genuine, Marker) ).

format4__same(A, B) :- ( number(A), number(B) -> float(A) =:= float(B) ; A == B ).

% Cells.

format4__no_cells([], []).
format4__no_cells([_|Channels], [none|Cells]) :- format4__no_cells(Channels, Cells).

%!  format4__cells(+Channels, +Time, +Readings, +Cells0, -Cells) is det.
%   True if Cells are Cells0 with the Variable-Value pairs of Readings, which were all taken at Time.
format4__cells([], _, _, [], []).
format4__cells([Channel|Channels], Time, Readings, [Cell0|Cells0], [Cell|Cells]) :-
    Channel = channel(Variable, _, _, _, _),
    format4__gathered(Readings, Variable, Channel, Time, Cell0, Cell),
    format4__cells(Channels, Time, Readings, Cells0, Cells).

format4__gathered([], _, _, _, Cell, Cell).
format4__gathered([Name-Value|Readings], Variable, Channel, Time, Cell0, Cell) :-
    (   Name == Variable
    ->  format4__reading(Channel, Value, Point),
        format4__with_reading(Cell0, Channel, Time, Point, Cell1),
        format4__gathered(Readings, Variable, Channel, Time, Cell1, Cell)
    ;   format4__gathered(Readings, Variable, Channel, Time, Cell0, Cell)
    ).

% Point is `missing` for a bad reading.
format4__reading(channel(Variable, Kind, _, _, markers(Least, Codes)), Value, Point) :-
    (   Kind == numbers, number(Value), Float is float(Value), abs(Float) < Least       % the usual case
    ->  Point = Float
    ;   format4__member(Code, Codes), format4__same(Code, Value)
    ->  Point = missing
    ;   format4__within(variable(Variable), format4__point(Kind, Value, Point))
    ).

% A bad reading is no reading, except that it ends a hold of `always`.
format4__with_reading(none, channel(_, _, _, Hold, _), Time, Point, Cell) :-
    (   float(Point) -> Cell = cell(Point, 1, Time, Point)
    ;   Hold == always -> Cell = cell(0.0, 0, never, missing)
    ;   Cell = none
    ).
format4__with_reading(cell(Sum0, Count0, Before, Last), channel(_, _, _-Repeats, Hold, _), Time, Point, Cell) :-
    (   float(Point), ( Time \== Before ; Repeats == counted )
    ->  Sum is Sum0 + Point,
        Count is Count0 + 1,
        Cell = cell(Sum, Count, Time, Point)
    ;   Point == missing, Hold == always
    ->  Cell = cell(Sum0, Count0, Before, missing)
    ;   Cell = cell(Sum0, Count0, Before, Last)
    ).

%!  format4__held(+Cell, +Channel, +Position, +Latest0, -Latest, -Point) is det.
%   True if Point is the variable's at Position, which has Cell. Latest is the Position-Point of its last reading.
format4__held(none, channel(_, _, _, Hold, _), Position, At-Read, At-Read, Point) :-
    ( ( Hold == always ; Position - At =< Hold ) -> Point = Read ; Point = missing ).
format4__held(cell(Sum, Count, _, Last), channel(_, _, Way-_, _, _), Position, _, Position-Point, Point) :-
    ( Count > 1, Way == mean, float(Last) -> Point is Sum / Count ; Point = Last ).

% The grid.

%!  format4__placed(+Place0, +Step, +Since, -Place) is det.
%   True if Place is place(Position, Since, Slack) for a row that comes Since after the first. Rows that are
%   about a step apart go to the nearest position, and denser ones to the step that they fall in. An outage says
%   nothing of their spacing, so it leaves the slack as it was.
format4__placed(place(Position0, Before, Slack0), Step, Since, place(Position, Latest, Slack)) :-
    Gap is Since - Before,
    ( Gap > 0.0, Gap < 1.5 * Step -> Slack is min(Gap, Step) / 2.0 ; Slack = Slack0 ),
    Position is max(Position0, floor((Since + Slack) / Step)),
    Latest is max(Since, Before).

format4__first_place(Step, place(0, 0.0, Slack)) :- Slack is Step / 2.0.

%!  format4__log(+Home, +Source, +Channels, -Grid, -Steps) is det.
%   True if Steps has Position-Cells for each step at which Source has a reading. Grid is grid(Origin, Step,
%   Placed), where Placed has Position-Time for each time of a reading.
format4__log(Home, Source, Channels, grid(Origin, Step, Placed), Steps) :-
    ( ground(Source) -> true ; format4__throw(instantiation_error) ),
    format4__required(format4_step(Step)),
    format4__required(format4_variables(Variables)),
    findall(Float-(Time-(Variable-Value)),
            ( format4__users(Home, reading(Source, Variable, Time, Value)),
              format4__among(Variable, Variables),      % another sensor must not move the grid
              format4__float(Time, Float)
            ),
            Readings),
    format4__grouped(Readings, Rows),
    ( Rows = [First-[Origin-_|_]|_] -> true ; format4__throw(existence_error(readings, Source)) ),
    Size is float(Step),
    format4__first_place(Size, Place),
    format4__on_grid(Rows, First, Size, Place, PlacedRows),
    findall(Position-Time, format4__member(Position-(Time-_), PlacedRows), Placed),
    format4__groups(PlacedRows, ByPosition),
    format4__no_cells(Channels, Empty),
    findall(Position-Cells,
            ( format4__member(Position-Together, ByPosition), format4__row_cells(Together, Channels, Empty, Cells) ),
            Steps).

format4__on_grid([], _, _, _, []).
format4__on_grid([Time-Readings|Rows], Origin, Step, Place0, [Position-(Time-Readings)|Placed]) :-
    Since is Time - Origin,
    format4__placed(Place0, Step, Since, Place),
    Place = place(Position, _, _),
    format4__on_grid(Rows, Origin, Step, Place, Placed).

format4__row_cells([], _, Cells, Cells).
format4__row_cells([Time-Timed|Rows], Channels, Cells0, Cells) :-
    format4__paired(_, Readings, Timed),
    !,
    format4__cells(Channels, Time, Readings, Cells0, Cells1),
    format4__row_cells(Rows, Channels, Cells1, Cells).

% The step that began last by Time, or that of the last reading by then, which may have come a little early.
format4__position_at(grid(Origin, Step, Placed), Time, Position) :-
    (   var(Time)
    ->  length(Placed, Count),
        format4__nth(Count, Placed, Position-_),
        Time is Origin + Position * Step
    ;   format4__float(Time, Float),
        Nearest is floor((Float - Origin) / Step + 0.5),
        Start is Origin + Nearest * Step,
        ( Start > Float -> Begun is Nearest - 1 ; Begun = Nearest ),
        ( format4__member(Next-Early, Placed), Next > Begun, Early =< Float -> Position = Next ; Position = Begun )
    ).

% Windows.

% True for each Variable, with its Values from the position First to Last. Those before the log are missing.
format4__held_window(Channels, Steps, First, Last, Variable, Values) :-
    format4__numbered(Channels, 1, Numbered),
    format4__member(Channel-Number, Numbered),
    Channel = channel(Variable, Kind, _, _, _),
    findall(Position-Cell, ( format4__member(Position-Cells, Steps), format4__nth(Number, Cells, Cell) ), Own),
    format4__held_points(Own, Channel, First, Last, 0-missing, Points),
    findall(Value, ( format4__member(Point, Points), format4__in_words(Kind, Point, Value) ), Values).

format4__held_points(Steps, Channel, Position, Last, Latest0, Points) :-
    (   Position > Last
    ->  Points = []
    ;   Steps = [Earlier-Cell|Later], Earlier < Position
    ->  format4__held(Cell, Channel, Earlier, Latest0, Latest, _),
        format4__held_points(Later, Channel, Position, Last, Latest, Points)
    ;   ( Steps = [Position-Cell|Later] -> true ; Cell = none, Later = Steps ),
        format4__held(Cell, Channel, Position, Latest0, Latest, Point),
        Points = [Point|More],
        Next is Position + 1,
        format4__held_points(Later, Channel, Next, Last, Latest, More)
    ).

format4__in_words(Kind, Point, Value) :-
    (   Kind = words(Indices), float(Point)
    ->  Number is truncate(Point) + 1,
        format4__nth(Number, Indices, Value-_)
    ;   Value = Point
    ).

% The state of a source and its alarms, from the evidence of one window after another.
%
% A verdict is a class, unknown(Variables) for no class, or unproven(Variables) while the first window fills.
% A window of a list of clauses also makes a call on each head: `stand`, `end` or `neither`.
% An alarm term is alarm(State, Disagreeing, Heads). State is none(yet) before the first, and Disagreeing counts
% the verdicts in a row that were against it. Each of Heads is Awaited-Count: the call that would change that
% head, so `end` if it stands, and how many windows in a row have made that call.

%!  format4__policy(+Program, -Policy) is det.
%   True if Policy is policy(Confirm, Heads, Otherwise, AllClear). Heads has Head-Class for each distinct head,
%   the highest class first. Otherwise and AllClear each are a list of one class, or empty.
format4__policy(program(Classes, _, Rules, _, _), policy(Confirm, Heads, Otherwise, AllClear)) :-
    ( format4__declared(format4_confirm(Declared)) -> Confirm = Declared ; Confirm = 1 ),
    format4__numbered(Rules, 1, Numbered),
    findall(Number-(Head-Class),
            ( format4__member((_-clause(Number, Head, _, _))-Place, Numbered),
              \+ ( format4__member((_-clause(_, Other, _, _))-Earlier, Numbered), Earlier < Place, Other == Head ),
              format4__nth(Number, Classes, Class)
            ),
            Unsorted),
    format4__by_key(Unsorted, Sorted),
    findall(Pair, format4__member(_-Pair, Sorted), Heads),
    ( format4__fact(format4_otherwise(Last)) -> Otherwise = [Last] ; Otherwise = [] ),
    ( format4__all_clear(Normal) -> AllClear = [Normal] ; AllClear = [] ).

format4__no_alarm(policy(_, Heads, _, _), alarm(none(yet), 0, Idle)) :-
    findall(stand-0, format4__member(_, Heads), Idle).

%!  format4__evidence(+Program, +Policy, +Series, +Filling, -Verdict, -Calls) is det.
%   True if the window Series, whose truths are bound in Program, has Verdict and makes Calls.
%   While it is Filling, a class must be proven.
format4__evidence(Program, policy(_, Heads, _, AllClear), Series, Filling, Verdict, Calls) :-
    format4__verdict(Program, Series, Found),
    (   Found = class(Winner, _, _), ( Filling == false -> true ; format4__stands(Program, any, Winner) )
    ->  format4__label(Program, Winner, Verdict)
    ;   ( Found = none(Doubt) -> format4__blamed(Program, Series, Doubt, Variables) ; Variables = [] ),
        ( Filling == false -> Verdict = unknown(Variables) ; Verdict = unproven(Variables) )
    ),
    (   Heads == []
    ->  Calls = []
    ;   format4__gaps(Series, window, Gaps),
        format4__suspects(Program, Series, Suspects),
        format4__without(Program, Gaps, Suspects, program(_, _, Sound, _, _), SoundGaps),
        ( compound(Verdict) -> Counting = any ; Counting = SoundGaps ),
        Program = program(_, _, Rules, _, _),
        findall(Call,
                ( format4__member(Head, Heads), format4__call(Head, Rules, Sound-Counting, Verdict, AllClear, Call) ),
                Calls)
    ).

% Any true clause calls for its alarm, but only the Sound rules, which ignore suspect variables, can end one.
% A head of the normal class stands only while it wins, lest a gap keep an all-clear standing.
format4__call(Head-Class, Rules, Sound-Doubt, Verdict, AllClear, Call) :-
    (   format4__is_true(clause(_, Head, _, _), Rules), ( AllClear == [Class] -> Verdict == Class ; true )
    ->  Call = stand
    ;   AllClear \== [Class], format4__member(_-clause(_, Head, _, Formula), Sound), format4__open_leaf(Formula, Doubt, _)
    ->  Call = neither
    ;   format4__member(_-clear(_, Head, _, _), Sound), \+ format4__is_true(clear(_, Head, _, _), Sound)
    ->  Call = neither
    ;   Call = end
    ).

format4__is_true(Node, Rules) :-
    \+ \+ ( format4__member(_-Node, Rules), arg(4, Node, Formula), format4__value(Formula, Truth), Truth == true ).

%!  format4__follow(+Policy, +Evidence, +First, +Last, +Alarm0, -Alarm, -Changes, ?Tail) is det.
%   True if the steps from First to Last, which all have the Evidence Verdict-Calls, take Alarm0 to Alarm.
%   Changes has Position-State for each change of state. An unproven step is passed over before the first state,
%   and is no class after it.
format4__follow(Policy, Found-Calls, First, Last, Alarm0, Alarm, Changes, Tail) :-
    (   Found = unproven(_), Alarm0 = alarm(none(_), _, _)
    ->  Alarm = Alarm0,
        Changes = Tail
    ;   ( Found = unproven(Variables) -> Verdict = unknown(Variables) ; Verdict = Found ),
        format4__run(Policy, Verdict-Calls, 1, First, Last, Alarm0, Alarm, Changes, Tail)
    ).

% Takes Count steps that end at Position. After the first step, only one that completes a count can matter.
format4__run(Policy, Verdict-Calls, Count, Position, Last, Alarm0, Alarm, Changes, Tail) :-
    format4__taken(Policy, Verdict, Calls, Count, Alarm0, Alarm1),
    Alarm0 = alarm(Before, _, _),
    Alarm1 = alarm(State, Disagreeing, Heads),
    ( State == Before -> Changes = More ; Changes = [Position-State|More] ),
    (   Position =:= Last
    ->  Alarm = Alarm1,
        More = Tail
    ;   Policy = policy(Confirm, _, _, _),
        format4__paired(Calls, Heads, Called),
        findall(Wait,
                ( ( format4__member(Call-(Call-Counted), Called)
                  ; \+ format4__agrees(Policy, Verdict, State, Heads), Disagreeing < Confirm, Counted = Disagreeing
                  ),
                  Wait is Confirm - Counted
                ),
                Waits),
        Left is Last - Position,
        ( sort(Waits, [Soonest|_]), Soonest < Left -> Steps = Soonest ; Steps = Left ),
        Next is Position + Steps,
        format4__run(Policy, Verdict-Calls, Steps, Next, Last, Alarm1, Alarm, More, Tail)
    ).

format4__taken(Policy, Verdict, Calls, Count, alarm(Before, Disagreeing0, Heads0), alarm(State, Disagreeing, Heads)) :-
    Policy = policy(Confirm, _, _, _),
    (   format4__agrees(Policy, Verdict, Before, Heads0) -> Against = 0
    ;   Disagreeing0 + Count < Confirm -> Against is Disagreeing0 + Count
    ;   Against = Confirm
    ),
    format4__counted(Calls, Heads0, Count, Confirm, Heads),
    ( Against =:= Confirm -> Confirmed = true ; Confirmed = false ),
    format4__next_state(Policy, Verdict, Confirmed, Heads, Before, Next),
    ( format4__same_state(Next, Before) -> State = Before, Disagreeing = Against ; State = Next, Disagreeing = 0 ).

format4__counted([], [], _, _, []).
format4__counted([Call|Calls], [Awaited-Count0|Heads0], Steps, Confirm, [Head|Heads]) :-
    (   Call \== Awaited -> Head = Awaited-0
    ;   Count is Count0 + Steps, Count < Confirm -> Head = Awaited-Count
    ;   Awaited == stand -> Head = end-0
    ;   Head = stand-0
    ),
    format4__counted(Calls, Heads0, Steps, Confirm, Heads).

format4__same_state(A, B) :- ( A == B -> true ; A = unknown(_), B = unknown(_) ).

% Any class supports an alarm, which only its calls end.
format4__agrees(policy(_, _, _, AllClear), Verdict, State, Heads) :-
    (   format4__same_state(Verdict, State)
    ->  true
    ;   atomic(Verdict), atomic(State), AllClear \== [State], \+ \+ format4__member(end-_, Heads)
    ).

% With weights the state is the verdict, once confirmed. With clauses it is the first class that has a head
% standing. A window with no class cannot vouch for another class, least of all for an all-clear.
format4__next_state(policy(_, Named, Otherwise, _), Verdict, Confirmed, Heads, Before, State) :-
    (   Otherwise = [Last]
    ->  (   format4__standing(Named, Heads, [_-Class|_])
        ->  First = Class, Grounds = true
        ;   First = Last, ( Verdict == Last -> Grounds = true ; Grounds = false )
        ),
        (   compound(Verdict) -> ( Confirmed == false, First == Before -> State = Before ; State = Verdict )
        ;   ( atomic(Before) ; Confirmed == true, Grounds == true ) -> State = First
        ;   State = Before
        )
    ;   Confirmed == true -> State = Verdict
    ;   State = Before
    ).

% Standing has the Head-Class of each head that stands.
format4__standing([], [], []).
format4__standing([Pair|Named], [Awaited-_|Heads], Standing) :-
    ( Awaited == end -> Standing = [Pair|More] ; Standing = More ),
    format4__standing(Named, Heads, More).

%!  format4__alarms(+Policy, +Alarm, -Alarms) is det.
%   True if Alarms are the heads that stand. One of the normal class is no alarm, and silences those below it.
%   Where no head stands, as with weights, a state that is not the normal class is an alarm by itself.
format4__alarms(policy(_, Named, _, AllClear), alarm(State, _, Heads), Alarms) :-
    format4__standing(Named, Heads, Standing),
    (   Standing == [], atomic(State), AllClear = [Normal], State \== Normal
    ->  Alarms = [State]
    ;   format4__above_all_clear(Standing, AllClear, Alarms)
    ).

format4__above_all_clear(Standing, AllClear, Alarms) :-
    (   Standing = [Head-Class|Lower], AllClear \== [Class]
    ->  Alarms = [Head|More],
        format4__above_all_clear(Lower, AllClear, More)
    ;   Alarms = []
    ).

% Testing a window that moves on by one step, without working its signals out again.
%
% Each signal keeps a history: its latest points, the newest first, and only as many as something reads. A step
% adds one point to each, by the signal's recipe. The plan for that is a term in which a signal and all that
% read it share one Prolog variable for its new history, so a fresh copy of the plan serves each step.

%!  format4__moving_plan(+Program, +Window, -Plan, -Truths) is det.
%   True if Plan is moving(Inputs, Nodes, Tests, Rest), which binds the Truths of Program's leaves.
%   Inputs has the new history of each variable that the rules use. Nodes has node(Operation, Sources, Depth,
%   History) for each other signal, after its sources. Rest is an ordinary plan, for the tests that need the whole
%   window: those within a somewhere, and those that read where a window has no point.
format4__moving_plan(program(_, _, _, plan(Families, Searches), Used), Window, moving(Inputs, Nodes, Tests, Rest), Truths) :-
    format4__planned_tests(Families, All),
    format4__paired(Used, Inputs, Known0),
    format4__split_tests(All, Window, Known0, Known, Tests, Others),
    format4__nodes(Known, Tests, [], Nodes),
    format4__joined_lists([Others, Searches], Tasks),
    format4__plan(Tasks, Rest, _),
    format4__joined_lists([All, Searches], Leaves),
    format4__leaf_truths(Leaves, Truths).

format4__planned_tests(Families, Tests) :-
    format4__joined_values(Families, ByWidth),
    format4__joined_values(ByWidth, Tests).

format4__joined_values(Groups, Values) :-
    format4__paired(_, Lists, Groups),
    !,
    format4__joined_lists(Lists, Values).

format4__joined_lists([], []).
format4__joined_lists([List|Lists], Items) :-
    ( List = [Item|Rest] -> Items = [Item|More], format4__joined_lists([Rest|Lists], More) ; format4__joined_lists(Lists, Items) ).

% A test within a somewhere has sets of moments, which only the truth of that somewhere passes on.
format4__leaf_truths([], []).
format4__leaf_truths([Task|Tasks], Truths) :-
    ( Task = test(_, _, job(_, from(_), _), _) -> Truths = More ; arg(4, Task, Truth), Truths = [Truth|More] ),
    format4__leaf_truths(Tasks, More).

% A test on a history is test(History, Age, Size, Kernel, Truth), where Age is that of its last point.
% Known has Variable-History, and Signal-known(History, First, Operation, Sources) for each other signal, newest first.
format4__split_tests([], _, Known, Known, [], []).
format4__split_tests([Test|All], Window, Known0, Known, Tests, Others) :-
    (   Test = test(Signal, _, job(Kernel, at(Begin), Size), Truth),
        Age is Window - Begin - Size,
        Age >= 0,
        format4__history(Signal, History, First, Known0, Known1),
        First =< Begin
    ->  Tests = [test(History, Age, Size, Kernel, Truth)|MoreTests],
        format4__split_tests(All, Window, Known1, Known, MoreTests, Others)
    ;   Others = [Test|MoreOthers],
        format4__split_tests(All, Window, Known0, Known, Tests, MoreOthers)
    ).

% First is the first position of a window at which Signal can have a point.
format4__history(Signal, History, First, Known0, Known) :-
    (   format4__lookup(Known0, Signal, Found)
    ->  ( var(Found) -> History = Found, First = 0 ; Found = known(History, First, _, _) ),
        Known = Known0
    ;   format4__recipe(Signal, Operation, Lagged),
        format4__source_histories(Lagged, Sources, First, Known0, Known1),
        Known = [Signal-known(History, First, Operation, Sources)|Known1]
    ).

format4__source_histories([], [], 0, Known, Known).
format4__source_histories([Signal-Lag|Lagged], [History-Lag|Sources], First, Known0, Known) :-
    format4__history(Signal, History, Own, Known0, Known1),
    format4__source_histories(Lagged, Sources, Other, Known1, Known),
    First is max(Own + Lag, Other).

% Known lists each signal before its sources, so all the readers of a signal are in Later when its turn comes.
format4__nodes([], _, Nodes, Nodes).
format4__nodes([_-Found|Known], Tests, Later, Nodes) :-
    (   var(Found)
    ->  Nodes = Later
    ;   Found = known(History, _, Operation, Sources),
        findall(Shortness, ( format4__reach(History, Tests, Later, Reach), Shortness is -Reach ), Reaches),
        sort(Reaches, [Least|_]),
        Depth is -Least,
        format4__nodes(Known, Tests, [node(Operation, Sources, Depth, History)|Later], Nodes)
    ).

% True if a test or a node reads History as far back as Reach points.
format4__reach(History, Tests, Nodes, Reach) :-
    (   format4__member(test(Read, Age, Size, _, _), Tests), Read == History, Reach is Age + Size
    ;   format4__member(node(_, Sources, _, _), Nodes), format4__member(Read-Lag, Sources), Read == History, Reach is Lag + 1
    ).

%!  format4__extended(+Nodes, +Position, +Histories0, -Histories) is det.
%   True if Histories are those of Nodes, each with its point at Position.
format4__extended([], _, [], []).
format4__extended([node(Operation, Sources, Depth, History)|Nodes], Position, [Old|Olds], [History|Histories]) :-
    format4__source_points(Sources, Points),
    format4__computed(Operation, Points, Point),
    format4__pushed(Point, Old, Depth, Position, History),
    format4__extended(Nodes, Position, Olds, Histories).

format4__source_points([], []).
format4__source_points([History-Lag|Sources], [Point|Points]) :-
    ( Lag =:= 0 -> History = [Point|_] ; format4__drop(Lag, History, [Found|_]) -> Point = Found ; Point = missing ),
    format4__source_points(Sources, Points).

% Cutting a list copies it, so a long history is cut only now and then, and may grow by a quarter in between.
format4__pushed(Point, Old, Depth, Position, History) :-
    (   Depth =:= 1 -> History = [Point]
    ;   Position mod (Depth // 4 + 1) =:= 0 -> format4__take(Depth, [Point|Old], History)
    ;   History = [Point|Old]
    ).

% A count does not depend on the order of its points, so it needs no list in the order of time.
format4__test_histories([]).
format4__test_histories([test(History, Age, Size, Kernel, Truth)|Tests]) :-
    ( Age =:= 0 -> Recent = History ; format4__drop(Age, History, Recent) ),
    (   Kernel = count(_, _, _)
    ->  format4__decide(Kernel, Recent, Size, Truth)
    ;   format4__oldest_first(Size, Recent, [], Points),
        format4__test(at(0), Kernel, Points, Size, Truth)
    ),
    !,
    format4__test_histories(Tests).

% Points are the newest Count of a history, with `missing` for those from before the log began.
format4__oldest_first(Count, History, Later, Points) :-
    (   Count =:= 0
    ->  Points = Later
    ;   ( History = [Point|Older] -> true ; Point = missing, Older = [] ),
        Fewer is Count - 1,
        format4__oldest_first(Fewer, Older, [Point|Later], Points)
    ).

% Following a source from one step to the next. format4_events/2 and format4_step/5 both do it from here.
%
% A track is all that is kept of a source after a step: track(Position, Sensors, Histories, Judged, Alarm).
% Each variable that the rules use has a sensor(Latest, History, Calm, Still). Latest is as for format4__held/6, Calm
% counts the latest points that were present and not wild, and Still counts the steps since the value changed.
% Judged is judged(Findings, Evidence, Steady), by which a window that shows nothing new costs no second verdict.

%!  format4_events(+Source, -Events) is det.
%   True if Events has a Time-Class for each change of state. No class is unknown(Variables).
format4_events(Source, Events) :-
    format4__caller(Home),
    format4__public(format4_events/2, format4__events(Home, Source, Events)).

format4__events(Home, Source, Events) :-
    format4__prepare,
    format4__prepared_part(reading, reading(_, _, _, Channels, _)),
    format4__keep(Found,
                ( format4__log(Home, Source, Channels, grid(Origin, Step, _), Steps),
                  format4__first_track(Track),
                  format4__fold(Steps, Track, _, Changes, []),
                  format4__timed(Changes, Origin, Step, Found)
                )),
    Events = Found.

format4__timed([], _, _, []).
format4__timed([Position-State|Changes], Origin, Step, [Time-State|Events]) :-
    Time is Origin + Position * Step,
    format4__timed(Changes, Origin, Step, Events).

% Checking and planning a model takes longer than many steps, so it is done once, and kept in three parts:
%   reading: reading(Shape, Step, Variables, Channels, NoCells), where Shape is what a track depends on;
%   moving: plan(Window, Gauges, Plan, Truths), with a gauge(Channel, Floor, Ceiling, Flatness) for each variable;
%   deciding: deciding(Truths, Program, Policy).
:- dynamic(format4__kept_part/2).
:- initialization(retractall(format4__kept_part(_, _))).

format4__prepare :-
    \+ \+ ( format4__parts_of_model(Parts),
            retractall(format4__kept_part(_, _)),
            \+ ( format4__member(Name-Part, Parts), format4__storable(Part, Stored), \+ assertz(format4__kept_part(Name, Stored)) )
          ).

format4__prepared_part(Name, Part) :-
    ( format4__fact(format4__kept_part(Name, Found)) -> Part = Found ; format4__prepare, format4__prepared_part(Name, Part) ).

format4__parts_of_model([ reading-reading(Shape, Step, Variables, Channels, NoCells),
                        moving-plan(Window, Gauges, Plan, Truths),
                        deciding-deciding(Truths, program(Classes, Bias, Rules, plan([], []), Used), Policy)
                      ]) :-
    format4__program(Program),
    Program = program(Classes, Bias, Rules, _, Used),
    format4__required(format4_window(Window)),
    format4__required(format4_variables(Variables)),
    ( format4__declared(format4_step(Declared)) -> Step = Declared ; Step = none ),
    format4__channels(Used, Channels),
    format4__no_cells(Channels, NoCells),
    findall(Gauge, ( format4__member(Channel, Channels), format4__gauge(Channel, Gauge) ), Gauges),
    format4__moving_plan(Program, Window, Plan, Truths),
    format4__policy(Program, Policy),
    Plan = moving(_, Nodes, _, _),
    findall(Operation-Depth, format4__member(node(Operation, _, Depth, _), Nodes), Signals),
    Policy = policy(_, Heads, _, _),
    Shape = shape(Step, Window, Used, Signals, Heads).

format4__gauge(Channel, gauge(Channel, Floor, Ceiling, Flatness)) :-
    Channel = channel(Variable, _, _, _, _),
    (   format4__trusted(Variable, Floor, Ceiling, Flatness)
    ->  true
    ;   Floor = -1.0e300, Ceiling = 1.0e300, Flatness = may_be_flat
    ).

format4__first_track(track(-1, Sensors, Histories, judged(none, none, false), Alarm)) :-
    format4__prepared_part(moving, plan(_, Gauges, moving(_, Nodes, _, _), _)),
    format4__prepared_part(deciding, deciding(_, _, Policy)),
    findall(sensor(0-missing, [], 0, 0), format4__member(_, Gauges), Sensors),
    findall([], format4__member(_, Nodes), Histories),
    format4__no_alarm(Policy, Alarm).

%!  format4__fold(+Steps, +Track0, -Track, -Changes, ?Tail) is det.
%   True if Steps, each Position-Cells, take Track0 to Track with Changes, each Position-State. The list is done
%   in halves, so that a system with no garbage collector keeps only a few tracks at a time.
format4__fold(Steps, Track0, Track, Changes, Tail) :-
    length(Steps, Count),
    format4__fold(Count, Steps, Track0, Track, Changes, Tail).

format4__fold(Count, Steps, Track0, Track, Changes, Tail) :-
    (   Count =:= 1
    ->  Steps = [Position-Cells|_],
        format4__outage(Position, Track0, Track1, Changes, Middle),
        format4__stepped(Cells, Track1, Track, Middle, Tail),
        !
    ;   Half is Count // 2,
        Others is Count - Half,
        format4__drop(Half, Steps, Later),
        format4__tidily(Track1-Changes-Middle, format4__fold(Half, Steps, Track0, Track1, Changes, Middle)),
        format4__tidily(Track-Middle-Tail, format4__fold(Others, Later, Track1, Track, Middle, Tail))
    ).

%!  format4__outage(+Resumed, +Track0, -Track, -Changes, ?Tail) is det.
%   True if Track is Track0 after the steps before the position Resumed, which have no readings. Until a hold runs
%   out, all windows after the first whole one are the same, so a long outage costs no more than a short one.
format4__outage(Resumed, Track0, Track, Changes, Tail) :-
    Track0 = track(Position, Sensors, _, _, _),
    (   Resumed =:= Position + 1
    ->  Track = Track0,
        Changes = Tail
    ;   format4__prepared_part(moving, plan(Window, Gauges, _, _)),
        End is Resumed - 1,
        format4__alike_until(Gauges, Sensors, Position, End, Until),
        ( Until - Position > Window -> Count = Window ; Count is Until - Position ),
        format4__no_cells(Gauges, NoCells),
        format4__blank_steps(Count, Position, NoCells, Steps),
        format4__fold(Steps, Track0, Track1, Changes, Middle),
        format4__repeated_until(Until, Track1, Track2, Middle, Later),
        format4__outage(Resumed, Track2, Track, Later, Tail)
    ).

% Until is End, or else the first position after Position that is the last of a hold.
format4__alike_until([], [], _, Until, Until).
format4__alike_until([gauge(channel(_, _, _, Hold, _), _, _, _)|Gauges], [sensor(At-_, _, _, _)|Sensors], Position, End, Until) :-
    ( Hold \== always, Last is At + Hold, Last > Position, Last < End -> Sooner = Last ; Sooner = End ),
    format4__alike_until(Gauges, Sensors, Position, Sooner, Until).

format4__blank_steps(Count, Before, NoCells, Steps) :-
    (   Count =:= 0
    ->  Steps = []
    ;   Position is Before + 1,
        Fewer is Count - 1,
        Steps = [Position-NoCells|More],
        format4__blank_steps(Fewer, Position, NoCells, More)
    ).

format4__repeated_until(Until, Track0, Track, Changes, Tail) :-
    Track0 = track(Position, Sensors, Histories, judged(Findings, Evidence, _), Alarm0),
    (   Until =:= Position
    ->  Track = Track0,
        Changes = Tail
    ;   format4__prepared_part(deciding, deciding(_, _, Policy)),
        First is Position + 1,
        format4__follow(Policy, Evidence, First, Until, Alarm0, Alarm, Changes, Tail),
        Track = track(Until, Sensors, Histories, judged(Findings, Evidence, false), Alarm)
    ).

%!  format4__stepped(+Cells, +Track0, -Track, -Changes, ?Tail) is det.
%   True if the next step, which has Cells, takes Track0 to Track. A verdict depends only on the Findings. An alarm
%   that one such step left as it was is Steady, since more of them will do the same.
format4__stepped(Cells, track(Before, Sensors0, Histories0, Judged0, Alarm0), Track, Changes, Tail) :-
    Position is Before + 1,
    format4__prepared_part(moving, plan(Window, Gauges, moving(Inputs, Nodes, Tests, Rest), Truths)),
    format4__sensed(Gauges, Cells, Sensors0, Position, Window, Sensors, Inputs, Healths),
    format4__extended(Nodes, Position, Histories0, Histories),
    format4__test_histories(Tests),
    (   Rest = plan([], _)
    ->  true
    ;   format4__keep(Truths, ( format4__window(Gauges, Sensors, Window, Series), format4__measure(Rest, Series) ))
    ),
    ( Position + 1 < Window -> Filling = true ; Filling = false ),
    Findings = findings(Truths, Healths, Filling),
    Track = track(Position, Sensors, Histories, Judged, Alarm),
    (   Judged0 = judged(Findings, _, true)
    ->  Judged = Judged0,
        Alarm = Alarm0,
        Changes = Tail
    ;   format4__prepared_part(deciding, deciding(Truths, Program, Policy)),
        (   Judged0 = judged(Findings, Evidence, _)
        ->  true
        ;   Evidence = Verdict-Calls,
            format4__keep(Evidence,
                        ( format4__window(Gauges, Sensors, Window, Series),
                          format4__evidence(Program, Policy, Series, Filling, Verdict, Calls)
                        ))
        ),
        format4__follow(Policy, Evidence, Position, Position, Alarm0, Alarm, Changes, Tail),
        ( Alarm == Alarm0 -> Steady = true ; Steady = false ),
        Judged = judged(Findings, Evidence, Steady)
    ).

% Gives each sensor its next point. Its health is `sound` if the two counts show that its window is whole, not wild
% and not flat. Only otherwise is the window itself looked at.
format4__sensed([], [], [], _, _, [], [], []).
format4__sensed([Gauge|Gauges], [Cell|Cells], [sensor(Latest0, Old, Calm0, Still0)|Sensors0], Position, Window,
              [sensor(Latest, History, Calm, Still)|Sensors], [History|Inputs], [Health|Healths]) :-
    Gauge = gauge(Channel, Floor, Ceiling, Flatness),
    format4__held(Cell, Channel, Position, Latest0, Latest, Point),
    format4__pushed(Point, Old, Window, Position, History),
    ( float(Point), Point >= Floor, Point =< Ceiling -> Calm is min(Calm0 + 1, Window) ; Calm = 0 ),
    (   Calm > 1, Old = [Previous|_], abs(Point - Previous) > 1.0e-9 * abs(Point)      % well past any rounding
    ->  Still = 0
    ;   Still is min(Still0 + 1, Window)
    ),
    (   Calm =:= Window, ( Still + 1 < Window ; Flatness == may_be_flat )
    ->  Health = sound
    ;   format4__health(Channel, History, Window, Health)
    ),
    format4__sensed(Gauges, Cells, Sensors0, Position, Window, Sensors, Inputs, Healths).

format4__health(channel(Variable, _, _, _, _), History, Window, Health) :-
    format4__take(Window, History, Points),
    (   \+ format4__extremes(Points, _, _) -> Presence = dead
    ;   length(Points, Window), \+ format4__among(missing, Points) -> Presence = whole
    ;   Presence = gaps
    ),
    (   format4__suspect(Variable, Points, Window) -> Health = suspect(Presence)
    ;   Presence == whole -> Health = sound
    ;   Health = Presence
    ).

% Series is the latest window of each variable.
format4__window([], [], _, []).
format4__window([gauge(channel(Variable, _, _, _, _), _, _, _)|Gauges], [sensor(_, History, _, _)|Sensors], Window,
              [Variable-Points|Series]) :-
    format4__oldest_first(Window, History, [], Points),
    format4__window(Gauges, Sensors, Window, Series).

% Running an alarm in a live program, a step at a time.
%
% A state is format4__state(Shape, Clock, Cells, Before, After). Clock is `unset`, or clock(Origin, Place) with a
% place as for format4__placed/4. Cells are the readings of the latest step, and Before and After are the tracks on
% either side of it. Both are kept, so that a step can be judged again if more of its readings arrive.

%!  format4_start(-State) is det.
%   True if State is that of a source before its first step. It also prepares the model as it now stands.
format4_start(State) :-
    format4__public(format4_start/1, format4__start(Found)),
    !,
    State = Found.

format4__start(format4__state(Shape, unset, NoCells, Track, Track)) :-
    format4__prepare,
    format4__prepared_part(reading, reading(Shape, _, _, _, NoCells)),
    format4__first_track(Track).

%!  format4_step(+State0, +Time, +Readings, -State, -Changes) is det.
%   True if Readings, a list of Variable-Value taken at Time, lead from State0 to State. An empty list says that
%   time has passed. Changes has a Time-Class for each change of state, as format4_events/2 gives them.
format4_step(State0, Time, Readings, State, Changes) :-
    format4__public(format4_step/5, format4__tidily(Next-Found, format4__step(State0, Time, Readings, Next, Found))),
    !,
    State = Next,
    Changes = Found.

format4__step(State0, Time, Readings, format4__state(Shape, Clock, Cells, Before, After), Events) :-
    format4__prepared_part(reading, reading(Shape, Step, Variables, Channels, NoCells)),
    format4__check_state(State0, Shape),
    State0 = format4__state(_, Clock0, Cells0, Before0, After0),
    format4__float(Time, Float),
    format4__check_readings(Readings, Readings),
    format4__clock(Clock0, Step, Time, Readings, Variables, Clock),
    Clock = clock(Origin, place(Position, _, _)),
    (   After0 = track(Position, _, _, _, alarm(Told, _, _))
    ->  Before = Before0,
        format4__cells(Channels, Float, Readings, Cells0, Cells),
        format4__stepped(Cells, Before, After, _, []),
        After = track(_, _, _, _, alarm(Now, _, _)),
        ( ( Now = none(_) ; format4__same_state(Now, Told) ) -> Changes = [] ; Changes = [Position-Now] )
    ;   format4__outage(Position, After0, Before, Changes, Middle),
        format4__cells(Channels, Float, Readings, NoCells, Cells),
        format4__stepped(Cells, Before, After, Middle, [])
    ),
    ( Step == none -> format4__timed(Changes, Time, 0, Events) ; format4__timed(Changes, Origin, Step, Events) ).

% A state of another model, or of this one before its signals or its alarms were edited, has other parts.
format4__check_state(State, Shape) :-
    (   nonvar(State), State = format4__state(Own, _, _, _, _)
    ->  ( Own == Shape -> true ; format4__throw(domain_error(state_of_this_model, Own)) )
    ;   format4__wrong(state, State)
    ).

format4__check_readings(Readings, All) :-
    (   nonvar(Readings), Readings = [Reading|Rest]
    ->  ( nonvar(Reading), Reading = Name-_, atom(Name) -> true ; format4__wrong(variable_and_value, Reading) ),
        format4__check_readings(Rest, All)
    ;   Readings == []
    ->  true
    ;   var(Readings)
    ->  format4__throw(instantiation_error)
    ;   format4__throw(type_error(list, All))
    ).

% A call with none of the model's variables only shows that time has passed, and says nothing of the rows'
% spacing. In a model with no step, each call is one.
format4__clock(unset, Step, Time, _, _, clock(Time, Place)) :-
    ( Step == none -> format4__first_place(1.0, Place) ; format4__first_place(Step, Place) ).
format4__clock(clock(Origin, Place0), Step, Time, Readings, Variables, clock(Origin, Place)) :-
    Place0 = place(Position0, Before, Slack),
    Since is float(Time) - float(Origin),
    (   Step == none
    ->  Position is Position0 + 1,
        Place = place(Position, Before, Slack)
    ;   Since < Before, floor((Since + Slack) / Step) < Position0
    ->  Start is Origin + Position0 * Step,
        format4__throw(domain_error(time_from(Start), Time))
    ;   format4__member(Variable-_, Readings), format4__among(Variable, Variables)
    ->  format4__placed(Place0, Step, Since, Place)
    ;   Position is max(Position0, floor(Since / Step + 0.001)),       % 0.3 / 0.1 is a little under 3
        Place = place(Position, Before, Slack)
    ).

%!  format4_alarms(+State, -Heads) is det.
%   True if Heads are the alarms that stand, the highest class first.
format4_alarms(State, Heads) :-
    format4__public(format4_alarms/2, format4__state_alarms(State, Found)),
    !,
    Heads = Found.

format4__state_alarms(State, Heads) :-
    format4__latest_track(State, track(_, _, _, _, Alarm)),
    format4__prepared_part(deciding, deciding(_, _, Policy)),
    format4__alarms(Policy, Alarm, Heads).

format4__latest_track(State, Track) :-
    format4__prepared_part(reading, reading(Shape, _, _, _, _)),
    format4__check_state(State, Shape),
    State = format4__state(_, _, _, _, Track).

%!  format4__why_state(+State, -Why) is det.
%   True if Why has the reasons for the latest window of State, with measured values and comments. Before them
%   stand the `clear` clauses that keep an alarm standing although none of its clauses is true.
format4__why_state(State, Why) :-
    format4__latest_track(State, track(_, Sensors, _, _, _)),
    format4__state_alarms(State, Alarms),
    format4__prepared_part(moving, plan(Window, Gauges, _, _)),
    format4__window(Gauges, Sensors, Window, Series),
    format4__program(Program),
    format4__why(any, Program, Series, Found),
    !,
    findall(Reason,
            (   (   format4__uncleared(Alarms, Program, Plain)
                ;   format4__member(_-(example-Plain), Found)
                ),
                format4__detailed(Plain, Program, Series, Reason)
            ),
            Why).

format4__uncleared(Alarms, program(_, _, Rules, _, _), clear(Head, Truth, Facts)) :-
    format4__member(Head, Alarms),
    \+ format4__is_true(clause(_, Head, _, _), Rules),
    \+ format4__is_true(clear(_, Head, _, _), Rules),
    format4__member(example-clear(_, Head, Condition, Formula), Rules),
    format4__value(Formula, Truth),
    format4__facts(Condition, Formula, fixed, one, Facts, []).

format4__detailed(no_class(Variables), _, _, no_class(Variables)).
format4__detailed(rule(Margin, Plain), _, Series, rule(Margin, Facts)) :- format4__measured(Plain, Series, Facts).
format4__detailed(clear(Head, Truth, Plain), _, Series, clear(Head, Truth, Facts)) :- format4__measured(Plain, Series, Facts).
format4__detailed(clause(Number, Head, Truth, Plain), program(_, _, Rules, _, _), Series, clause(Number, Head, Truth, Facts)) :-
    format4__nth(Number, Rules, example-clause(_, _, Condition, _)),
    ( format4__fact(format4__comment(example, Head, Condition, Text)) -> Facts = [comment(Text)|Rest] ; Facts = Rest ),
    format4__measured(Plain, Series, Rest).

% Each literal among the facts is followed by measured(Signal, Lowest, Highest) of the points in its interval.
format4__measured([], _, []).
format4__measured([Plain|Plains], Series, [Fact|Facts]) :-
    (   Plain =.. [Name, About, Inner], ( Name == at ; Name == because ), Inner = [_|_]
    ->  format4__measured(Inner, Series, Detailed),
        Fact =.. [Name, About, Detailed],
        Facts = Rest
    ;   Fact = Plain,
        ( format4__measurement(Plain, Series, Measurement) -> Facts = [Measurement|Rest] ; Facts = Rest )
    ),
    format4__measured(Plains, Series, Rest).

format4__measurement(Fact, Series, Measurement) :-
    (   ( Fact = not(Inner) ; Fact = unknown(Inner) ; format4__definition(Fact, Inner) )
    ->  format4__measurement(Inner, Series, Measurement)
    ;   format4__formula(Fact, example, fixed, _, [test(Signal, _, job(_, at(Begin), Size), _)], []),
        arg(2, Fact, Written),
        format4__track(Signal, Points, Series, _),
        format4__drop(Begin, Points, From),
        format4__take(Size, From, Interval),
        format4__extremes(Interval, Least, Most),
        ( atom(Written) -> format4__kind(Written, Kind) ; Kind = numbers ),
        format4__in_words(Kind, Least, Lowest),
        format4__in_words(Kind, Most, Highest),
        Measurement = measured(Written, Lowest, Highest)
    ).

% Conditions: literals under and, or, not and somewhere. A truth is `true`, `false` or `unknown`.
%
% A condition is checked and turned into a formula, whose leaves are leaf(Truth, Variables), and into the
% tasks that will bind those truths. Each family of predicates has clauses for:
%   format4__predicate(Literal, Signal, Begin, End, Kernel), which checks the literal's other arguments;
%   format4__slide(Kernel, Points, Size, True, False), the starts of the intervals of Size that are so;
%   format4__decide(Kernel, Points, Size, Truth), if it has a faster way for the interval at the start.

%!  format4_truth(+Condition, -Truth) is nondet.
%   True if Truth is that of Condition. It is deterministic if the example in Condition is given.
format4_truth(Condition, Truth) :-
    format4__caller(Home),
    format4__public(format4_truth/2, format4__truth(Home, Condition, Truth)).

%!  format4_holds(+Condition) is nondet.
%   True if Condition is true, and neither false nor unknown.
format4_holds(Condition) :-
    format4__caller(Home),
    format4__public(format4_holds/1, format4__truth(Home, Condition, true)).

format4__truth(Home, Condition, Truth) :-
    format4__one_of(Truth, [true, false, unknown]),
    format4__try(format4__check_declarations, true),
    format4__check_names,
    format4__subject(Condition, Example),
    format4__formula(Condition, Example, fixed, Formula, Tasks, []),
    format4__plan(Tasks, Plan, Read),
    (   var(Example), format4__try(format4__program(program(_, _, _, _, Used)), fail)
    ->  findall(Variable, ( format4__member(Variable, Used) ; format4__member(Variable, Read) ), All),
        sort(All, Needed)      % only the examples that are the model's
    ;   Needed = Read
    ),
    format4__example(Home, Example, Needed, Series),
    format4__keep(Found, ( format4__measure(Plan, Series), format4__value(Formula, Found) )),
    Truth = Found.

% A misspelt answer would otherwise just fail.
format4__one_of(Answer, Answers) :-
    ( ( var(Answer) ; format4__among(Answer, Answers) ) -> true ; format4__throw(domain_error(oneof(Answers), Answer)) ).

format4__subject(Condition, Example) :-
    (   \+ compound(Condition) -> format4__wrong(literal, Condition)
    ;   format4__parts(Condition, [First|_]) -> format4__subject(First, Example)
    ;   arg(1, Condition, Example)
    ).

format4__parts((A, B), [A, B]).
format4__parts((A ; B), [A, B]).
format4__parts(not(A), [A]).
format4__parts(somewhere(_, _, _, A), [A]).
format4__parts(everywhere(_, _, _, A), [A]).

%!  format4__formula(+Condition, +Example, +Scope, -Formula, -Tasks, ?Tail) is det.
%   Scope is `fixed`, or inside(T) within a somewhere. There a leaf's truth is sets(True, False).
format4__formula(Condition, E, Scope, Formula, Tasks, Tail) :-
    (   \+ compound(Condition)
    ->  format4__wrong(literal, Condition)
    ;   ( Condition = (A, B), Formula = both(X, Y) ; Condition = (A ; B), Formula = either(X, Y) )
    ->  format4__formula(A, E, Scope, X, Tasks, Middle),
        format4__formula(B, E, Scope, Y, Middle, Tail)
    ;   Condition = not(A)
    ->  Formula = negated(X),
        format4__formula(A, E, Scope, X, Tasks, Tail)
    ;   Condition = everywhere(T, Begin, End, A)
    ->  format4__formula(not(somewhere(T, Begin, End, not(A))), E, Scope, Formula, Tasks, Tail)
    ;   Condition = somewhere(T, Begin, End, A)
    ->  ( Scope == fixed -> true ; format4__throw(permission_error(nest, somewhere, Condition)) ),
        ( var(T), T \== E -> true ; format4__throw(uninstantiation_error(T)) ),
        format4__valued(Begin-End, From-To),
        format4__interval(fixed, From, To, at(First), Size),
        Last is First + Size - 1,
        Formula = sought(X, First, Last, leaf(Truth, Variables)),
        Tasks = [search(X, First, Last, Truth)|Inner],
        format4__formula(A, E, inside(T), X, Inner, Tail),
        findall(Variable, ( format4__leaf(X, leaf(_, Read)), format4__member(Variable, Read) ), Variables)
    ;   arg(1, Condition, Subject), Subject \== E
    ->  format4__throw(domain_error(literal_of_the_same_example, Condition))
    ;   format4__valued_literal(Condition, Literal),
        format4__predicate(Literal, Term, Begin, End, Kernel)
    ->  format4__interval(Scope, Begin, End, WrittenStart, WrittenSize),
        format4__points_read(Kernel, WrittenStart, WrittenSize, Start, Size),
        format4__signal(Term, Signal, Variables, []),
        ( Variables == [] -> format4__throw(domain_error(signal_with_a_variable, Term)) ; true ),
        Formula = leaf(Truth, Variables),
        Tasks = [test(Signal, Variables, job(Kernel, Start, Size), Truth)|Tail]
    ;   format4__definition(Condition, Body)
    ->  format4__formula(Body, E, Scope, Formula, Tasks, Tail)
    ;   format4__throw(domain_error(literal, Condition))
    ).

format4__interval(fixed, Begin, End, at(First), Size) :-
    format4__position(Begin, First),
    format4__position(End, Last),
    format4__whole(First, 0, 10000000),
    format4__whole(Last, First, 10000000),
    Size is Last - First + 1.
format4__interval(inside(T), Begin, End, from(First), Size) :-
    format4__offset(Begin, T, First),
    format4__offset(End, T, Last),
    format4__whole(Last, First, 10000000),
    Size is Last - First + 1.

% enters also reads the point before its interval, unless that starts at position 0.
format4__points_read(Kernel, Start0, Size0, Start, Size) :-
    (   Kernel = enters(_, _, _), Start0 \== at(0)
    ->  Start0 =.. [Kind, First],
        Before is First - 1,
        Start =.. [Kind, Before],
        Size is Size0 + 1
    ;   Start = Start0,
        Size = Size0
    ).

% `now` is the last position of the window.
format4__position(Term, Position) :-
    (   nonvar(Term), ( Term == now ; ( Term = Origin - _ ; Term = Origin + _ ), Origin == now )
    ->  format4__required(format4_window(Window)),
        format4__offset(Term, now, Offset),
        Position is Window - 1 + Offset
    ;   Position = Term
    ).

format4__offset(Position, T, Offset) :-
    (   Position == T
    ->  Offset = 0
    ;   nonvar(Position), ( Position = Origin + Steps, Sign = 1 ; Position = Origin - Steps, Sign = -1 ), Origin == T
    ->  format4__whole(Steps, 0, 10000000),
        Offset is Sign * Steps
    ;   format4__throw(type_error(position_relative_to_t, Position))
    ).

format4__leaf(leaf(Truth, Variables), leaf(Truth, Variables)).
format4__leaf(sought(_, _, _, Leaf), Leaf).
format4__leaf(negated(X), Leaf) :- format4__leaf(X, Leaf).
format4__leaf(both(X, Y), Leaf) :- ( format4__leaf(X, Leaf) ; format4__leaf(Y, Leaf) ).
format4__leaf(either(X, Y), Leaf) :- ( format4__leaf(X, Leaf) ; format4__leaf(Y, Leaf) ).

%!  format4__value(+Formula, -Truth) is det.
format4__value(leaf(Truth, _), Truth).
format4__value(sought(_, _, _, leaf(Truth, _)), Truth).
format4__value(negated(X), Truth) :-
    format4__value(X, Affirmed),
    format4__opposite(Affirmed, Truth).
format4__value(both(X, Y), Truth) :-
    format4__value(X, First),
    format4__value(Y, Second),
    ( ( First == true ; Second == false ) -> Truth = Second ; Truth = First ).
format4__value(either(X, Y), Truth) :-
    format4__value(X, First),
    format4__value(Y, Second),
    ( ( First == false ; Second == true ) -> Truth = Second ; Truth = First ).

format4__opposite(true, false).
format4__opposite(false, true).
format4__opposite(unknown, unknown).

%!  format4__times(+Formula, -True, -False) is det.
%   True if True and False are the values of T that make a formula within a somewhere so.
format4__times(leaf(sets(True, False), _), True, False).
format4__times(negated(X), True, False) :- format4__times(X, False, True).
format4__times(both(X, Y), True, False) :-
    format4__times(X, TrueX, FalseX),
    format4__times(Y, TrueY, FalseY),
    format4__intersection(TrueX, TrueY, True),
    format4__union(FalseX, FalseY, False).
format4__times(either(X, Y), True, False) :- format4__times(both(negated(X), negated(Y)), False, True).

% True if it is true for some T from Begin to End, and false if it is false for all.
format4__somewhere(True, False, Begin, End, Truth) :-
    (   format4__meets(True, Begin, End) -> Truth = true
    ;   format4__covers(False, Begin, End) -> Truth = false
    ;   Truth = unknown
    ).

% Named numbers, signals and conditions. They are written out where they are used, so their size is checked first.

%!  format4__definition(+Use, -Condition) is semidet.
%   True if Use, such as hot(E), names Condition. The example stays out of the lookup, as it may be long.
format4__definition(Use, Condition) :-
    functor(Use, Name, Arity),
    functor(Head, Name, Arity),
    format4__declared(format4_define(Head, Condition)),
    Head = Use.

%!  format4__valued(+Term, -Plain) is det.
%   True if Plain is Term with the number in the place of each name that has one.
format4__valued(Term, Plain) :-
    (   atom(Term), format4__declared(format4_let(Term, Number)), number(Number)
    ->  Plain = Number
    ;   compound(Term), Term \= [_|_]
    ->  Term =.. [Name|Arguments],
        format4__each_valued(Arguments, Plains),
        ( Name == (-), Plains = [Number], number(Number) -> Plain is -Number ; Plain =.. [Name|Plains] )
    ;   Plain = Term
    ).

format4__each_valued([], []).
format4__each_valued([Term|Terms], [Plain|Plains]) :-
    format4__valued(Term, Plain),
    format4__each_valued(Terms, Plains).

% The same for a literal, whose example and signal stay as they are.
format4__valued_literal(Literal, Plain) :-
    Literal =.. [Name, E, Signal|Arguments],
    format4__each_valued(Arguments, Plains),
    Plain =.. [Name, E, Signal|Plains].

% No name may refer to itself, or stand for over 30,000 terms. Python's limit is 10,000, but it counts
% a conjunction of any length as one term, and a negation as none.
format4__check_names :-
    \+ ( ( format4__fact(format4_let(Name, _)), Place = format4_let(Name), Term = signal(Name)
         ; format4__fact(format4_define(Use, _)), Place = format4_define(Use), Term = condition(Use)
         ),
         \+ format4__within(Place, format4__size([Term], [], 0, _))
       ).

format4__size([], _, Size, Size).
format4__size([Term|Terms], Path0, Size0, Size) :-
    Size1 is Size0 + 1,
    ( Size1 =< 30000 -> true ; format4__throw(domain_error(terms_up_to(30000), Path0)) ),
    (   format4__named(Term, Name, Body)
    ->  ( format4__among(Name, Path0) -> format4__throw(permission_error(refer_to, itself, Name)) ; true ),
        Path = [Name|Path0],
        Children = [Body]
    ;   Path = Path0,
        ( format4__children(Term, Children) -> true ; Children = [] )
    ),
    format4__size(Children, Path, Size1, Size2),
    format4__size(Terms, Path0, Size2, Size).

format4__named(signal(Name), Name, signal(Body)) :-
    atom(Name),
    format4__declared(format4_let(Name, Body)).
format4__named(condition(Use), Name/Arity, condition(Body)) :-
    compound(Use),
    functor(Use, Name, Arity),
    format4__definition(Use, Body).

format4__children(signal(Term), Children) :-
    compound(Term),
    format4__written(Term, Operands, _, _),
    findall(signal(Operand), format4__member(Operand-_, Operands), Children).
format4__children(condition(Term), Children) :-
    compound(Term),
    (   format4__parts(Term, [A, B]) -> Children = [condition(A), condition(B)]
    ;   format4__parts(Term, [A]) -> Children = [condition(A)]
    ;   arg(2, Term, Signal), Children = [signal(Signal)]
    ).

% Doing the tasks of formulas on an example, so that each signal is computed once.

%!  format4__plan(+Tasks, -Plan, -Variables) is det.
%   True if Plan has the tests grouped by base signal and then by width, and they read Variables.
format4__plan(Tasks, plan(Families, Searches), Variables) :-
    format4__sorted_tasks(Tasks, Tests, Searches),
    format4__grouped(Tests, ByBase),
    format4__families(ByBase, Families),
    findall(Variable, ( format4__member(test(_, Read, _, _), Tasks), format4__member(Variable, Read) ), All),
    sort(All, Variables).

format4__sorted_tasks([], [], []).
format4__sorted_tasks([Task|Tasks], Tests, Searches) :-
    (   Task = test(Signal, _, _, _)
    ->  format4__family(Signal, Base, Width),
        Tests = [Base-(Width-Task)|More],
        format4__sorted_tasks(Tasks, More, Searches)
    ;   Searches = [Task|More],
        format4__sorted_tasks(Tasks, Tests, More)
    ).

format4__families([], []).
format4__families([Base-Tests|Groups], [Base-ByWidth|Families]) :-
    format4__grouped(Tests, ByWidth),
    format4__families(Groups, Families).

%!  format4__measure(+Plan, +Series) is det.
%   Bind the truth of each leaf. The bases are kept throughout, since one may be part of another.
%   Their sums are let go after each family, and their means and changes after each width.
format4__measure(plan(Families, Searches), Series) :-
    format4__bases(Families, Series, Known),
    format4__each_family(Families, Known),
    format4__each_search(Searches).

format4__bases([], Known, Known).
format4__bases([Base-_|Families], Known0, Known) :-
    format4__track(Base, _, Known0, Known1),
    format4__bases(Families, Known1, Known).

format4__each_family([], _).
format4__each_family([Base-ByWidth|Families], Known) :-
    format4__keep(ByWidth, format4__each_width(ByWidth, Base, Known)),
    format4__each_family(Families, Known).

format4__each_width([], _, _).
format4__each_width([Width-Tests|Groups], Base, Known0) :-
    format4__moving(sum, Width, Base, Sum),
    format4__track(Sum, _, Known0, Known),
    format4__keep(Tests, format4__each_test(Tests, Known)),
    format4__each_width(Groups, Base, Known).

format4__each_test([], _).
format4__each_test([test(Signal, _, job(Kernel, Start, Size), Truth)|Tests], Known0) :-
    format4__track(Signal, Points, Known0, Known),
    format4__keep(Truth, format4__test(Start, Kernel, Points, Size, Truth)),
    format4__each_test(Tests, Known).

format4__test(at(Begin), Kernel, Points, Size, Truth) :-
    format4__drop(Begin, Points, From),
    (   format4__decide(Kernel, From, Size, Decided)
    ->  Truth = Decided
    ;   format4__take(Size, From, Interval),
        format4__slide(Kernel, Interval, Size, True, False),
        format4__somewhere(True, False, 0, 0, Truth)
    ).
format4__test(from(Offset), Kernel, Points, Size, sets(True, False)) :-
    format4__slide(Kernel, Points, Size, TrueStarts, FalseStarts),
    Back is -Offset,
    format4__moved(TrueStarts, Back, True),
    format4__moved(FalseStarts, Back, False).

format4__each_search([]).
format4__each_search([search(Formula, Begin, End, Truth)|Searches]) :-
    format4__keep(Truth, ( format4__times(Formula, True, False), format4__somewhere(True, False, Begin, End, Truth) )),
    format4__each_search(Searches).

% An example is a name that series/3 knows, a list of Variable-Values, or for one variable a list of values.
% Its Series pairs each variable with its points: floats, or `missing`. A state's word becomes its index.

%!  format4__example(+Home, ?Example, +Needed, -Series) is nondet.
%   True if Series is the latest window of Example, or all of it if the model has no window. It has the
%   variables Needed, and the model's others too, since their points also say how far the example goes.
%   An unbound Example takes, once each, the names that have all of Needed.
format4__example(Home, Example, Needed, Series) :-
    ( format4__declared(format4_variables(Declared)) -> true ; Declared = [] ),
    findall(Other, ( format4__member(Other, Declared), \+ format4__among(Other, Needed) ), Others),
    ( Needed == [] -> format4__take(1, Declared, Sought) ; Sought = Needed ),
    (   var(Example)
    ->  format4__names(Home, Sought, Names),
        format4__member(Example, Names),
        Source = named(Home, Example)
    ;   format4__source(Home, Example, Sought, Source)
    ),
    format4__series(Needed, needed, Source, Whole, Rest),
    format4__series(Others, spare, Source, Rest, []),
    (   format4__declared(format4_window(Window))
    ->  format4__latest(Whole, Window, Series)
    ;   Series = Whole
    ).

% To fail where no example has the variables would read as "none of them has that class".
format4__names(Home, [Variable|Others], Names) :-
    findall(Name, format4__users(Home, series(Name, Variable, _)), Found),
    ( ground(Found) -> true ; format4__throw(instantiation_error) ),
    format4__numbered(Found, 1, Numbered),
    format4__grouped(Numbered, Groups),
    findall(Number-Name,
            ( format4__member(Name-[Number|_], Groups),
              \+ ( format4__member(Other, Others), \+ format4__users(Home, series(Name, Other, _)) )
            ),
            Firsts),
    (   Firsts == [], format4__any_series(Home, _, _)
    ->  format4__throw(existence_error(series, [Variable|Others]))
    ;   keysort(Firsts, InOrder),
        findall(Name, format4__member(_-Name, InOrder), Names)
    ).

format4__source(Home, Example, Variables, Source) :-
    (   Example \== [], Example \= [_|_]
    ->  ( ground(Example) -> Source = named(Home, Example) ; format4__throw(instantiation_error) )
    ;   format4__list_is_name(Home, Example, Variables)
    ->  Source = named(Home, Example)
    ;   Example = [First|_], nonvar(First), First = _-_
    ->  ( ground(Example) -> Source = given(Example) ; format4__throw(instantiation_error) )
    ;   Variables = [Variable]
    ->  Source = given([Variable-Example])
    ;   format4__throw(domain_error(values_for_each_of(Variables), list))
    ).

% A rule for series/3 may take any term for a name, so series/3 must also offer this one when asked.
format4__list_is_name(Home, List, [Variable|_]) :-
    \+ \+ format4__any_series(Home, List, Variable),
    ground(List),
    format4__any_series(Home, Name, Variable),
    nonvar(Name),
    Name = List.

% The user's rule may not be meant for such a question, so its errors are no concern of ours.
format4__any_series(Home, Name, Variable) :-
    catch(format4__users_if_any(Home, series(Name, Variable, _)), error(_, _), fail).

format4__series([], _, _, Tail, Tail).
format4__series([Variable|Variables], Need, Source, [Variable-Points|Series], Tail) :-
    (   format4__values(Source, Variable, Values)
    ->  format4__kind(Variable, Kind),
        format4__within(variable(Variable), format4__tidily(Points, format4__points(Values, Kind, Points)))
    ;   Need == spare
    ->  Points = []
    ;   ( Source = named(_, Name) -> Culprit = series(Name, Variable) ; Culprit = Variable ),
        format4__throw(existence_error(series, Culprit))
    ),
    format4__series(Variables, Need, Source, Series, Tail).

format4__values(given(Pairs), Variable, Values) :- format4__lookup(Pairs, Variable, Values).
format4__values(named(Home, Name), Variable, Values) :- format4__users(Home, series(Name, Variable, Values)).

%!  format4__kind(+Variable, -Kind) is det.
%   True if Kind is `numbers`, or words(Indices) with a Word-Index for each of a state variable's words.
format4__kind(Variable, Kind) :-
    (   format4__declared(format4_states(Variable, Words))
    ->  format4__numbered(Words, 0, Indices),
        Kind = words(Indices)
    ;   Kind = numbers
    ).

format4__points(Values, Kind, Points) :-
    (   nonvar(Values), Values = [Value|Rest]
    ->  (   float(Value), Kind == numbers, abs(Value) =< 1.0e150      % the usual case, without a call
        ->  Point = Value
        ;   format4__point(Kind, Value, Point)
        ),
        Points = [Point|More],
        format4__points(Rest, Kind, More)
    ;   Values == []
    ->  Points = []
    ;   format4__wrong(list, Values)
    ).

format4__point(numbers, Value, Point) :-
    (   Value == missing -> Point = missing
    ;   \+ number(Value) -> format4__wrong(number_or_missing, Value)
    ;   Value =\= Value -> Point = missing
    ;   format4__in_bounds(Value, Float) -> Point = Float
    ;   format4__throw(domain_error(magnitude_up_to_1e150, Value))
    ).
format4__point(words(Indices), Value, Point) :-
    ( Value == missing -> Point = missing ; format4__word_index(Indices, Value, Point) ).

format4__word_index(Indices, Word, Float) :-
    (   var(Word)
    ->  format4__throw(instantiation_error)
    ;   format4__lookup(Indices, Word, Index)
    ->  Float is float(Index)
    ;   format4__paired(Words, _, Indices),
        !,
        format4__throw(domain_error(oneof(Words), Word))
    ).

% The latest window ends where the longest list does. Gaps there are gaps in the window.
format4__latest(Whole, Window, Series) :-
    findall(Shortness, ( format4__member(_-Points, Whole), length(Points, Size), Shortness is -Size ), Sizes),
    sort([0|Sizes], [Least|_]),
    Length is -Least,
    Skip is Length - Window,
    findall(Variable-Points,
            ( format4__member(Variable-All, Whole), format4__drop(Skip, All, Rest), format4__take(Window, Rest, Points) ),
            Series).

%!  format4__length(+Series, -Length) is det.
%   True if the last point of Series is at position Length - 1. Gaps at the end are points yet to come.
format4__length([], 0).
format4__length([_-Points|Series], Length) :-
    format4__length(Series, Length0),
    format4__drop(Length0, Points, Later),
    format4__last_present(Later, Length0, Length0, Length).

format4__last_present([], _, Length, Length).
format4__last_present([Point|Points], Position, Length0, Length) :-
    Next is Position + 1,
    ( float(Point) -> Length1 = Next ; Length1 = Length0 ),
    format4__last_present(Points, Next, Length1, Length).

% Loading files without consult/1, which in GNU Prolog runs out of stack on a long series or a large model.
% All models share one record of what was loaded, ilpboost__loaded(Key, File, Clause).

%!  format4_load(+File) is det.
%   Assert the clauses of File in place of those that it gave before, and skip its directives.
%   The file is checked first, so an error leaves everything as it was.
format4_load(File) :-
    format4__caller(Home),
    format4__public(format4_load/1, format4__load(Home, File)).

format4__load(Home, File) :-
    absolute_file_name(File, Path),
    format4__within(file(Path), format4__check_file(Home, Path)),
    \+ ( format4__users(Home, retract(ilpboost__loaded(_, Path, Clause))),
         \+ ( format4__users(Home, retract(Clause)) ; true )
       ),
    \+ ( format4__file_term(Path, Term), Term \= (:- _), \+ format4__add(Home, Path, Term) ).

format4__add(Home, Path, Clause) :-
    ( Clause = series(Example, Variable, _) -> Pattern = series(Example, Variable, _) ; Pattern = Clause ),
    format4__key(Clause, Key),
    format4__users(Home, assertz(Clause)),
    format4__users(Home, assertz(ilpboost__loaded(Key, Path, Pattern))).

format4__file_term(Path, Term) :-
    (   current_prolog_flag(dialect, swi)
    ->  open(Path, read, Stream, [encoding(utf8)])
    ;   open(Path, read, Stream)
    ),
    repeat,
    catch(read(Stream, Term), Error, (close(Stream), throw(Error))),
    ( Term == end_of_file -> !, close(Stream), fail ; true ).

% The whole file is read before anything is thrown, so that its stream is closed.
format4__check_file(Home, Path) :-
    findall(Finding, ( format4__file_term(Path, Term), format4__finding(Term, Home, Path, Finding) ), Findings),
    sort(Findings, Distinct),
    (   format4__member(clash(Fact), Findings)
    ->  format4__throw(permission_error(replace, fact_from_elsewhere, Fact))
    ;   format4__member(declares(Declared), Distinct),
        format4__member(Classes/1, Declared),
        atom_concat(Prefix, classes, Classes),
        format4__member(fact(Name/Arity), Distinct),
        format4__public_name(Prefix, Name),
        \+ format4__among(Name/Arity, Declared)
    ->  format4__throw(domain_error(declaration, Name/Arity))
    ;   ( format4__member(fact(Name/Arity), Distinct) ; format4__member(rule(Name/Arity), Distinct) ),
        format4__is_static(Home, Name/Arity)
    ->  format4__throw(permission_error(load_over, consulted_procedure, Name/Arity))
    ;   true
    ).

format4__finding(Term, Home, Path, Finding) :-
    (   Term = (:- dynamic(Declared)) -> Finding = declares(Declared)
    ;   format4__clash(Term, Home, Path, Fact) -> Finding = clash(Fact)
    ;   Term = (Head :- _) -> functor(Head, Name, Arity), Finding = rule(Name/Arity)
    ;   Term \= (:- _), functor(Term, Name, Arity), Finding = fact(Name/Arity)
    ).

% Retracting a clause that no one has is refused just as asserting one would be.
format4__is_static(Home, Name/Arity) :-
    functor(Head, Name, Arity),
    catch(format4__users(Home, retract((Head :- ilpboost__none))), error(permission_error(_, _, _), _), true).

% An example may not get a second series of one variable, or a second class.
format4__clash(series(Example, Variable, _), Home, Path, series(Example, Variable)) :-
    ground(Example-Variable),
    format4__key(series(Example, _, _), Key),
    \+ format4__users_if_any(Home, ilpboost__loaded(Key, Path, series(Example, Variable, _))),
    format4__users(Home, clause(series(Example, Variable, _), true)).
format4__clash(class(Example, Class), Home, Path, class(Example, Other)) :-
    format4__key(class(Example, _), Key),
    format4__users_if_any(Home, ilpboost__loaded(Key, Elsewhere, class(Example, Other))),
    Elsewhere \== Path,
    Other \== Class.

% Prolog systems index on the first argument.
format4__key(Clause, Key) :-
    ( compound(Clause), arg(1, Clause, First), atomic(First) -> Key = First ; Key = other ).

% True if Name starts with a model's Prefix, such as pump_, and is not one of its internal names.
format4__public_name(Prefix, Name) :-
    atom(Name),
    atom_concat(Prefix, Rest, Name),
    \+ atom_concat('_', _, Rest).

% Signals: variables, and what is computed from them. Each step is done in numpy's order, to the last bit.
% The points of a signal are a list of floats and `missing`, or constant(Point) if it reads no variable.

%!  format4__signal(+Term, -Signal, -Variables, ?Tail) is det.
%   True if Signal is Term in the steps that compute it, with names written out, and it reads Variables.
format4__signal(Term, Signal, Variables, Tail) :-
    (   var(Term)
    ->  format4__throw(instantiation_error)
    ;   atom(Term)
    ->  (   format4__declared(format4_let(Term, Body))
        ->  format4__operand(Body, Signal, Variables, Tail)
        ;   Signal = Term,
            Variables = [Term|Tail]
        )
    ;   number(Term)
    ->  ( format4__in_bounds(Term, Float) -> true ; format4__throw(domain_error(magnitude_up_to_1e150, Term)) ),
        Signal = constant(Float),
        Variables = Tail
    ;   format4__written(Term, Operands, Signal, Check)
    ->  call(Check),
        (   Term = inside(Base, _)      % its region has been checked against the kind of its base
        ->  Operands = [_-Tested],
            format4__signal(Base, Tested, Variables, Tail)
        ;   format4__operands(Operands, Variables, Tail)
        ),
        (   Variables == Tail, Operands = [_], Term \= abs(_), Term \= -(_)
        ->  format4__throw(domain_error(signal_with_a_variable, Term))
        ;   true
        )
    ;   format4__wrong(signal, Term)
    ).

% One clause for each way to write a signal: its operands as Term-Signal, what it makes of them, and the goal
% that checks its other arguments. That goal is not run for a template, in which they may be unbound.
format4__written(A + B, [A-X, B-Y], arithmetic(+, X, Y), true).
format4__written(A - B, [A-X, B-Y], arithmetic(-, X, Y), true).
format4__written(A * B, [A-X, B-Y], arithmetic(*, X, Y), true).
format4__written(A / B, [A-X, B-Y], arithmetic(/, X, Y), true).
format4__written(-(A), [A-X], arithmetic(*, constant(-1.0), X), true).
format4__written(abs(A), [A-X], pointwise(abs, X), true).
format4__written(wrap(A), [A-X], pointwise(wrap, X), true).
format4__written(inside(A, Region), [A-X], pointwise(inside(Low, High), X),
               ( format4__valued(Region, Plain), format4__bounds(Plain, A, Low, High) )).
format4__written(curve(A, Knots), [A-X], pointwise(curve(Tree), X), format4__curve(Knots, Tree)).
format4__written(lag(A, N), [A-X], lag(W, X), format4__width(N, W)).
format4__written(highest(A, N), [A-X], Highest, ( format4__width(N, W), format4__moving(max, W, X, Highest) )).
format4__written(lowest(A, N), [A-X], Lowest, ( format4__width(N, W), format4__moving(min, W, X, Lowest) )).
format4__written(total(A, N), [A-X], pointwise(same, Sum), ( format4__width(N, W), format4__moving(sum, W, X, Sum) )).
format4__written(mean(A, N), [A-X], Mean, format4__mean(N, _, X, Mean)).
format4__written(slope(A, N), [A-X], change(W, Mean), format4__mean(N, W, X, Mean)).
format4__written(bend(A, N), [A-X], change(W, change(W, Mean)), format4__mean(N, W, X, Mean)).
format4__written(jerk(A, N), [A-X], change(W, change(W, change(W, Mean))), format4__mean(N, W, X, Mean)).
format4__written(Term, [A-X, B-Y], arithmetic(Name, X, Y), true) :-
    Term =.. [Name, A, Second|Others],
    ( Name == max ; Name == min ),
    ( Others == [] -> B = Second ; B =.. [Name, Second|Others] ).

format4__width(Written, Width) :-
    format4__valued(Written, Width),
    format4__positive(Width).

format4__mean(Written, Width, Base, Mean) :-
    format4__width(Written, Width),
    ( Width =:= 1 -> Mean = Base ; Mean = mean(Width, Base) ).

% Signal is the sum, the max or the min of the last Width points of Base.
format4__moving(Operation, Width, Base, Signal) :-
    ( Width =:= 1 -> Signal = Base ; Signal = moving(Operation, Width, Base) ).

%!  format4__curve(+Knots, -Tree) is det.
%   True if Tree is a balanced search tree of the curve's pieces. A node is split(X, Below, AtOrAbove), and a
%   leaf is flat(Y) or line(X, Y, Width, Rise).
format4__curve(Knots, split(First, flat(Level), Tree)) :-
    (   ground(Knots), Knots = [Knot|Later], Later = [_|_],
        format4__knot(Knot, First, Level),
        format4__pieces(Later, First, Level, Pieces)
    ->  format4__search_tree(Pieces, Tree)
    ;   format4__wrong(rising_points_of_a_curve, Knots)
    ).

format4__knot(Knot, X, Y) :-
    Knot = [_, _],
    format4__each_valued(Knot, [NumberX, NumberY]),
    number(NumberX),
    number(NumberY),
    format4__in_bounds(NumberX, X),
    format4__in_bounds(NumberY, Y).

% Each piece is paired with the X at which it starts.
format4__pieces([], X, Y, [X-flat(Y)]).
format4__pieces([Knot|Knots], X, Y, [X-line(X, Y, Width, Rise)|Pieces]) :-
    format4__knot(Knot, NextX, NextY),
    NextX > X,
    Width is NextX - X,
    Rise is NextY - Y,
    format4__pieces(Knots, NextX, NextY, Pieces).

format4__search_tree(Pieces, Tree) :-
    (   Pieces = [_-Only]
    ->  Tree = Only
    ;   format4__joined_in_pairs(Pieces, Fewer),
        format4__search_tree(Fewer, Tree)
    ).

format4__joined_in_pairs(Pieces, Joined) :-
    (   Pieces = [Start-Lower, Middle-Upper|Rest]
    ->  Joined = [Start-split(Middle, Lower, Upper)|More],
        format4__joined_in_pairs(Rest, More)
    ;   Joined = Pieces
    ).

format4__operands([], Tail, Tail).
format4__operands([Term-Signal|Operands], Variables, Tail) :-
    format4__operand(Term, Signal, Variables, Middle),
    format4__operands(Operands, Middle, Tail).

format4__operand(Term, Signal, Variables, Tail) :-
    format4__signal(Term, Signal, Variables, Tail),
    format4__numeric(Term).

% A state variable has no arithmetic, and no order.
format4__numeric(Term) :-
    ( atom(Term), format4__kind(Term, words(_)) -> format4__throw(type_error(numeric_signal, Term)) ; true ).

%!  format4__family(+Signal, -Base, -Width) is det.
%   True if Signal is the mean of Width points of Base, or a change of that mean.
format4__family(Signal, Base, Width) :-
    (   Signal = mean(Width, Base) -> true
    ;   Signal = change(Width, Earlier), format4__family(Earlier, Base, Width) -> true
    ;   Base = Signal, Width = 1
    ).

%!  format4__recipe(+Signal, -Operation, -Sources) is semidet.
%   True if Operation makes the point of Signal at a position t from one point of each Source-Lag of Sources,
%   which is that at t - Lag. A variable has no recipe.
format4__recipe(constant(Value), constant(Value), []).
format4__recipe(arithmetic(Operator, A, B), Operator, [A-0, B-0]).
format4__recipe(pointwise(Function, A), Function, [A-0]).
format4__recipe(lag(Width, A), same, [A-Width]).
format4__recipe(change(Width, A), change, [A-Width, A-0]).
format4__recipe(mean(Width, A), divided_by(Divisor), [moving(sum, Width, A)-0]) :-
    Divisor is float(Width).
format4__recipe(moving(Operation, Width, A), Operation, [Earlier-Lag, Later-0]) :-
    (   Operation \== sum       % the halves of a max or a min may overlap
    ->  Lag is Width // 2,
        LaterWidth is Width - Lag
    ;   ( Width mod 2 =:= 0 -> Lag is Width // 2 ; Lag = 1 ),
        LaterWidth = Lag
    ),
    EarlierWidth is Width - Lag,
    format4__moving(Operation, EarlierWidth, A, Earlier),
    format4__moving(Operation, LaterWidth, A, Later).

%!  format4__computed(+Operation, +SourcePoints, -Point) is det.
%   True if Operation makes Point of SourcePoints, which has one point for each source. Any may be `missing`.
format4__computed(Operation, SourcePoints, Point) :-
    (   SourcePoints = [A, B] -> format4__of_pairs(Operation, [A], [B], [Point])
    ;   SourcePoints = [A] -> format4__of_each(Operation, [A], [Point])
    ;   Operation = constant(Point)
    ).

% The operations on two points. Each fails where its result is missing.
format4__operation(+, A, B, Result) :- Result is A + B, abs(Result) =< 1.0e150.
format4__operation(-, A, B, Result) :- Result is A - B, abs(Result) =< 1.0e150.
format4__operation(*, A, B, Result) :- Result is A * B, abs(Result) =< 1.0e150.
format4__operation(/, A, B, Result) :-
    abs(A) < abs(B) * 1.0e155,      % else the division might throw
    Result is A / B,
    abs(Result) =< 1.0e150.
format4__operation(max, A, B, Result) :- Result is max(A, B).
format4__operation(min, A, B, Result) :- Result is min(A, B).

% The same for the operations on one point.
format4__function(same, A, A) :- abs(A) =< 1.0e150.
format4__function(abs, A, Result) :- Result is abs(A).
format4__function(inside(Low, High), A, Result) :- ( A =< High, A > Low -> Result = 1.0 ; Result = 0.0 ).
format4__function(curve(Tree), A, Result) :- format4__on_curve(Tree, A, Result), abs(Result) =< 1.0e150.
format4__function(wrap, A, Result) :-
    abs(A) =< 1.0e15,       % up to here, none of these steps rounds
    Rest is A - 360.0 * float_integer_part(A / 360.0),
    (   Rest > 180.0 -> Result is Rest - 360.0
    ;   Rest =< -180.0 -> Result is Rest + 360.0
    ;   Result = Rest
    ).

format4__on_curve(flat(Y), _, Y).
format4__on_curve(line(X, Y, Width, Rise), A, Result) :- Result is (A - X) / Width * Rise + Y.
format4__on_curve(split(X, Below, AtOrAbove), A, Result) :-
    ( A < X -> format4__on_curve(Below, A, Result) ; format4__on_curve(AtOrAbove, A, Result) ).

%!  format4__track(+Signal, -Points, +Known0, -Known) is det.
%   True if Points are those of Signal from position 0. Known pairs the signals so far with their points.
format4__track(Signal, Points, Known0, Known) :-
    (   format4__lookup(Known0, Signal, Found)
    ->  Points = Found,
        Known = Known0
    ;   format4__recipe(Signal, Operation, Sources),
        format4__tracks(Sources, Tracks, Known0, Known1),
        format4__tidily(Points, format4__along(Tracks, Operation, Points)),
        Known = [Signal-Points|Known1]
    ).

format4__tracks([], [], Known, Known).
format4__tracks([Signal-Lag|Sources], [Points-Lag|Tracks], Known0, Known) :-
    format4__track(Signal, Points, Known0, Known1),
    format4__tracks(Sources, Tracks, Known1, Known).

% Points are what Operation makes of Tracks at every position. Of two tracks, only the first can have a lag.
format4__along(Tracks, Operation, Points) :-
    (   format4__constants(Tracks, Values)
    ->  format4__computed(Operation, Values, Point),
        Points = constant(Point)
    ;   Tracks = [As-Lag]
    ->  format4__delayed(Lag, Points, Rest),
        format4__of_each(Operation, As, Rest)
    ;   Tracks = [First-Lag, Second-0],
        format4__as_list(First, Second, As),
        format4__as_list(Second, First, Bs),
        format4__lagged(Lag, Bs, LaterBs, Points, Rest),
        format4__of_pairs(Operation, As, LaterBs, Rest)
    ).

format4__constants([], []).
format4__constants([constant(Value)-_|Tracks], [Value|Values]) :- format4__constants(Tracks, Values).

% A constant is repeated for as many points as the other track has.
format4__as_list(Track, Other, Points) :-
    ( Track = constant(Value) -> format4__repeated(Other, Value, Points) ; Points = Track ).

format4__repeated([], _, []).
format4__repeated([_|Others], Value, [Value|Points]) :- format4__repeated(Others, Value, Points).

% Learned models spend most of their time on means and their changes, so those have loops of their own.
format4__of_each(Operation, As, Points) :-
    ( Operation = divided_by(Divisor) -> format4__divided(As, Divisor, Points) ; format4__mapped(As, Operation, Points) ).

format4__of_pairs(Operation, As, Bs, Points) :-
    (   Operation == sum -> format4__added(Bs, As, Points)
    ;   Operation == change -> format4__subtracted(Bs, As, Points)
    ;   format4__combined(As, Bs, Operation, Points)
    ).

% A sum on the way to a mean may pass 1e150.
format4__added([], _, []).
format4__added([Later|Laters], [Earlier|Earliers], [Sum|Sums]) :-
    ( float(Later), float(Earlier) -> Sum is Earlier + Later ; Sum = missing ),
    format4__added(Laters, Earliers, Sums).

format4__subtracted([], _, []).
format4__subtracted([Later|Laters], [Earlier|Earliers], [Point|Points]) :-
    (   float(Later), float(Earlier), Change is Later - Earlier, abs(Change) =< 1.0e150
    ->  Point = Change
    ;   Point = missing
    ),
    format4__subtracted(Laters, Earliers, Points).

format4__divided([], _, []).
format4__divided([Sum|Sums], Divisor, [Mean|Means]) :-
    ( float(Sum) -> Mean is Sum / Divisor ; Mean = missing ),
    format4__divided(Sums, Divisor, Means).

format4__mapped([], _, []).
format4__mapped([A|As], Function, [Point|Points]) :-
    ( float(A), format4__function(Function, A, Result) -> Point = Result ; Point = missing ),
    format4__mapped(As, Function, Points).

format4__combined(As, Bs, Operation, Points) :-
    (   As = [A|MoreAs], Bs = [B|MoreBs]
    ->  (   float(A), float(B), format4__operation(Operation, A, B, Result)
        ->  Points = [Result|More]
        ;   Points = [missing|More]
        ),
        format4__combined(MoreAs, MoreBs, Operation, More)
    ;   Points = []
    ).

% Points start with Lag missing ones. So a lag goes on past the end of its base, as it would if that were padded.
format4__delayed(Lag, Points, Rest) :-
    (   Lag > 0
    ->  Points = [missing|More],
        Fewer is Lag - 1,
        format4__delayed(Fewer, More, Rest)
    ;   Points = Rest
    ).

% The same, but never longer than Points, of which Shifted are those after the first Lag.
format4__lagged(Lag, Points, Shifted, Results, Rest) :-
    (   Lag > 0, Points = [_|Later]
    ->  Results = [missing|More],
        Fewer is Lag - 1,
        format4__lagged(Fewer, Later, Shifted, More, Rest)
    ;   Shifted = Points,
        Results = Rest
    ).

% Regions. Each comes down to the values with Low < V =< High.

%!  format4__bounds(+Region, +Signal, -Low, -High) is det.
format4__bounds(Region, Signal, Low, High) :-
    (   \+ ground(Region)
    ->  format4__throw(instantiation_error)
    ;   atom(Region)
    ->  (   format4__declared(format4_region(Signal, Region, Inline))
        ->  ( compound(Inline) -> format4__valued(Inline, Plain) ; format4__wrong(region, Inline) ),
            format4__bounds(Plain, Signal, Low, High)
        ;   format4__throw(existence_error(region, Signal-Region))
        )
    ;   Region = equals(Word), atom(Signal), format4__kind(Signal, words(Indices))
    ->  format4__word_index(Indices, Word, Index),
        format4__inline(equals(Index), Low, High)
    ;   format4__numeric(Signal),
        format4__inline(Region, Low, High)
    ->  true
    ;   ( Region = region(First), Last = First ; Region = region(First, Last) )
    ->  (   format4__declared(format4_cuts(Signal, Cuts))
        ->  format4__numbered_region(Cuts, First, Last, Low, High)
        ;   format4__throw(existence_error(cuts, Signal))
        )
    ;   format4__throw(type_error(region, Region))     % such as 1_4, which may have been read as 14
    ).

% No point comes near 1.0e300, so it serves as infinity, which ISO Prolog lacks.
format4__inline(above(T), Low, 1.0e300) :- format4__float(T, Low).
format4__inline(at_least(T), Low, 1.0e300) :- format4__just_under(T, Low).
format4__inline(below(T), -1.0e300, High) :- format4__just_under(T, High).
format4__inline(at_most(T), -1.0e300, High) :- format4__float(T, High).
format4__inline(equals(T), Low, High) :- format4__just_under(T, Low), format4__float(T, High).
format4__inline(between(From, To), Low, High) :-
    format4__float(From, Low),
    format4__float(To, High),
    ( Low < High -> true ; format4__throw(domain_error(region, between(From, To))) ).

% The next float down. ISO Prolog has no nextafter, so a step is halved for as long as it has an effect.
format4__just_under(Number, Under) :-
    format4__float(Number, Given),
    Float is max(Given, -1.0e300),
    Step is max(abs(Float) * 1.0e-15, 1.0e-300),
    format4__least_step(Float, Step, Under).

format4__least_step(Float, Step, Under) :-
    Half is Step / 2.0,
    ( Float - Half < Float -> format4__least_step(Float, Half, Under) ; Under is Float - Step ).

format4__numbered_region(Cuts, First, Last, Low, High) :-
    ( Cuts = [_|_], format4__rising(Cuts, Edges) -> true ; format4__throw(domain_error(rising_cuts, Cuts)) ),
    length(Edges, Regions),
    format4__whole(First, 1, Regions),
    format4__whole(Last, First, Regions),
    format4__nth(First, [-1.0e300|Edges], Low),
    format4__nth(Last, Edges, High).

format4__rising([], [1.0e300]).
format4__rising([Cut|Cuts], [Edge, Next|Edges]) :-
    format4__float(Cut, Edge),
    format4__rising(Cuts, [Next|Edges]),
    ( Cuts == [] -> true ; Edge < Next ).

% Sets of positions, as sorted lists of From-To that neither overlap nor touch.
% Inside `somewhere` a condition is two such sets: the values of T that make it true, and false. So the
% work follows the number of points, however long the intervals are. 10^9 serves as infinity.

% Set has the positions of Stretches, which are in the order of their starts and may be empty.
format4__set([], []).
format4__set([From-To|Stretches], Set) :-
    ( From > To -> format4__set(Stretches, Set) ; format4__set(Stretches, From, To, Set) ).

format4__set([], From, To, [From-To]).
format4__set([Start-Stop|Stretches], From, To, Set) :-
    (   Start =< To + 1
    ->  Further is max(To, Stop),
        format4__set(Stretches, From, Further, Set)
    ;   Set = [From-To|More],
        format4__set([Start-Stop|Stretches], More)
    ).

format4__union(As, Bs, Set) :-
    format4__merged(As, Bs, Stretches),
    format4__set(Stretches, Set).

format4__merged(As, Bs, Stretches) :-
    (   As = [A|MoreAs], Bs = [B|MoreBs]
    ->  (   A @< B
        ->  Stretches = [A|More], format4__merged(MoreAs, Bs, More)
        ;   Stretches = [B|More], format4__merged(As, MoreBs, More)
        )
    ;   As == [] -> Stretches = Bs
    ;   Stretches = As
    ).

format4__complement(Set, Others) :-
    format4__between_stretches(Set, -1000000000, Stretches),
    format4__set(Stretches, Others).

format4__between_stretches([], From, [From-1000000000]).
format4__between_stretches([Start-Stop|Set], From, [From-To|Stretches]) :-
    To is Start - 1,
    Next is Stop + 1,
    format4__between_stretches(Set, Next, Stretches).

format4__intersection(As, Bs, Set) :-
    format4__complement(As, NotAs),
    format4__complement(Bs, NotBs),
    format4__union(NotAs, NotBs, Either),
    format4__complement(Either, Set).

format4__moved([], _, []).
format4__moved([From-To|Set], Steps, [Start-Stop|Moved]) :-
    Start is From + Steps,
    Stop is To + Steps,
    format4__moved(Set, Steps, Moved).

format4__meets(Set, Begin, End) :-
    format4__member(From-To, Set), From =< End, To >= Begin, !.

format4__covers(Set, Begin, End) :-
    format4__member(From-To, Set), From =< Begin, To >= End, !.

%!  format4__holding(+Needed, +Items, +Size, -Starts) is det.
%   True if Starts are where an interval of Size points holds at least Needed of Items whole.
%   Items are stretches, in the order of both their starts and their ends.
format4__holding(Needed, Items, Size, Starts) :-
    (   Needed =< 0
    ->  format4__complement([], Starts)
    ;   Skip is Needed - 1,
        format4__drop(Skip, Items, Lasts),
        format4__spanned(Lasts, Items, Size, Stretches),
        format4__set(Stretches, Starts)
    ).

format4__spanned([], _, _, []).
format4__spanned([_-To|Lasts], [From-_|Firsts], Size, [Earliest-From|Stretches]) :-
    Earliest is To - Size + 1,
    format4__spanned(Lasts, Firsts, Size, Stretches).

%!  format4__sides(+Points, +Position, +Low, +High, -Inside, -Outside) is det.
%   True if Inside and Outside have P-P for each position P whose point is so, counted from Position.
format4__sides([], _, _, _, [], []).
format4__sides([Point|Points], P, Low, High, Inside, Outside) :-
    Next is P + 1,
    (   atom(Point)
    ->  format4__sides(Points, Next, Low, High, Inside, Outside)
    ;   Point =< High, Point > Low
    ->  Inside = [P-P|More],
        format4__sides(Points, Next, Low, High, More, Outside)
    ;   Outside = [P-P|More],
        format4__sides(Points, Next, Low, High, Inside, More)
    ).

% increases and decreases: the two ends of an interval, compared with each other.

format4__predicate(increases(_, V, Begin, End, D), V, Begin, End, change(1.0, Amount)) :-
    format4__numeric(V),
    format4__float(D, Amount).
format4__predicate(decreases(_, V, Begin, End, D), V, Begin, End, change(-1.0, Amount)) :-
    format4__numeric(V),
    format4__float(D, Amount).

format4__decide(change(Sign, Amount), Points, Size, Truth) :-
    (   Points = [First|_], format4__nth(Size, Points, Last)
    ->  format4__change(First, Last, Sign, Amount, Truth)
    ;   Truth = unknown
    ).

format4__slide(change(Sign, Amount), Points, Size, True, False) :-
    Skip is Size - 1,
    format4__drop(Skip, Points, Lasts),
    format4__each_change(Lasts, Points, 0, Sign, Amount, Trues, Falses),
    format4__set(Trues, True),
    format4__set(Falses, False).

format4__change(First, Last, Sign, Amount, Truth) :-
    (   ( atom(First) ; atom(Last) ) -> Truth = unknown
    ;   Sign * (Last - First) >= Amount -> Truth = true
    ;   Truth = false
    ).

format4__each_change([], _, _, _, _, [], []).
format4__each_change([Last|Lasts], [First|Firsts], P, Sign, Amount, Trues0, Falses0) :-
    format4__change(First, Last, Sign, Amount, Truth),
    ( Truth == true -> Trues0 = [P-P|Trues] ; Trues0 = Trues ),
    ( Truth == false -> Falses0 = [P-P|Falses] ; Falses0 = Falses ),
    Next is P + 1,
    format4__each_change(Lasts, Firsts, Next, Sign, Amount, Trues, Falses).

% always, sometimes and true_percentage: enough of an interval's points lie in a region.

format4__predicate(always(_, V, Region, Begin, End), V, Begin, End, count(Low, High, 100)) :-
    format4__bounds(Region, V, Low, High).
format4__predicate(sometimes(_, V, Region, Begin, End), V, Begin, End, count(Low, High, 0)) :-
    format4__bounds(Region, V, Low, High).
format4__predicate(true_percentage(_, V, Region, Begin, End, P), V, Begin, End, count(Low, High, P)) :-
    format4__bounds(Region, V, Low, High),
    format4__whole(P, 1, 100).

% True once Needed points are inside, and false once Fatal points are outside.
format4__needed(Percent, Size, Needed, Fatal) :-
    Needed is max(1, (Percent * Size + 99) // 100),
    Fatal is Size - Needed + 1.

format4__slide(count(Low, High, Percent), Points, Size, True, False) :-
    format4__needed(Percent, Size, Needed, Fatal),
    format4__sides(Points, 0, Low, High, Inside, Outside),
    format4__holding(Needed, Inside, Size, True),
    format4__holding(Fatal, Outside, Size, False).

format4__decide(count(Low, High, Percent), Points, Size, Truth) :-
    format4__needed(Percent, Size, Needed, Fatal),
    format4__count(Points, Size, Low, High, Needed, Fatal, Truth).

format4__count([], _, _, _, _, _, unknown).
format4__count([Point|Points], Left, Low, High, Needed, Fatal, Truth) :-
    Fewer is Left - 1,
    (   Fewer < 0
    ->  Truth = unknown
    ;   atom(Point)
    ->  format4__count(Points, Fewer, Low, High, Needed, Fatal, Truth)
    ;   Point =< High, Point > Low
    ->  (   Needed =:= 1
        ->  Truth = true
        ;   StillNeeded is Needed - 1,
            format4__count(Points, Fewer, Low, High, StillNeeded, Fatal, Truth)
        )
    ;   Fatal =:= 1
    ->  Truth = false
    ;   StillFatal is Fatal - 1,
        format4__count(Points, Fewer, Low, High, Needed, StillFatal, Truth)
    ).

% point_le: one point is at most a threshold. That is a count over an interval of one point.

format4__predicate(point_le(_, V, Point, T), V, Point, Point, count(Low, High, 100)) :-
    format4__bounds(at_most(T), V, Low, High).

% lasts, episodes and enters: how long the points stay in a region, and how often they get there.

format4__predicate(lasts(_, V, Region, Begin, End, N), V, Begin, End, lasts(Low, High, N)) :-
    format4__bounds(Region, V, Low, High),
    format4__positive(N).
format4__predicate(episodes(_, V, Region, Begin, End, N), V, Begin, End, episodes(Low, High, N)) :-
    format4__bounds(Region, V, Low, High),
    format4__positive(N).
format4__predicate(enters(_, V, Region, Begin, End, N), V, Begin, End, enters(Low, High, N)) :-
    \+ format4__fact(format4_define(enters(_, _, _, _, _, _), _)),      % the model's own definition comes first
    format4__bounds(Region, V, Low, High),
    format4__positive(N).

% True if N points in a row are inside, and false if no N in a row are each inside or missing.
format4__slide(lasts(Low, High, N), Points, Size, True, False) :-
    format4__sides(Points, 0, Low, High, Inside, Outside),
    format4__set(Inside, Runs),
    format4__overlapping(Runs, N, Size, True),
    format4__complement(Outside, PossibleRuns),
    format4__overlapping(PossibleRuns, N, Size, Possible),
    format4__complement(Possible, False).

% Starts are where an interval of Size points shares N of them with one of Runs.
format4__overlapping(Runs, N, Size, Starts) :-
    findall(Earliest-Latest,
            ( N =< Size,
              format4__member(From-To, Runs),
              Latest is To - N + 1,
              Latest >= From,
              Earliest is From + N - Size
            ),
            Stretches),
    format4__set(Stretches, Starts).

% N episodes are a point inside, or N - 1 breaks between episodes. A point is wasted if it is outside, or
% only continues an episode. Each other point starts one or is missing, so N of those must be left.
format4__slide(episodes(Low, High, N), Points, Size, True, False) :-
    format4__episodes(Points, 0, Low, High, none, Breaks, Wasted),
    (   N =:= 1
    ->  format4__sides(Points, 0, Low, High, Inside, _),
        format4__holding(1, Inside, Size, True)
    ;   Needed is N - 1,
        format4__holding(Needed, Breaks, Size, True)
    ),
    Fatal is Size - N + 1,
    format4__holding(Fatal, Wasted, Size, False).

% The state is `none` until a point is inside, and then in(P) or out(P), with the last position inside.
format4__episodes([], _, _, _, _, [], []).
format4__episodes([Point|Points], P, Low, High, State0, Breaks0, Wasted0) :-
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
    format4__episodes(Points, Next, Low, High, State, Breaks, Wasted).

% An entry is a stretch from a point outside to the next present point, if that is inside. A step from one
% position to the next is ruled out as an entry if it starts inside or ends outside, and N steps must be left.
format4__slide(enters(Low, High, N), Points, Size, True, False) :-
    format4__entries(Points, 0, Low, High, none, Entries, Steps),
    format4__holding(N, Entries, Size, True),
    sort(Steps, RuledOut),      % a step from inside to outside is there twice
    Fatal is Size - N,
    format4__holding(Fatal, RuledOut, Size, False).

% The state is out(P) if the last present point was outside, at P, and else `none`.
format4__entries([], _, _, _, _, [], []).
format4__entries([Point|Points], P, Low, High, State0, Entries0, Steps0) :-
    Next is P + 1,
    (   atom(Point)
    ->  State = State0, Entries0 = Entries, Steps0 = Steps
    ;   Point =< High, Point > Low
    ->  State = none,
        ( State0 = out(Last) -> Entries0 = [Last-P|Entries] ; Entries0 = Entries ),
        Steps0 = [P-Next|Steps]
    ;   State = out(P),
        Entries0 = Entries,
        Before is P - 1,
        Steps0 = [Before-P|Steps]
    ),
    format4__entries(Points, Next, Low, High, State, Entries, Steps).

% resembles: some stretch of K blocks has means that correlate with a shape of K whole numbers.

format4__predicate(resembles(_, V, Shape, Begin, End, R), mean(V, Width), Begin, End, Kernel) :-
    ( ground(Begin) -> true ; format4__throw(type_error(integer, Begin)) ),      % so not inside somewhere
    ( nonvar(Shape), Shape = shape(Width, Values) -> true ; format4__wrong(shape, Shape) ),
    format4__float(R, Float),
    ( Float > 0, Float =< 1 -> true ; format4__throw(domain_error(correlation, R)) ),
    Least is min(Float, 0.999999999999),      % so that an exact copy reaches 1, despite rounding
    (   ground(Values), format4__shape_sums(Values, 0, K, 0, Sum, 0, Squares), K >= 3, K =< 32,
        Q is float(K * Squares - Sum * Sum), Q > 0
    ->  findall(Weight, ( format4__member(Value, Values), Weight is float(K * Value - Sum) ), [_|Weights]),
        Blocks is float(K),
        format4__batched(Weights, Batches),
        Kernel = shape(Width, K, pattern(Batches, Blocks, Q, Least))
    ;   format4__throw(domain_error(shape, Shape))
    ).

format4__shape_sums([], K, K, Sum, Sum, Squares, Squares).
format4__shape_sums([Value|Values], K0, K, Sum0, Sum, Squares0, Squares) :-
    format4__whole(Value, -1000000, 1000000),
    K1 is K0 + 1,
    Sum1 is Sum0 + Value,
    Squares1 is Squares0 + Value * Value,
    format4__shape_sums(Values, K1, K, Sum1, Sum, Squares1, Squares).

format4__decide(shape(Width, K, Pattern), Means, Size, Truth) :-
    (   Size < K * Width
    ->  Truth = false
    ;   Stride is max(1, Width // 2),
        Count is (Size - K * Width) // Stride + 1,
        Skip is Width - 1,
        Length is Size - Skip,
        format4__drop(Skip, Means, Later),
        (   Later == []
        ->  Chains = []
        ;   format4__unlinked(Width, Chains, Nexts),
            format4__linked(Later, Length, Chains, Nexts)
        ),
        format4__stretches(Count, Chains, Stride, Pattern, false, Truth)
    ).

% A chain has a mean and those every Width positions after it, up to the first that is missing.
% Chains share their tails, so making one for each position takes linear time.
format4__unlinked(Count, Chains, Nexts) :-
    ( Count =:= 0 -> Chains = Nexts ; Chains = [_|More], Fewer is Count - 1, format4__unlinked(Fewer, More, Nexts) ).

format4__linked(Means, Left, Chains, Nexts) :-
    (   Left > 0, Means = [Mean|Later]
    ->  Nexts = [Next|MoreNexts],
        ( float(Mean) -> Chains = [[Mean|Next]|More] ; Chains = [[]|More] ),
        Fewer is Left - 1,
        format4__linked(Later, Fewer, More, MoreNexts)
    ;   Nexts = [],
        format4__repeated(Chains, [], Chains)
    ).

% This is where a model spends most of its time. Half of the stretches fail on the sign of Cross alone.
format4__stretches(Count, Chains, Stride, Pattern, IfNone, Truth) :-
    (   Count =:= 0
    ->  Truth = IfNone
    ;   Chains = [Chain|Next]
    ->  Fewer is Count - 1,
        ( Stride == 1 -> Later = Next ; format4__drop(Stride, Chains, Later) ),
        Pattern = pattern(Weights, K, Q, Least),
        (   Chain = [First|Means], format4__cross(Weights, Means, First, 0.0, Cross)
        ->  (   Cross > 0.0,
                format4__moments(Weights, Means, First, 0.0, 0.0, Total, Squares),
                Spread is (K * Squares - Total * Total) / Q,
                Spread > 0.0,
                Cross / Q / sqrt(Spread) >= Least
            ->  Truth = true
            ;   format4__stretches(Fewer, Later, Stride, Pattern, IfNone, Truth)
            )
        ;   format4__stretches(Fewer, Later, Stride, Pattern, unknown, Truth)
        )
    ;   Truth = unknown
    ).

% The sums go from the left, as in numpy, but several blocks at a time. They fail at a gap.
format4__batched(Weights, Batches) :-
    (   Weights = [A, B, C, D|Rest] -> Batches = four(A, B, C, D, More), format4__batched(Rest, More)
    ;   Weights = [A, B, C] -> Batches = three(A, B, C)
    ;   Weights = [A|Rest] -> Batches = one(A, More), format4__batched(Rest, More)
    ;   Batches = none
    ).

format4__cross(none, _, _, Cross, Cross).
format4__cross(one(A, Weights), [M1|Means], M0, Cross0, Cross) :-
    Cross1 is Cross0 + A * (M1 - M0),
    format4__cross(Weights, Means, M0, Cross1, Cross).
format4__cross(three(A, B, C), [M1, M2, M3|_], M0, Cross0, Cross) :-
    Cross is Cross0 + A * (M1 - M0) + B * (M2 - M0) + C * (M3 - M0).
format4__cross(four(A, B, C, D, Weights), [M1, M2, M3, M4|Means], M0, Cross0, Cross) :-
    Cross1 is Cross0 + A * (M1 - M0) + B * (M2 - M0) + C * (M3 - M0) + D * (M4 - M0),
    format4__cross(Weights, Means, M0, Cross1, Cross).

format4__moments(none, _, _, Total, Squares, Total, Squares).
format4__moments(one(_, Weights), [M1|Means], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0,
    Total1 is Total0 + D1,
    Squares1 is Squares0 + D1 * D1,
    format4__moments(Weights, Means, M0, Total1, Squares1, Total, Squares).
format4__moments(three(_, _, _), [M1, M2, M3|_], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0, D2 is M2 - M0, D3 is M3 - M0,
    Total is Total0 + D1 + D2 + D3,
    Squares is Squares0 + D1 * D1 + D2 * D2 + D3 * D3.
format4__moments(four(_, _, _, _, Weights), [M1, M2, M3, M4|Means], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0, D2 is M2 - M0, D3 is M3 - M0, D4 is M4 - M0,
    Total1 is Total0 + D1 + D2 + D3 + D4,
    Squares1 is Squares0 + D1 * D1 + D2 * D2 + D3 * D3 + D4 * D4,
    format4__moments(Weights, Means, M0, Total1, Squares1, Total, Squares).

% stays: false once two points are over Amount apart, and else true if no point is missing.

format4__predicate(stays(_, V, Begin, End, D), V, Begin, End, range(Amount)) :-
    format4__float(D, Amount),
    ( Amount =:= 0 -> true ; format4__numeric(V) ).       % a state variable can stay the same

format4__decide(range(Amount), Points, Size, Truth) :-
    format4__range(Points, Size, 1.0e300, -1.0e300, Amount, true, Truth).

format4__slide(range(Amount), Points, Size, True, False) :-
    format4__too_wide(Points, 0, queue([], [], 1.0e300, -1.0e300), Amount, Stretches),
    format4__holding(1, Stretches, Size, False),
    format4__sides(Points, 0, -1.0e300, 1.0e300, Present, _),
    format4__holding(Size, Present, Size, Whole),
    format4__complement(False, Narrow),
    format4__intersection(Whole, Narrow, True).

format4__range(Points, Left, Min0, Max0, Amount, IfNarrow, Truth) :-
    (   Left > 0, Points = [Point|Rest]
    ->  Fewer is Left - 1,
        (   atom(Point)
        ->  format4__range(Rest, Fewer, Min0, Max0, Amount, unknown, Truth)
        ;   Point >= Min0, Point =< Max0
        ->  format4__range(Rest, Fewer, Min0, Max0, Amount, IfNarrow, Truth)
        ;   Min is min(Min0, Point),
            Max is max(Max0, Point),
            ( Max - Min > Amount -> Truth = false ; format4__range(Rest, Fewer, Min, Max, Amount, IfNarrow, Truth) )
        )
    ;   Left =:= 0
    ->  Truth = IfNarrow
    ;   Truth = unknown
    ).

% The shortest stretch from each point that is wider than Amount. The points since its start wait in
% queue(Older, Newer, Min, Max). Newer is latest first, and Min and Max are its extremes. Older is earliest
% first, and each entry has the extremes from there to its end. So each point is handled three times.
format4__too_wide([], _, _, _, []).
format4__too_wide([Point|Points], P, Queue0, Amount, Stretches) :-
    (   atom(Point)
    ->  Queue = Queue0,
        Stretches = More
    ;   Queue0 = queue(Older, Newer, Min0, Max0),
        Min is min(Min0, Point),
        Max is max(Max0, Point),
        format4__narrowed(Older, [P-Point|Newer], Min, Max, P, Amount, Queue, Stretches, More)
    ),
    Next is P + 1,
    format4__too_wide(Points, Next, Queue, Amount, More).

format4__narrowed(Older, Newer, Min, Max, Last, Amount, Queue, Stretches, Tail) :-
    (   Older = [from(First, Least, Most)|Later], max(Max, Most) - min(Min, Least) > Amount
    ->  Stretches = [First-Last|More],
        format4__narrowed(Later, Newer, Min, Max, Last, Amount, Queue, More, Tail)
    ;   Older == [], Newer \== []
    ->  format4__turned(Newer, 1.0e300, -1.0e300, [], Turned),
        format4__narrowed(Turned, [], 1.0e300, -1.0e300, Last, Amount, Queue, Stretches, Tail)
    ;   Queue = queue(Older, Newer, Min, Max),
        Stretches = Tail
    ).

format4__turned([], _, _, Older, Older).
format4__turned([P-Point|Newer], Min0, Max0, Older0, Older) :-
    Min is min(Min0, Point),
    Max is max(Max0, Point),
    format4__turned(Newer, Min, Max, [from(P, Min, Max)|Older0], Older).

% Lists, declarations and errors.

format4__drop(Count, List, Rest) :-
    (   Count >= 8, List = [_, _, _, _, _, _, _, _|Tail]
    ->  Fewer is Count - 8,
        format4__drop(Fewer, Tail, Rest)
    ;   Count >= 1, List = [_|Tail]
    ->  Fewer is Count - 1,
        format4__drop(Fewer, Tail, Rest)
    ;   Rest = List
    ).

format4__take(Count, List, Start) :-
    (   Count > 0, List = [Item|Rest]
    ->  Start = [Item|More],
        Fewer is Count - 1,
        format4__take(Fewer, Rest, More)
    ;   Start = []
    ).

format4__nth(Number, List, Item) :-
    Before is Number - 1,
    format4__drop(Before, List, [Item|_]).

format4__member(Item, [First|Rest]) :- format4__member(Rest, First, Item).

format4__member(_, Item, Item).
format4__member([Next|Rest], _, Item) :- format4__member(Rest, Next, Item).

% These two search by backtracking, since Trealla frees a long atom too soon if a last call hands it on.
format4__among(Item, List) :- format4__member(Other, List), Other == Item, !.

format4__lookup(Pairs, Key, Value) :- format4__member(Other-Found, Pairs), Other == Key, !, Value = Found.

format4__numbered([], _, []).
format4__numbered([Item|Items], Number, [Item-Number|Pairs]) :-
    Next is Number + 1,
    format4__numbered(Items, Next, Pairs).

format4__paired([], [], []).
format4__paired([Key|Keys], [Value|Values], [Key-Value|Pairs]) :- format4__paired(Keys, Values, Pairs).

% Pairs with equal keys stay in their order. ISO asks that of keysort/2, but Trealla's does not do it.
format4__by_key(Pairs, Sorted) :-
    format4__with_places(Pairs, 1, Placed),
    keysort(Placed, InOrder),
    format4__without_places(InOrder, Sorted).

format4__with_places([], _, []).
format4__with_places([Key-Value|Pairs], Place, [(Key-Place)-Value|Placed]) :-
    Next is Place + 1,
    format4__with_places(Pairs, Next, Placed).

format4__without_places([], []).
format4__without_places([(Key-_)-Value|Placed], [Key-Value|Pairs]) :- format4__without_places(Placed, Pairs).

% Groups has Key-Values for each key of Pairs, in the order of the keys.
format4__grouped(Pairs, Groups) :-
    format4__by_key(Pairs, Sorted),
    format4__groups(Sorted, Groups).

format4__groups([], []).
format4__groups([Key-Value|Pairs], [Key-[Value|Values]|Groups]) :-
    format4__group(Pairs, Key, Values, Rest),
    format4__groups(Rest, Groups).

format4__group(Pairs, Key, Values, Rest) :-
    (   Pairs = [Other-Value|More], Other == Key
    ->  Values = [Value|Others],
        format4__group(More, Key, Others, Rest)
    ;   Values = [],
        Rest = Pairs
    ).

% Keep of Goal only what it binds in Term. That frees its memory where there is no garbage collector.
% The result is unified afterwards, since Trealla crashes on long quoted atoms in a bound third argument.
format4__keep(Term, Goal) :- findall(Term, Goal, Found), Found = [Term].

% The same for a long result, which SWI-Prolog would take longer to copy than to collect around.
format4__tidily(Term, Goal) :- ( current_prolog_flag(dialect, swi) -> call(Goal) ; format4__keep(Term, Goal) ).

% Trealla can merge distinct variables when it copies a term that many calls have built. It does not once they
% are replaced by variables that were all made together.
format4__storable(Term, Stored) :-
    term_variables(Term, Variables),
    length(Variables, Count),
    (   copy_term(Term, Copy), term_variables(Copy, Copied), length(Copied, Count)
    ->  Stored = Term
    ;   length(Fresh, Count),
        format4__paired(Variables, Fresh, Renaming),
        format4__renamed([Term], Renaming, [Stored])
    ).

format4__renamed([], _, []).
format4__renamed([Term|Terms], Renaming, [New|News]) :-
    (   var(Term) -> format4__lookup(Renaming, Term, New)
    ;   compound(Term) -> Term =.. [Name|Parts], format4__renamed(Parts, Renaming, Others), New =.. [Name|Others]
    ;   New = Term
    ),
    format4__renamed(Terms, Renaming, News).

% Call a predicate that may not exist, or else call Otherwise. To declare it would erase its facts in
% GNU Prolog. The goal is taken out of a term so that SWI-Prolog's make/0 does not report it as undefined.
format4__try(Term, Otherwise) :-
    arg(1, goal(Term), Goal),
    catch(Goal, error(existence_error(procedure, Missing), Context),
          format4__absent(Goal, Missing, Context, Otherwise)).

format4__absent(Goal, Missing, Context, Otherwise) :-
    ( Goal = _:Head -> true ; Head = Goal ),
    functor(Head, Name, Arity),
    (   ( Missing = Name/Arity ; Missing = _:Name/Arity )
    ->  call(Otherwise)
    ;   throw(error(existence_error(procedure, Missing), Context))
    ).

% The user's own facts and rules, which must exist in the first case, and may in the second.
format4__users(Home, Head) :-
    functor(Head, Name, Arity),
    format4__qualified(Home, Head, Goal),
    format4__try(Goal, format4__throw(existence_error(procedure, Name/Arity))).

format4__users_if_any(Home, Head) :-
    format4__qualified(Home, Head, Goal),
    format4__try(Goal, fail).

format4__fact(Fact) :- format4__try(Fact, fail).

% True if Fact is declared. A second declaration is an error.
format4__declared(Fact) :-
    \+ \+ format4__fact(Fact),      % where findall/3 finds nothing, Trealla frees the long atoms of its template
    findall(Fact, format4__fact(Fact), [First|Others]),
    ( Others = [Second|_] -> format4__throw(permission_error(repeat, declaration, Second)) ; Fact = First ).

format4__required(Fact) :-
    (   format4__declared(Fact)
    ->  true
    ;   functor(Fact, Name, Arity),
        format4__throw(existence_error(declaration, Name/Arity))
    ).

format4__whole(Number, Least, Most) :-
    (   \+ integer(Number) -> format4__wrong(integer, Number)
    ;   Number >= Least, Number =< Most -> true
    ;   format4__throw(domain_error(between(Least, Most), Number))
    ).

format4__positive(Count) :- format4__whole(Count, 1, 10000000).

format4__float(Number, Float) :-
    ( number(Number) -> Float is float(Number) ; format4__wrong(number, Number) ).

% The float comes first, since Trealla cannot compare an integer past 32 bits with one.
format4__in_bounds(Number, Float) :- Float is float(Number), abs(Float) =< 1.0e150.

format4__wrong(Type, Culprit) :-
    ( var(Culprit) -> format4__throw(instantiation_error) ; format4__throw(type_error(Type, Culprit)) ).

% On its way out, an error gains the place in the model that it is about, and then the user's goal.
format4__throw(Error) :- throw(format4__error(Error, _)).

format4__within(Place, Goal) :-
    catch(Goal, format4__error(Error, _), throw(format4__error(Error, Place))).

format4__public(Indicator, Goal) :-
    catch(Goal, format4__error(Error, Place), throw(error(Error, context(Indicator, Place)))).

% A file that includes this one would otherwise keep the flag, and lose its assertions.
:- if(current_prolog_flag(dialect, swi)).
:- nb_getval(format4__optimise, Before), nb_delete(format4__optimise), set_prolog_flag(optimise, Before).
:- endif.
format4__comment(E, abnormal(power), not(always(E, power - power_expected, between(-500.0, 500.0), now, now)), 'power is off its curve').
% The checksum by which ilpboost tells that nobody has edited the lines above: a5c2b6cd3512c22f
% ---- ilpboost runtime: end ----
