% From readings to points: the model's time grid, bad readings, the readings of one step, and the hold.
%
% A channel says how one variable is read: channel(Variable, Kind, Merging, Hold, Markers).
% A cell has what one step has brought of a variable: `none`, or cell(Sum, Count, Time, Last).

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
    model__channels(Variables, Channels),
    model__keep(Time-Found,
                ( model__log(Home, Source, Channels, Grid, Steps),
                  model__position_at(Grid, Time, Last),
                  First is Last - Window + 1,
                  findall(Variable-Values, model__held_window(Channels, Steps, First, Last, Variable, Values), Found)
                )),
    Example = Found.

% Channels.

model__channels(Variables, Channels) :-
    findall(Channel, ( model__member(Variable, Variables), model__channel(Variable, Channel) ), Channels).

% Merging is Way-Repeats. A step takes the `mean` of its readings or the `last`, and a second reading at the
% very same time is `skipped` unless the model was fitted with a step to average over.
model__channel(Variable, channel(Variable, Kind, Way-Repeats, Hold, Markers)) :-
    model__kind(Variable, Kind),
    model__flag(angles, Angles),
    ( Kind == numbers, \+ model__among(Variable, [time_of_day, day_of_week|Angles]) -> Way = mean ; Way = last ),
    ( model__fact(model_read(step, _)) -> Repeats = counted ; Repeats = skipped ),
    ( model__declared(model_hold(Variable, Hold)) -> true ; Hold = 0 ),
    model__markers(Variable, Markers).

model__flag(Flag, Words) :- ( model__fact(model_read(Flag, Given)) -> Words = Given ; Words = [] ).

% Codes stand for a bad reading. No number among them is smaller in size than Least, which saves a search.
model__markers(Variable, markers(Least, Codes)) :-
    findall(Code, ( model__flag_value(missing, Code) ; model__unadmitted_marker(Variable, Code) ), Codes),
    findall(Size, ( model__member(Code, Codes), number(Code), Size is abs(float(Code)) ), Sizes),
    sort([1.0e150|Sizes], [Least|_]).

% A flag's values are atoms, and each also stands for the number that it spells.
model__flag_value(Flag, Value) :-
    model__flag(Flag, Words),
    model__member(Word, Words),
    ( Value = Word ; atom_codes(Word, Codes), catch(number_codes(Value, Codes), error(_, _), fail) ).

% What loggers write by convention for no reading, unless the variable's range or `read genuine` admits it.
model__unadmitted_marker(Variable, Marker) :-
    (   model__member(Nines, [999.0, 999.9, 999.99, 9999.0, 9999.9, 9999.99, 99999.0, 999999.0]),
        ( Marker = Nines ; Marker is -Nines )
    ;   model__member(Marker, [-999.25, 32767.0, -32767.0, -32768.0, 65535.0])
    ),
    \+ ( model__fact(model_range(Variable, Low, High, _)), Marker >= float(Low), Marker =< float(High) ),
    \+ ( model__flag_value(genuine, Genuine), model__same(Genuine, Marker) ).

model__same(A, B) :- ( number(A), number(B) -> float(A) =:= float(B) ; A == B ).

% Cells.

model__no_cells([], []).
model__no_cells([_|Channels], [none|Cells]) :- model__no_cells(Channels, Cells).

%!  model__cells(+Channels, +Time, +Readings, +Cells0, -Cells) is det.
%   True if Cells are Cells0 with the Variable-Value pairs of Readings, which were all taken at Time.
model__cells([], _, _, [], []).
model__cells([Channel|Channels], Time, Readings, [Cell0|Cells0], [Cell|Cells]) :-
    Channel = channel(Variable, _, _, _, _),
    model__gathered(Readings, Variable, Channel, Time, Cell0, Cell),
    model__cells(Channels, Time, Readings, Cells0, Cells).

model__gathered([], _, _, _, Cell, Cell).
model__gathered([Name-Value|Readings], Variable, Channel, Time, Cell0, Cell) :-
    (   Name == Variable
    ->  model__reading(Channel, Value, Point),
        model__with_reading(Cell0, Channel, Time, Point, Cell1),
        model__gathered(Readings, Variable, Channel, Time, Cell1, Cell)
    ;   model__gathered(Readings, Variable, Channel, Time, Cell0, Cell)
    ).

% Point is `missing` for a bad reading.
model__reading(channel(Variable, Kind, _, _, markers(Least, Codes)), Value, Point) :-
    (   Kind == numbers, number(Value), Float is float(Value), abs(Float) < Least       % the usual case
    ->  Point = Float
    ;   model__member(Code, Codes), model__same(Code, Value)
    ->  Point = missing
    ;   model__within(variable(Variable), model__point(Kind, Value, Point))
    ).

% A bad reading is no reading, except that it ends a hold of `always`.
model__with_reading(none, channel(_, _, _, Hold, _), Time, Point, Cell) :-
    (   float(Point) -> Cell = cell(Point, 1, Time, Point)
    ;   Hold == always -> Cell = cell(0.0, 0, never, missing)
    ;   Cell = none
    ).
model__with_reading(cell(Sum0, Count0, Before, Last), channel(_, _, _-Repeats, Hold, _), Time, Point, Cell) :-
    (   float(Point), ( Time \== Before ; Repeats == counted )
    ->  Sum is Sum0 + Point,
        Count is Count0 + 1,
        Cell = cell(Sum, Count, Time, Point)
    ;   Point == missing, Hold == always
    ->  Cell = cell(Sum0, Count0, Before, missing)
    ;   Cell = cell(Sum0, Count0, Before, Last)
    ).

