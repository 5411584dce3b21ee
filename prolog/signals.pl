% Signals: variables, and what is computed from them. Each step is done in numpy's order, to the last bit.
% The points of a signal are a list of floats and `missing`, or constant(Point) if it reads no variable.

%!  model__signal(+Term, -Signal, -Variables, ?Tail) is det.
%   True if Signal is Term in the steps that compute it, with names written out, and it reads Variables.
model__signal(Term, Signal, Variables, Tail) :-
    (   var(Term)
    ->  model__throw(instantiation_error)
    ;   atom(Term)
    ->  (   model__declared(model_let(Term, Body))
        ->  model__operand(Body, Signal, Variables, Tail)
        ;   Signal = Term,
            Variables = [Term|Tail]
        )
    ;   number(Term)
    ->  ( model__in_bounds(Term, Float) -> true ; model__throw(domain_error(magnitude_up_to_1e150, Term)) ),
        Signal = constant(Float),
        Variables = Tail
    ;   model__written(Term, Operands, Signal, Check)
    ->  call(Check),
        (   Term = inside(Base, _)      % its region has been checked against the kind of its base
        ->  Operands = [_-Tested],
            model__signal(Base, Tested, Variables, Tail)
        ;   model__operands(Operands, Variables, Tail)
        ),
        (   Variables == Tail, Operands = [_], Term \= abs(_), Term \= -(_)
        ->  model__throw(domain_error(signal_with_a_variable, Term))
        ;   true
        )
    ;   model__wrong(signal, Term)
    ).

% One clause for each way to write a signal: its operands as Term-Signal, what it makes of them, and the goal
% that checks its other arguments. That goal is not run for a template, in which they may be unbound.
model__written(A + B, [A-X, B-Y], arithmetic(+, X, Y), true).
model__written(A - B, [A-X, B-Y], arithmetic(-, X, Y), true).
model__written(A * B, [A-X, B-Y], arithmetic(*, X, Y), true).
model__written(A / B, [A-X, B-Y], arithmetic(/, X, Y), true).
model__written(-(A), [A-X], arithmetic(*, constant(-1.0), X), true).
model__written(abs(A), [A-X], pointwise(abs, X), true).
model__written(wrap(A), [A-X], pointwise(wrap, X), true).
model__written(inside(A, Region), [A-X], pointwise(inside(Low, High), X),
               ( model__valued(Region, Plain), model__bounds(Plain, A, Low, High) )).
model__written(curve(A, Knots), [A-X], pointwise(curve(Tree), X), model__curve(Knots, Tree)).
model__written(lag(A, N), [A-X], lag(W, X), model__width(N, W)).
model__written(highest(A, N), [A-X], Highest, ( model__width(N, W), model__moving(max, W, X, Highest) )).
model__written(lowest(A, N), [A-X], Lowest, ( model__width(N, W), model__moving(min, W, X, Lowest) )).
model__written(total(A, N), [A-X], pointwise(same, Sum), ( model__width(N, W), model__moving(sum, W, X, Sum) )).
model__written(mean(A, N), [A-X], Mean, model__mean(N, _, X, Mean)).
model__written(slope(A, N), [A-X], change(W, Mean), model__mean(N, W, X, Mean)).
model__written(bend(A, N), [A-X], change(W, change(W, Mean)), model__mean(N, W, X, Mean)).
model__written(jerk(A, N), [A-X], change(W, change(W, change(W, Mean))), model__mean(N, W, X, Mean)).
model__written(Term, [A-X, B-Y], arithmetic(Name, X, Y), true) :-
    Term =.. [Name, A, Second|Others],
    ( Name == max ; Name == min ),
    ( Others == [] -> B = Second ; B =.. [Name, Second|Others] ).

model__width(Written, Width) :-
    model__valued(Written, Width),
    model__positive(Width).

model__mean(Written, Width, Base, Mean) :-
    model__width(Written, Width),
    ( Width =:= 1 -> Mean = Base ; Mean = mean(Width, Base) ).

% Signal is the sum, the max or the min of the last Width points of Base.
model__moving(Operation, Width, Base, Signal) :-
    ( Width =:= 1 -> Signal = Base ; Signal = moving(Operation, Width, Base) ).

%!  model__curve(+Knots, -Tree) is det.
%   True if Tree is a balanced search tree of the curve's pieces. A node is split(X, Below, AtOrAbove), and a
%   leaf is flat(Y) or line(X, Y, Width, Rise).
model__curve(Knots, split(First, flat(Level), Tree)) :-
    (   ground(Knots), Knots = [Knot|Later], Later = [_|_],
        model__knot(Knot, First, Level),
        model__pieces(Later, First, Level, Pieces)
    ->  model__search_tree(Pieces, Tree)
    ;   model__wrong(rising_points_of_a_curve, Knots)
    ).

model__knot(Knot, X, Y) :-
    Knot = [_, _],
    model__each_valued(Knot, [NumberX, NumberY]),
    number(NumberX),
    number(NumberY),
    model__in_bounds(NumberX, X),
    model__in_bounds(NumberY, Y).

