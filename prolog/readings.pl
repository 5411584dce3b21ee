% From reading(Source, Variable, Time, Value) to windows, on the model's grid and with its hold.

%!  model_window_at(+Source, ?Time, -Example) is det.
%   True if Example is the window of Source that ends at Time, as a list of Variable-Values.
%   An unbound Time is that of the latest step.
model_window_at(Source, Time, Example) :-
    model__caller(Home),
    model__public(model_window_at/3, model__window_at(Home, Source, Time, Example)).

model__window_at(Home, Source, Time, Example) :-
    model__check_declarations,
    model__required(model_window(Window)),
    model__required(model_variables(Variables)),
    model__keep(Time-Found,
                ( model__log(Home, Source, Variables, Grid, Channels),
                  model__position_at(Grid, Time, Position),
                  model__window(Channels, Window, Position, Series),
                  model__in_words(Series, Found)
                )),
    Example = Found.

%!  model__log(+Home, +Source, +Variables, -Grid, -Channels) is det.
%   True if Grid is grid(Origin, Step, Placed), where Placed has Position-Time for each time of a reading,
%   and Channels has a Variable-Spells for each of Variables. A spell(From, To, Point) is a point that is held.
model__log(Home, Source, Variables, grid(Origin, Step, Placed), Channels) :-
    ( ground(Source) -> true ; model__throw(instantiation_error) ),
    model__required(model_step(Step)),
    findall(Float-reading(Variable, Time, Value),
            ( model__users(Home, reading(Source, Variable, Time, Value)),
              model__among(Variable, Variables),      % another sensor must not move the grid
              model__float(Time, Float)
            ),
            Readings),
    model__grouped(Readings, Rows),
    ( Rows = [First-[reading(_, Origin, _)|_]|_] -> true ; model__throw(existence_error(readings, Source)) ),
    Size is float(Step),
    Slack is Size / 2.0,
    model__on_grid(Rows, First, Size, 0.0, Slack, 0, Placed, Cells),
    model__grouped(Cells, ByVariable),
    findall(Variable-Spells,
            ( model__member(Variable, Variables), model__channel(ByVariable, Variable, Spells) ),
            Channels).

% Rows that are about a step apart go to the nearest position, and denser ones to the step that they
% fall in. An outage says nothing of their spacing, so it leaves the slack as it was.
model__on_grid([], _, _, _, _, _, [], []).
model__on_grid([Time-Readings|Rows], Origin, Step, Before, Slack0, Position0, [Position-Time|Placed], Cells) :-
    Since is Time - Origin,
    Gap is Since - Before,
    ( Gap > 0.0, Gap < 1.5 * Step -> Slack is min(Gap, Step) / 2.0 ; Slack = Slack0 ),
    Position is max(Position0, floor((Since + Slack) / Step)),
    model__cells(Readings, Position, Cells, More),
    model__on_grid(Rows, Origin, Step, Since, Slack, Position, Placed, More).

model__cells([], _, Cells, Cells).
model__cells([reading(Variable, _, Value)|Readings], Position, [Variable-(Position-Value)|Cells], Tail) :-
    model__cells(Readings, Position, Cells, Tail).

model__channel(ByVariable, Variable, Spells) :-
    ( model__lookup(ByVariable, Variable, Cells) -> true ; Cells = [] ),
    model__kind(Variable, Kind),
    findall(Code, model__missing_code(Code), Codes),
    ( model__declared(model_hold(Variable, Hold)) -> true ; Hold = 0 ),
    model__within(variable(Variable),
                  findall(Position-Point,
                          ( model__member(Position-Value, Cells),
                            ( model__member(Code, Codes), model__same(Code, Value) -> Point = missing
                            ; model__point(Kind, Value, Point)
                            ),
                            ( Hold == always -> true ; float(Point) )      % a bad reading ends only that hold
                          ),
                          Points)),
    model__groups(Points, Steps),
    model__spells(Steps, Kind, Hold, Spells).

% What the training data was said to write for a missing value, such as -999.
model__missing_code(Code) :-
    model__fact(model_read(missing, Words)),
    model__member(Word, Words),
    ( Code = Word ; atom_codes(Word, Codes), catch(number_codes(Code, Codes), error(_, _), fail) ).

model__same(A, B) :- ( number(A), number(B) -> A =:= B ; A == B ).

% A point stands until the next one, for at most Hold more steps. 10^17 steps serve as for ever.
model__spells([], _, _, []).
model__spells([From-Points|Steps], Kind, Hold, [spell(From, To, Point)|Spells]) :-
    length(Points, Count),
    model__nth(Count, Points, Last),
    (   Kind == numbers, float(Last)
    ->  findall(Good, ( model__member(Good, Points), float(Good) ), Goods),
        model__sum(Goods, 0.0, Sum),
        length(Goods, Size),
        Point is Sum / Size
    ;   Point = Last
    ),
    ( Hold == always -> Expiry = 100000000000000000 ; Expiry is From + Hold ),
    ( Steps = [Next-_|_], Next =< Expiry -> To is Next - 1 ; To = Expiry ),      % not min/2, for Trealla
    model__spells(Steps, Kind, Hold, Spells).

% The step that began last by Time, or that of the last reading by then, which may have come a little early.
model__position_at(Grid, Time, Position) :-
    Grid = grid(Origin, Step, Placed),
    (   var(Time)
    ->  model__last_position(Grid, Position),
        model__time(Grid, Position, Time)
    ;   model__float(Time, Float),
        Nearest is floor((Float - Origin) / Step + 0.5),
        model__time(Grid, Nearest, Start),
        ( Start > Float -> Begun is Nearest - 1 ; Begun = Nearest ),
        ( model__member(Next-Early, Placed), Next > Begun, Early =< Float -> Position = Next ; Position = Begun )
    ).

model__last_position(grid(_, _, Placed), Position) :-
    length(Placed, Count),
    model__nth(Count, Placed, Position-_).

model__time(grid(Origin, Step, _), Position, Time) :- Time is Origin + Position * Step.

% The window that ends at Last. Its points before the log began are missing.
model__window(Channels, Window, Last, Series) :-
    First is Last - Window + 1,
    findall(Variable-Points,
            ( model__member(Variable-Spells, Channels), model__filled(Spells, First, Last, Points) ),
            Series).

model__filled(Spells, Position, Last, Points) :-
    (   Position > Last
    ->  Points = []
    ;   Spells = [spell(_, To, _)|Later], To < Position
    ->  model__filled(Later, Position, Last, Points)
    ;   ( Spells = [spell(From, _, Held)|_], From =< Position -> Point = Held ; Point = missing ),
        Points = [Point|More],
        Next is Position + 1,
        model__filled(Spells, Next, Last, More)
    ).

model__in_words([], []).
model__in_words([Variable-Points|Series], [Variable-Values|Example]) :-
    (   model__declared(model_states(Variable, Words))
    ->  findall(Value,
                ( model__member(Point, Points),
                  ( float(Point) -> Number is truncate(Point) + 1, model__nth(Number, Words, Value) ; Value = Point )
                ),
                Values)
    ;   Values = Points
    ),
    model__in_words(Series, Example).
