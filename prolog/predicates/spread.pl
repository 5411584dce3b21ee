% stays: false once two points are over Amount apart, and else true if no point is missing.

model__predicate(stays(_, V, Begin, End, D), V, Begin, End, range(Amount)) :-
    model__float(D, Amount),
    ( Amount =:= 0 -> true ; model__numeric(V) ).       % a state variable can stay the same

model__decide(range(Amount), Points, Size, Truth) :-
    model__range(Points, Size, 1.0e300, -1.0e300, Amount, true, Truth).

model__slide(range(Amount), Points, Size, True, False) :-
    model__too_wide(Points, 0, queue([], [], 1.0e300, -1.0e300), Amount, Stretches),
    model__holding(1, Stretches, Size, False),
    model__sides(Points, 0, -1.0e300, 1.0e300, Present, _),
    model__holding(Size, Present, Size, Whole),
    model__complement(False, Narrow),
    model__intersection(Whole, Narrow, True).

model__range(Points, Left, Min0, Max0, Amount, IfNarrow, Truth) :-
    (   Left > 0, Points = [Point|Rest]
    ->  Fewer is Left - 1,
        (   atom(Point)
        ->  model__range(Rest, Fewer, Min0, Max0, Amount, unknown, Truth)
        ;   Point >= Min0, Point =< Max0
        ->  model__range(Rest, Fewer, Min0, Max0, Amount, IfNarrow, Truth)
        ;   Min is min(Min0, Point),
            Max is max(Max0, Point),
            ( Max - Min > Amount -> Truth = false ; model__range(Rest, Fewer, Min, Max, Amount, IfNarrow, Truth) )
        )
    ;   Left =:= 0
    ->  Truth = IfNarrow
    ;   Truth = unknown
    ).

% The shortest stretch from each point that is wider than Amount. The points since its start wait in
% queue(Older, Newer, Min, Max). Newer is latest first, and Min and Max are its extremes. Older is earliest
% first, and each entry has the extremes from there to its end. So each point is handled three times.
model__too_wide([], _, _, _, []).
model__too_wide([Point|Points], P, Queue0, Amount, Stretches) :-
    (   atom(Point)
    ->  Queue = Queue0,
        Stretches = More
    ;   Queue0 = queue(Older, Newer, Min0, Max0),
        Min is min(Min0, Point),
        Max is max(Max0, Point),
        model__narrowed(Older, [P-Point|Newer], Min, Max, P, Amount, Queue, Stretches, More)
    ),
    Next is P + 1,
    model__too_wide(Points, Next, Queue, Amount, More).

model__narrowed(Older, Newer, Min, Max, Last, Amount, Queue, Stretches, Tail) :-
    (   Older = [from(First, Least, Most)|Later], max(Max, Most) - min(Min, Least) > Amount
    ->  Stretches = [First-Last|More],
        model__narrowed(Later, Newer, Min, Max, Last, Amount, Queue, More, Tail)
    ;   Older == [], Newer \== []
    ->  model__turned(Newer, 1.0e300, -1.0e300, [], Turned),
        model__narrowed(Turned, [], 1.0e300, -1.0e300, Last, Amount, Queue, Stretches, Tail)
    ;   Queue = queue(Older, Newer, Min, Max),
        Stretches = Tail
    ).

model__turned([], _, _, Older, Older).
model__turned([P-Point|Newer], Min0, Max0, Older0, Older) :-
    Min is min(Min0, Point),
    Max is max(Max0, Point),
    model__turned(Newer, Min, Max, [from(P, Min, Max)|Older0], Older).