% Each piece is paired with the X at which it starts.
model__pieces([], X, Y, [X-flat(Y)]).
model__pieces([Knot|Knots], X, Y, [X-line(X, Y, Width, Rise)|Pieces]) :-
    model__knot(Knot, NextX, NextY),
    NextX > X,
    Width is NextX - X,
    Rise is NextY - Y,
    model__pieces(Knots, NextX, NextY, Pieces).

model__search_tree(Pieces, Tree) :-
    (   Pieces = [_-Only]
    ->  Tree = Only
    ;   model__joined_in_pairs(Pieces, Fewer),
        model__search_tree(Fewer, Tree)
    ).

model__joined_in_pairs(Pieces, Joined) :-
    (   Pieces = [Start-Lower, Middle-Upper|Rest]
    ->  Joined = [Start-split(Middle, Lower, Upper)|More],
        model__joined_in_pairs(Rest, More)
    ;   Joined = Pieces
    ).

model__operands([], Tail, Tail).
model__operands([Term-Signal|Operands], Variables, Tail) :-
    model__operand(Term, Signal, Variables, Middle),
    model__operands(Operands, Middle, Tail).

model__operand(Term, Signal, Variables, Tail) :-
    model__signal(Term, Signal, Variables, Tail),
    model__numeric(Term).

% A state variable has no arithmetic, and no order.
model__numeric(Term) :-
    ( atom(Term), model__kind(Term, words(_)) -> model__throw(type_error(numeric_signal, Term)) ; true ).

%!  model__family(+Signal, -Base, -Width) is det.
%   True if Signal is the mean of Width points of Base, or a change of that mean.
model__family(Signal, Base, Width) :-
    (   Signal = mean(Width, Base) -> true
    ;   Signal = change(Width, Earlier), model__family(Earlier, Base, Width) -> true
    ;   Base = Signal, Width = 1
    ).

%!  model__recipe(+Signal, -Operation, -Sources) is semidet.
%   True if Operation makes the point of Signal at a position t from one point of each Source-Lag of Sources,
%   which is that at t - Lag. A variable has no recipe.
model__recipe(constant(Value), constant(Value), []).
model__recipe(arithmetic(Operator, A, B), Operator, [A-0, B-0]).
model__recipe(pointwise(Function, A), Function, [A-0]).
model__recipe(lag(Width, A), same, [A-Width]).
model__recipe(change(Width, A), change, [A-Width, A-0]).
model__recipe(mean(Width, A), divided_by(Divisor), [moving(sum, Width, A)-0]) :-
    Divisor is float(Width).
