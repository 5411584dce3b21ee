% Regions. Each comes down to the values with Low < V =< High.

%!  model__bounds(+Region, +Signal, -Low, -High) is det.
model__bounds(Region, Signal, Low, High) :-
    (   \+ ground(Region)
    ->  model__throw(instantiation_error)
    ;   atom(Region)
    ->  (   model__declared(model_region(Signal, Region, Inline))
        ->  ( compound(Inline) -> model__valued(Inline, Plain) ; model__wrong(region, Inline) ),
            model__bounds(Plain, Signal, Low, High)
        ;   model__throw(existence_error(region, Signal-Region))
        )
    ;   Region = equals(Word), atom(Signal), model__kind(Signal, words(Indices))
    ->  model__word_index(Indices, Word, Index),
        model__inline(equals(Index), Low, High)
    ;   model__numeric(Signal),
        model__inline(Region, Low, High)
    ->  true
    ;   ( Region = region(First), Last = First ; Region = region(First, Last) )
    ->  (   model__declared(model_cuts(Signal, Cuts))
        ->  model__numbered_region(Cuts, First, Last, Low, High)
        ;   model__throw(existence_error(cuts, Signal))
        )
    ;   model__throw(type_error(region, Region))     % such as 1_4, which may have been read as 14
    ).

% No point comes near 1.0e300, so it serves as infinity, which ISO Prolog lacks.
model__inline(above(T), Low, 1.0e300) :- model__float(T, Low).
model__inline(at_least(T), Low, 1.0e300) :- model__just_under(T, Low).
model__inline(below(T), -1.0e300, High) :- model__just_under(T, High).
model__inline(at_most(T), -1.0e300, High) :- model__float(T, High).
model__inline(equals(T), Low, High) :- model__just_under(T, Low), model__float(T, High).
model__inline(between(From, To), Low, High) :-
    model__float(From, Low),
    model__float(To, High),
    ( Low < High -> true ; model__throw(domain_error(region, between(From, To))) ).

% The next float down. ISO Prolog has no nextafter, so a step is halved for as long as it has an effect.
model__just_under(Number, Under) :-
    model__float(Number, Given),
    Float is max(Given, -1.0e300),
    Step is max(abs(Float) * 1.0e-15, 1.0e-300),
    model__least_step(Float, Step, Under).

model__least_step(Float, Step, Under) :-
    Half is Step / 2.0,
    ( Float - Half < Float -> model__least_step(Float, Half, Under) ; Under is Float - Step ).

model__numbered_region(Cuts, First, Last, Low, High) :-
    ( Cuts = [_|_], model__rising(Cuts, Edges) -> true ; model__throw(domain_error(rising_cuts, Cuts)) ),
    length(Edges, Regions),
    model__whole(First, 1, Regions),
    model__whole(Last, First, Regions),
    model__nth(First, [-1.0e300|Edges], Low),
    model__nth(Last, Edges, High).

model__rising([], [1.0e300]).
model__rising([Cut|Cuts], [Edge, Next|Edges]) :-
    model__float(Cut, Edge),
    model__rising(Cuts, [Next|Edges]),
    ( Cuts == [] -> true ; Edge < Next ).
