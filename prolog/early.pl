% When the class of an unfinished series is decided.

model__final(Program, Series, Class) :-
    model__scores(Program, Series, Scores, Decided),
    Decided > 0,
    model__ranked(Scores, Winner, _, _),
    model__safe(Program, any, Winner),
    model__label(Program, Winner, Class).

% The first stop whose lead is reached decides. Once a window is full, its class does.
model__early(Program, Series, Class) :-
    model__length(Series, Length),
    findall(Points-Lead, ( model__fact(model_stop(Points, Lead)), Points =< Length ), Unsorted),
    keysort(Unsorted, Stops),
    (   model__fact(model_window(Window)), Length >= Window
    ->  model__class(Program, Series, Class)
    ;   model__member(Stop, Stops),
        model__passed(Stop, Program, Series, Winner)
    ->  model__label(Program, Winner, Class)
    ;   \+ \+ model__class(Program, Series, _),      % which a suspect variable may deny
        model__final(Program, Series, Class)
    ).

model__passed(Points-Needed, Program, Series, Winner) :-
    findall(Variable-Start, ( model__member(Variable-All, Series), model__take(Points, All, Start) ), Prefix),
    model__judged(Program, Prefix, series, _, _, class(Winner, _, Lead)),
    model__millionths(Needed, Millionths),
    Lead >= Millionths.