%!  model__held(+Cell, +Channel, +Position, +Latest0, -Latest, -Point) is det.
%   True if Point is the variable's at Position, which has Cell. Latest is the Position-Point of its last reading.
model__held(none, channel(_, _, _, Hold, _), Position, At-Read, At-Read, Point) :-
    ( ( Hold == always ; Position - At =< Hold ) -> Point = Read ; Point = missing ).
model__held(cell(Sum, Count, _, Last), channel(_, _, Way-_, _, _), Position, _, Position-Point, Point) :-
    ( Count > 1, Way == mean, float(Last) -> Point is Sum / Count ; Point = Last ).

% The grid.

%!  model__placed(+Place0, +Step, +Since, -Place) is det.
%   True if Place is place(Position, Since, Slack) for a row that comes Since after the first. Rows that are
%   about a step apart go to the nearest position, and denser ones to the step that they fall in. An outage says
%   nothing of their spacing, so it leaves the slack as it was.
model__placed(place(Position0, Before, Slack0), Step, Since, place(Position, Latest, Slack)) :-
    Gap is Since - Before,
    ( Gap > 0.0, Gap < 1.5 * Step -> Slack is min(Gap, Step) / 2.0 ; Slack = Slack0 ),
    Position is max(Position0, floor((Since + Slack) / Step)),
    Latest is max(Since, Before).

model__first_place(Step, place(0, 0.0, Slack)) :- Slack is Step / 2.0.

%!  model__log(+Home, +Source, +Channels, -Grid, -Steps) is det.
%   True if Steps has Position-Cells for each step at which Source has a reading. Grid is grid(Origin, Step,
%   Placed), where Placed has Position-Time for each time of a reading.
model__log(Home, Source, Channels, grid(Origin, Step, Placed), Steps) :-
    ( ground(Source) -> true ; model__throw(instantiation_error) ),
    model__required(model_step(Step)),
    model__required(model_variables(Variables)),
    findall(Float-(Time-(Variable-Value)),
            ( model__users(Home, reading(Source, Variable, Time, Value)),
              model__among(Variable, Variables),      % another sensor must not move the grid
              model__float(Time, Float)
            ),
            Readings),
    model__grouped(Readings, Rows),
    ( Rows = [First-[Origin-_|_]|_] -> true ; model__throw(existence_error(readings, Source)) ),
    Size is float(Step),
    model__first_place(Size, Place),
    model__on_grid(Rows, First, Size, Place, PlacedRows),
    findall(Position-Time, model__member(Position-(Time-_), PlacedRows), Placed),
    model__groups(PlacedRows, ByPosition),
    model__no_cells(Channels, Empty),
    findall(Position-Cells,
            ( model__member(Position-Together, ByPosition), model__row_cells(Together, Channels, Empty, Cells) ),
            Steps).

model__on_grid([], _, _, _, []).
model__on_grid([Time-Readings|Rows], Origin, Step, Place0, [Position-(Time-Readings)|Placed]) :-
    Since is Time - Origin,
    model__placed(Place0, Step, Since, Place),
    Place = place(Position, _, _),
    model__on_grid(Rows, Origin, Step, Place, Placed).

model__row_cells([], _, Cells, Cells).
model__row_cells([Time-Timed|Rows], Channels, Cells0, Cells) :-
    model__paired(_, Readings, Timed),
    !,
    model__cells(Channels, Time, Readings, Cells0, Cells1),
    model__row_cells(Rows, Channels, Cells1, Cells).

% The step that began last by Time, or that of the last reading by then, which may have come a little early.
model__position_at(grid(Origin, Step, Placed), Time, Position) :-
    (   var(Time)
    ->  length(Placed, Count),
        model__nth(Count, Placed, Position-_),
        Time is Origin + Position * Step
    ;   model__float(Time, Float),
        Nearest is floor((Float - Origin) / Step + 0.5),
        Start is Origin + Nearest * Step,
        ( Start > Float -> Begun is Nearest - 1 ; Begun = Nearest ),
        ( model__member(Next-Early, Placed), Next > Begun, Early =< Float -> Position = Next ; Position = Begun )
    ).

% Windows.

% True for each Variable, with its Values from the position First to Last. Those before the log are missing.
model__held_window(Channels, Steps, First, Last, Variable, Values) :-
    model__numbered(Channels, 1, Numbered),
    model__member(Channel-Number, Numbered),
    Channel = channel(Variable, Kind, _, _, _),
    findall(Position-Cell, ( model__member(Position-Cells, Steps), model__nth(Number, Cells, Cell) ), Own),
    model__held_points(Own, Channel, First, Last, 0-missing, Points),
    findall(Value, ( model__member(Point, Points), model__in_words(Kind, Point, Value) ), Values).

model__held_points(Steps, Channel, Position, Last, Latest0, Points) :-
    (   Position > Last
    ->  Points = []
    ;   Steps = [Earlier-Cell|Later], Earlier < Position
    ->  model__held(Cell, Channel, Earlier, Latest0, Latest, _),
        model__held_points(Later, Channel, Position, Last, Latest, Points)
    ;   ( Steps = [Position-Cell|Later] -> true ; Cell = none, Later = Steps ),
        model__held(Cell, Channel, Position, Latest0, Latest, Point),
        Points = [Point|More],
        Next is Position + 1,
        model__held_points(Later, Channel, Next, Last, Latest, More)
    ).

model__in_words(Kind, Point, Value) :-
    (   Kind = words(Indices), float(Point)
    ->  Number is truncate(Point) + 1,
        model__nth(Number, Indices, Value-_)
    ;   Value = Point
    ).
