% Testing a window that moves on by one step, without working its signals out again.
%
% Each signal keeps a history: its latest points, the newest first, and only as many as something reads. A step
% adds one point to each, by the signal's recipe. The plan for that is a term in which a signal and all that
% read it share one Prolog variable for its new history, so a fresh copy of the plan serves each step.

%!  model__moving_plan(+Program, +Window, -Plan, -Truths) is det.
%   True if Plan is moving(Inputs, Nodes, Tests, Rest), which binds the Truths of Program's leaves.
%   Inputs has the new history of each variable that the rules use. Nodes has node(Operation, Sources, Depth,
%   History) for each other signal, after its sources. Rest is an ordinary plan, for the tests that need the whole
%   window: those within a somewhere, and those that read where a window has no point.
model__moving_plan(program(_, _, _, plan(Families, Searches), Used), Window, moving(Inputs, Nodes, Tests, Rest), Truths) :-
    model__planned_tests(Families, All),
    model__paired(Used, Inputs, Known0),
    model__split_tests(All, Window, Known0, Known, Tests, Others),
    model__nodes(Known, Tests, [], Nodes),
    model__joined_lists([Others, Searches], Tasks),
    model__plan(Tasks, Rest, _),
    model__joined_lists([All, Searches], Leaves),
    model__leaf_truths(Leaves, Truths).

model__planned_tests(Families, Tests) :-
    model__joined_values(Families, ByWidth),
    model__joined_values(ByWidth, Tests).

model__joined_values(Groups, Values) :-
    model__paired(_, Lists, Groups),
    !,
    model__joined_lists(Lists, Values).

model__joined_lists([], []).
model__joined_lists([List|Lists], Items) :-
    ( List = [Item|Rest] -> Items = [Item|More], model__joined_lists([Rest|Lists], More) ; model__joined_lists(Lists, Items) ).

% A test within a somewhere has sets of moments, which only the truth of that somewhere passes on.
model__leaf_truths([], []).
model__leaf_truths([Task|Tasks], Truths) :-
    ( Task = test(_, _, job(_, from(_), _), _) -> Truths = More ; arg(4, Task, Truth), Truths = [Truth|More] ),
    model__leaf_truths(Tasks, More).

% A test on a history is test(History, Age, Size, Kernel, Truth), where Age is that of its last point.
% Known has Variable-History, and Signal-known(History, First, Operation, Sources) for each other signal, newest first.
model__split_tests([], _, Known, Known, [], []).
model__split_tests([Test|All], Window, Known0, Known, Tests, Others) :-
    (   Test = test(Signal, _, job(Kernel, at(Begin), Size), Truth),
        Age is Window - Begin - Size,
        Age >= 0,
        model__history(Signal, History, First, Known0, Known1),
        First =< Begin
    ->  Tests = [test(History, Age, Size, Kernel, Truth)|MoreTests],
        model__split_tests(All, Window, Known1, Known, MoreTests, Others)
    ;   Others = [Test|MoreOthers],
        model__split_tests(All, Window, Known0, Known, Tests, MoreOthers)
    ).

% First is the first position of a window at which Signal can have a point.
model__history(Signal, History, First, Known0, Known) :-
    (   model__lookup(Known0, Signal, Found)
    ->  ( var(Found) -> History = Found, First = 0 ; Found = known(History, First, _, _) ),
        Known = Known0
    ;   model__recipe(Signal, Operation, Lagged),
        model__source_histories(Lagged, Sources, First, Known0, Known1),
        Known = [Signal-known(History, First, Operation, Sources)|Known1]
    ).

model__source_histories([], [], 0, Known, Known).
model__source_histories([Signal-Lag|Lagged], [History-Lag|Sources], First, Known0, Known) :-
    model__history(Signal, History, Own, Known0, Known1),
    model__source_histories(Lagged, Sources, Other, Known1, Known),
    First is max(Own + Lag, Other).

% Known lists each signal before its sources, so all the readers of a signal are in Later when its turn comes.
model__nodes([], _, Nodes, Nodes).
model__nodes([_-Found|Known], Tests, Later, Nodes) :-
    (   var(Found)
    ->  Nodes = Later
    ;   Found = known(History, _, Operation, Sources),
        findall(Shortness, ( model__reach(History, Tests, Later, Reach), Shortness is -Reach ), Reaches),
        sort(Reaches, [Least|_]),
        Depth is -Least,
        model__nodes(Known, Tests, [node(Operation, Sources, Depth, History)|Later], Nodes)
    ).

% True if a test or a node reads History as far back as Reach points.
model__reach(History, Tests, Nodes, Reach) :-
    (   model__member(test(Read, Age, Size, _, _), Tests), Read == History, Reach is Age + Size
    ;   model__member(node(_, Sources, _, _), Nodes), model__member(Read-Lag, Sources), Read == History, Reach is Lag + 1
    ).

%!  model__extended(+Nodes, +Position, +Histories0, -Histories) is det.
%   True if Histories are those of Nodes, each with its point at Position.
model__extended([], _, [], []).
model__extended([node(Operation, Sources, Depth, History)|Nodes], Position, [Old|Olds], [History|Histories]) :-
    model__source_points(Sources, Points),
    model__computed(Operation, Points, Point),
    model__pushed(Point, Old, Depth, Position, History),
    model__extended(Nodes, Position, Olds, Histories).

model__source_points([], []).
model__source_points([History-Lag|Sources], [Point|Points]) :-
    ( Lag =:= 0 -> History = [Point|_] ; model__drop(Lag, History, [Found|_]) -> Point = Found ; Point = missing ),
    model__source_points(Sources, Points).

% Cutting a list copies it, so a long history is cut only now and then, and may grow by a quarter in between.
model__pushed(Point, Old, Depth, Position, History) :-
    (   Depth =:= 1 -> History = [Point]
    ;   Position mod (Depth // 4 + 1) =:= 0 -> model__take(Depth, [Point|Old], History)
    ;   History = [Point|Old]
    ).

% A count does not depend on the order of its points, so it needs no list in the order of time.
model__test_histories([]).
model__test_histories([test(History, Age, Size, Kernel, Truth)|Tests]) :-
    ( Age =:= 0 -> Recent = History ; model__drop(Age, History, Recent) ),
    (   Kernel = count(_, _, _)
    ->  model__decide(Kernel, Recent, Size, Truth)
    ;   model__oldest_first(Size, Recent, [], Points),
        model__test(at(0), Kernel, Points, Size, Truth)
    ),
    !,
    model__test_histories(Tests).

% Points are the newest Count of a history, with `missing` for those from before the log began.
model__oldest_first(Count, History, Later, Points) :-
    (   Count =:= 0
    ->  Points = Later
    ;   ( History = [Point|Older] -> true ; Point = missing, Older = [] ),
        Fewer is Count - 1,
        model__oldest_first(Fewer, Older, [Point|Later], Points)
    ).