model__recipe(moving(Operation, Width, A), Operation, [Earlier-Lag, Later-0]) :-
    (   Operation \== sum       % the halves of a max or a min may overlap
    ->  Lag is Width // 2,
        LaterWidth is Width - Lag
    ;   ( Width mod 2 =:= 0 -> Lag is Width // 2 ; Lag = 1 ),
        LaterWidth = Lag
    ),
    EarlierWidth is Width - Lag,
    model__moving(Operation, EarlierWidth, A, Earlier),
    model__moving(Operation, LaterWidth, A, Later).

%!  model__computed(+Operation, +SourcePoints, -Point) is det.
%   True if Operation makes Point of SourcePoints, which has one point for each source. Any may be `missing`.
model__computed(Operation, SourcePoints, Point) :-
    (   SourcePoints = [A, B] -> model__of_pairs(Operation, [A], [B], [Point])
    ;   SourcePoints = [A] -> model__of_each(Operation, [A], [Point])
    ;   Operation = constant(Point)
    ).

% The operations on two points. Each fails where its result is missing.
model__operation(+, A, B, Result) :- Result is A + B, abs(Result) =< 1.0e150.
model__operation(-, A, B, Result) :- Result is A - B, abs(Result) =< 1.0e150.
model__operation(*, A, B, Result) :- Result is A * B, abs(Result) =< 1.0e150.
model__operation(/, A, B, Result) :-
    abs(A) < abs(B) * 1.0e155,      % else the division might throw
    Result is A / B,
    abs(Result) =< 1.0e150.
model__operation(max, A, B, Result) :- Result is max(A, B).
model__operation(min, A, B, Result) :- Result is min(A, B).

% The same for the operations on one point.
model__function(same, A, A) :- abs(A) =< 1.0e150.
model__function(abs, A, Result) :- Result is abs(A).
model__function(inside(Low, High), A, Result) :- ( A =< High, A > Low -> Result = 1.0 ; Result = 0.0 ).
model__function(curve(Tree), A, Result) :- model__on_curve(Tree, A, Result), abs(Result) =< 1.0e150.
model__function(wrap, A, Result) :-
    abs(A) =< 1.0e15,       % up to here, none of these steps rounds
    Rest is A - 360.0 * float_integer_part(A / 360.0),
    (   Rest > 180.0 -> Result is Rest - 360.0
    ;   Rest =< -180.0 -> Result is Rest + 360.0
    ;   Result = Rest
    ).

model__on_curve(flat(Y), _, Y).
model__on_curve(line(X, Y, Width, Rise), A, Result) :- Result is (A - X) / Width * Rise + Y.
model__on_curve(split(X, Below, AtOrAbove), A, Result) :-
    ( A < X -> model__on_curve(Below, A, Result) ; model__on_curve(AtOrAbove, A, Result) ).

%!  model__track(+Signal, -Points, +Known0, -Known) is det.
%   True if Points are those of Signal from position 0. Known pairs the signals so far with their points.
model__track(Signal, Points, Known0, Known) :-
    (   model__lookup(Known0, Signal, Found)
    ->  Points = Found,
        Known = Known0
    ;   model__recipe(Signal, Operation, Sources),
        model__tracks(Sources, Tracks, Known0, Known1),
        model__tidily(Points, model__along(Tracks, Operation, Points)),
        Known = [Signal-Points|Known1]
    ).

model__tracks([], [], Known, Known).
model__tracks([Signal-Lag|Sources], [Points-Lag|Tracks], Known0, Known) :-
    model__track(Signal, Points, Known0, Known1),
    model__tracks(Sources, Tracks, Known1, Known).

% Points are what Operation makes of Tracks at every position. Of two tracks, only the first can have a lag.
model__along(Tracks, Operation, Points) :-
    (   model__constants(Tracks, Values)
    ->  model__computed(Operation, Values, Point),
        Points = constant(Point)
    ;   Tracks = [As-Lag]
    ->  model__delayed(Lag, Points, Rest),
        model__of_each(Operation, As, Rest)
    ;   Tracks = [First-Lag, Second-0],
        model__as_list(First, Second, As),
        model__as_list(Second, First, Bs),
        model__lagged(Lag, Bs, LaterBs, Points, Rest),
        model__of_pairs(Operation, As, LaterBs, Rest)
    ).

model__constants([], []).
model__constants([constant(Value)-_|Tracks], [Value|Values]) :- model__constants(Tracks, Values).

% A constant is repeated for as many points as the other track has.
model__as_list(Track, Other, Points) :-
    ( Track = constant(Value) -> model__repeated(Other, Value, Points) ; Points = Track ).

model__repeated([], _, []).
model__repeated([_|Others], Value, [Value|Points]) :- model__repeated(Others, Value, Points).

% Learned models spend most of their time on means and their changes, so those have loops of their own.
model__of_each(Operation, As, Points) :-
    ( Operation = divided_by(Divisor) -> model__divided(As, Divisor, Points) ; model__mapped(As, Operation, Points) ).

model__of_pairs(Operation, As, Bs, Points) :-
    (   Operation == sum -> model__added(Bs, As, Points)
    ;   Operation == change -> model__subtracted(Bs, As, Points)
    ;   model__combined(As, Bs, Operation, Points)
    ).

% A sum on the way to a mean may pass 1e150.
model__added([], _, []).
model__added([Later|Laters], [Earlier|Earliers], [Sum|Sums]) :-
    ( float(Later), float(Earlier) -> Sum is Earlier + Later ; Sum = missing ),
    model__added(Laters, Earliers, Sums).

model__subtracted([], _, []).
model__subtracted([Later|Laters], [Earlier|Earliers], [Point|Points]) :-
    (   float(Later), float(Earlier), Change is Later - Earlier, abs(Change) =< 1.0e150
    ->  Point = Change
    ;   Point = missing
    ),
    model__subtracted(Laters, Earliers, Points).

model__divided([], _, []).
model__divided([Sum|Sums], Divisor, [Mean|Means]) :-
    ( float(Sum) -> Mean is Sum / Divisor ; Mean = missing ),
    model__divided(Sums, Divisor, Means).

model__mapped([], _, []).
model__mapped([A|As], Function, [Point|Points]) :-
    ( float(A), model__function(Function, A, Result) -> Point = Result ; Point = missing ),
    model__mapped(As, Function, Points).

model__combined(As, Bs, Operation, Points) :-
    (   As = [A|MoreAs], Bs = [B|MoreBs]
    ->  (   float(A), float(B), model__operation(Operation, A, B, Result)
        ->  Points = [Result|More]
        ;   Points = [missing|More]
        ),
        model__combined(MoreAs, MoreBs, Operation, More)
    ;   Points = []
    ).

% Points start with Lag missing ones. So a lag goes on past the end of its base, as it would if that were padded.
model__delayed(Lag, Points, Rest) :-
    (   Lag > 0
    ->  Points = [missing|More],
        Fewer is Lag - 1,
        model__delayed(Fewer, More, Rest)
    ;   Points = Rest
    ).

% The same, but never longer than Points, of which Shifted are those after the first Lag.
model__lagged(Lag, Points, Shifted, Results, Rest) :-
    (   Lag > 0, Points = [_|Later]
    ->  Results = [missing|More],
        Fewer is Lag - 1,
        model__lagged(Fewer, Later, Shifted, More, Rest)
    ;   Shifted = Points,
        Results = Rest
    ).
