% The checks that Python makes of a model's declarations, since the file may have been edited by hand.

model__check_declarations :-
    (   model__fact(model__stray(Indicator))
    ->  model__throw(domain_error(declaration, Indicator))
    ;   model__required(model_classes(Classes)),
        model__required(model_variables(Variables)),
        \+ ( model__requirement(Fact, Classes, Variables, Check),
             model__fact(Fact),
             functor(Fact, Name, Arity),
             \+ model__within(Name/Arity, model__check(Fact, Check))
           )
    ).

model__check(Fact, Check) :-
    ( call(Check) -> true ; model__throw(domain_error(declaration, Fact)) ).

% One clause for each declaration: what must hold of it. model__declared/1 refuses a second one.
model__requirement(model_format(N), _, _, ( model__declared(model_format(_)), model__whole(N, 1, 4) )).
model__requirement(model_classes(Classes), _, _, ( model__distinct(atom, Classes) ; model__distinct(number, Classes) )).
model__requirement(model_variables(Names), _, _, model__distinct(atom, Names)).
model__requirement(model_states(V, Words), _, Vs,
                ( model__among(V, Vs), model__distinct(atom, Words), \+ model__among(missing, Words) )).
model__requirement(model_optional(V), _, Vs, model__among(V, Vs)).
model__requirement(model_step(Step), _, _, ( model__declared(model_step(_)), number(Step), Step > 0 )).
model__requirement(model_window(N), _, _, model__positive(N)).
model__requirement(model_hold(V, N), _, Vs, ( model__among(V, Vs), ( N == always ; model__whole(N, 0, 10000000) ) )).
model__requirement(model_normal(Class), Classes, _, ( model__declared(model_normal(_)), model__among(Class, Classes) )).
model__requirement(model_confirm(N), _, _, ( model__declared(model_confirm(_)), model__positive(N) )).
model__requirement(model_range(V, Low, High, Kind), _, Vs,
                ( model__among(V, Vs), number(Low), number(High), Low =< High, model__flatness(Kind) )).
model__requirement(model_let(Name, _), _, Vs, ( atom(Name), \+ model__among(Name, Vs) )).
model__requirement(model_define(Use, _), _, _,
                ( compound(Use), Use =.. [_|Arguments], term_variables(Use, Variables), Arguments == Variables )).
model__requirement(model_probabilities(Kind), _, _,
                ( model__declared(model_probabilities(_)), model__among(Kind, [softmax, shares]) )).
model__requirement(model_stop(N, Lead), _, _,
                ( model__positive(N), model__declared(model_stop(N, _)), model__millionths(Lead, _), Lead >= 0 )).

% The end of a range: where the variable may be flat.
model__flatness(Kind) :-
    ground(Kind),
    (   Kind = flat_at([First|Others])
    ->  \+ ( model__member(Rest, [First|Others]), \+ ( model__rest(Rest, Low, High), Low =< High ) )
    ;   model__among(Kind, [varies, may_be_flat])
    ).

% A rest is a value, or a list of the two ends of a stretch.
model__rest(Rest, Low, High) :-
    ( number(Rest) -> From = Rest, To = Rest ; Rest = [From, To] ),
    model__float(From, Low),
    model__float(To, High).

% True if Items is a list, not empty, of different things of one Type. 1 and 1.0 are the same.
model__distinct(Type, Items) :-
    ground(Items),
    findall(Key, ( model__member(Item, Items), call(Type, Item), model__identity(Item, Key) ), Keys),
    sort(Keys, [_|Others]),
    length(Others, Count),
    model__drop(Count, Items, [_]).

model__identity(Item, Key) :-
    ( float(Item), abs(Item) < 1.0e18, Item =:= float(truncate(Item)) -> Key is truncate(Item) ; Key = Item ).

% A misspelt fact defines a predicate of its own, in the model's file and with the model's prefix.
% It is looked for once, after loading, where the system can tell which file a predicate came from.
:- dynamic(model__stray/1).
:- initialization(model__note_strays).

model__note_strays :-
    retractall(model__stray(_)),
    \+ ( model__file_of(model__note_strays, File),
         current_predicate(Name/Arity),
         model__public_name(model_, Name),
         functor(Head, Name, Arity),
         model__file_of(Head, File),
         \+ predicate_property(Head, (dynamic)),
         \+ model__goal(Name/Arity),
         \+ assertz(model__stray(Name/Arity))
       ).

model__file_of(Head, File) :-
    predicate_property(Head, Property),
    ( Property = file(File) ; Property = prolog_file(File) ).

model__goal(Indicator) :-
    model__among(Indicator,
                 [ model_classify/2, model_scores/2, model_proba/2, model_explain/2, model_why/2, model_why_not/3,
                   model_early/2, model_final/2, model_start/1, model_step/5, model_alarms/2,
                   model_window_at/3, model_events/2, model_truth/2, model_holds/1, model_load/1 ]).
