% lasts, episodes and enters: how long the points stay in a region, and how often they get there.

model__predicate(lasts(_, V, Region, Begin, End, N), V, Begin, End, lasts(Low, High, N)) :-
    model__bounds(Region, V, Low, High),
    model__positive(N).
model__predicate(episodes(_, V, Region, Begin, End, N), V, Begin, End, episodes(Low, High, N)) :-
    model__bounds(Region, V, Low, High),
    model__positive(N).
model__predicate(enters(_, V, Region, Begin, End, N), V, Begin, End, enters(Low, High, N)) :-
    \+ model__fact(model_define(enters(_, _, _, _, _, _), _)),      % the model's own definition comes first
    model__bounds(Region, V, Low, High),
    model__positive(N).

% True if N points in a row are inside, and false if no N in a row are each inside or missing.
model__slide(lasts(Low, High, N), Points, Size, True, False) :-
    model__sides(Points, 0, Low, High, Inside, Outside),
    model__set(Inside, Runs),
    model__overlapping(Runs, N, Size, True),
    model__complement(Outside, PossibleRuns),
    model__overlapping(PossibleRuns, N, Size, Possible),
    model__complement(Possible, False).

% Starts are where an interval of Size points shares N of them with one of Runs.
model__overlapping(Runs, N, Size, Starts) :-
    findall(Earliest-Latest,
            ( N =< Size,
              model__member(From-To, Runs),
              Latest is To - N + 1,
              Latest >= From,
              Earliest is From + N - Size
            ),
            Stretches),
    model__set(Stretches, Starts).

% N episodes are a point inside, or N - 1 breaks between episodes. A point is wasted if it is outside, or
% only continues an episode. Each other point starts one or is missing, so N of those must be left.
model__slide(episodes(Low, High, N), Points, Size, True, False) :-
    model__episodes(Points, 0, Low, High, none, Breaks, Wasted),
    (   N =:= 1
    ->  model__sides(Points, 0, Low, High, Inside, _),
        model__holding(1, Inside, Size, True)
    ;   Needed is N - 1,
        model__holding(Needed, Breaks, Size, True)
    ),
    Fatal is Size - N + 1,
    model__holding(Fatal, Wasted, Size, False).

% The state is `none` until a point is inside, and then in(P) or out(P), with the last position inside.
model__episodes([], _, _, _, _, [], []).
model__episodes([Point|Points], P, Low, High, State0, Breaks0, Wasted0) :-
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
    model__episodes(Points, Next, Low, High, State, Breaks, Wasted).

% An entry is a stretch from a point outside to the next present point, if that is inside. A step from one
% position to the next is ruled out as an entry if it starts inside or ends outside, and N steps must be left.
model__slide(enters(Low, High, N), Points, Size, True, False) :-
    model__entries(Points, 0, Low, High, none, Entries, Steps),
    model__holding(N, Entries, Size, True),
    sort(Steps, RuledOut),      % a step from inside to outside is there twice
    Fatal is Size - N,
    model__holding(Fatal, RuledOut, Size, False).

% The state is out(P) if the last present point was outside, at P, and else `none`.
model__entries([], _, _, _, _, [], []).
model__entries([Point|Points], P, Low, High, State0, Entries0, Steps0) :-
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
    model__entries(Points, Next, Low, High, State, Entries, Steps).
