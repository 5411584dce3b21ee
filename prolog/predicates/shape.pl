% resembles: some stretch of K blocks has means that correlate with a shape of K whole numbers.

model__predicate(resembles(_, V, Shape, Begin, End, R), mean(V, Width), Begin, End, Kernel) :-
    ( ground(Begin) -> true ; model__throw(type_error(integer, Begin)) ),      % so not inside somewhere
    ( nonvar(Shape), Shape = shape(Width, Values) -> true ; model__wrong(shape, Shape) ),
    model__float(R, Float),
    ( Float > 0, Float =< 1 -> true ; model__throw(domain_error(correlation, R)) ),
    Least is min(Float, 0.999999999999),      % so that an exact copy reaches 1, despite rounding
    (   ground(Values), model__shape_sums(Values, 0, K, 0, Sum, 0, Squares), K >= 3, K =< 32,
        Q is float(K * Squares - Sum * Sum), Q > 0
    ->  findall(Weight, ( model__member(Value, Values), Weight is float(K * Value - Sum) ), [_|Weights]),
        Blocks is float(K),
        model__batched(Weights, Batches),
        Kernel = shape(Width, K, pattern(Batches, Blocks, Q, Least))
    ;   model__throw(domain_error(shape, Shape))
    ).

model__shape_sums([], K, K, Sum, Sum, Squares, Squares).
model__shape_sums([Value|Values], K0, K, Sum0, Sum, Squares0, Squares) :-
    model__whole(Value, -1000000, 1000000),
    K1 is K0 + 1,
    Sum1 is Sum0 + Value,
    Squares1 is Squares0 + Value * Value,
    model__shape_sums(Values, K1, K, Sum1, Sum, Squares1, Squares).

model__decide(shape(Width, K, Pattern), Means, Size, Truth) :-
    (   Size < K * Width
    ->  Truth = false
    ;   Stride is max(1, Width // 2),
        Count is (Size - K * Width) // Stride + 1,
        Skip is Width - 1,
        Length is Size - Skip,
        model__drop(Skip, Means, Later),
        (   Later == []
        ->  Chains = []
        ;   model__unlinked(Width, Chains, Nexts),
            model__linked(Later, Length, Chains, Nexts)
        ),
        model__stretches(Count, Chains, Stride, Pattern, false, Truth)
    ).

% A chain has a mean and those every Width positions after it, up to the first that is missing.
% Chains share their tails, so making one for each position takes linear time.
model__unlinked(Count, Chains, Nexts) :-
    ( Count =:= 0 -> Chains = Nexts ; Chains = [_|More], Fewer is Count - 1, model__unlinked(Fewer, More, Nexts) ).

model__linked(Means, Left, Chains, Nexts) :-
    (   Left > 0, Means = [Mean|Later]
    ->  Nexts = [Next|MoreNexts],
        ( float(Mean) -> Chains = [[Mean|Next]|More] ; Chains = [[]|More] ),
        Fewer is Left - 1,
        model__linked(Later, Fewer, More, MoreNexts)
    ;   Nexts = [],
        model__repeated(Chains, [], Chains)
    ).

% This is where a model spends most of its time. Half of the stretches fail on the sign of Cross alone.
model__stretches(Count, Chains, Stride, Pattern, IfNone, Truth) :-
    (   Count =:= 0
    ->  Truth = IfNone
    ;   Chains = [Chain|Next]
    ->  Fewer is Count - 1,
        ( Stride == 1 -> Later = Next ; model__drop(Stride, Chains, Later) ),
        Pattern = pattern(Weights, K, Q, Least),
        (   Chain = [First|Means], model__cross(Weights, Means, First, 0.0, Cross)
        ->  (   Cross > 0.0,
                model__moments(Weights, Means, First, 0.0, 0.0, Total, Squares),
                Spread is (K * Squares - Total * Total) / Q,
                Spread > 0.0,
                Cross / Q / sqrt(Spread) >= Least
            ->  Truth = true
            ;   model__stretches(Fewer, Later, Stride, Pattern, IfNone, Truth)
            )
        ;   model__stretches(Fewer, Later, Stride, Pattern, unknown, Truth)
        )
    ;   Truth = unknown
    ).

% The sums go from the left, as in numpy, but several blocks at a time. They fail at a gap.
model__batched(Weights, Batches) :-
    (   Weights = [A, B, C, D|Rest] -> Batches = four(A, B, C, D, More), model__batched(Rest, More)
    ;   Weights = [A, B, C] -> Batches = three(A, B, C)
    ;   Weights = [A|Rest] -> Batches = one(A, More), model__batched(Rest, More)
    ;   Batches = none
    ).

model__cross(none, _, _, Cross, Cross).
model__cross(one(A, Weights), [M1|Means], M0, Cross0, Cross) :-
    Cross1 is Cross0 + A * (M1 - M0),
    model__cross(Weights, Means, M0, Cross1, Cross).
model__cross(three(A, B, C), [M1, M2, M3|_], M0, Cross0, Cross) :-
    Cross is Cross0 + A * (M1 - M0) + B * (M2 - M0) + C * (M3 - M0).
model__cross(four(A, B, C, D, Weights), [M1, M2, M3, M4|Means], M0, Cross0, Cross) :-
    Cross1 is Cross0 + A * (M1 - M0) + B * (M2 - M0) + C * (M3 - M0) + D * (M4 - M0),
    model__cross(Weights, Means, M0, Cross1, Cross).

model__moments(none, _, _, Total, Squares, Total, Squares).
model__moments(one(_, Weights), [M1|Means], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0,
    Total1 is Total0 + D1,
    Squares1 is Squares0 + D1 * D1,
    model__moments(Weights, Means, M0, Total1, Squares1, Total, Squares).
model__moments(three(_, _, _), [M1, M2, M3|_], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0, D2 is M2 - M0, D3 is M3 - M0,
    Total is Total0 + D1 + D2 + D3,
    Squares is Squares0 + D1 * D1 + D2 * D2 + D3 * D3.
model__moments(four(_, _, _, _, Weights), [M1, M2, M3, M4|Means], M0, Total0, Squares0, Total, Squares) :-
    D1 is M1 - M0, D2 is M2 - M0, D3 is M3 - M0, D4 is M4 - M0,
    Total1 is Total0 + D1 + D2 + D3 + D4,
    Squares1 is Squares0 + D1 * D1 + D2 * D2 + D3 * D3 + D4 * D4,
    model__moments(Weights, Means, M0, Total1, Squares1, Total, Squares).
