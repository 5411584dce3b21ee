% The state of a source and its alarms, from the evidence of one window after another.
%
% A verdict is a class, unknown(Variables) for no class, or unproven(Variables) while the first window fills.
% A window of a list of clauses also makes a call on each head: `stand`, `end` or `neither`.
% An alarm term is alarm(State, Disagreeing, Heads). State is none(yet) before the first, and Disagreeing counts
% the verdicts in a row that were against it. Each of Heads is Awaited-Count: the call that would change that
% head, so `end` if it stands, and how many windows in a row have made that call.

%!  model__policy(+Program, -Policy) is det.
%   True if Policy is policy(Confirm, Heads, Otherwise, AllClear). Heads has Head-Class for each distinct head,
%   the highest class first. Otherwise and AllClear each are a list of one class, or empty.
model__policy(program(Classes, _, Rules, _, _), policy(Confirm, Heads, Otherwise, AllClear)) :-
    ( model__declared(model_confirm(Declared)) -> Confirm = Declared ; Confirm = 1 ),
    model__numbered(Rules, 1, Numbered),
    findall(Number-(Head-Class),
            ( model__member((_-clause(Number, Head, _, _))-Place, Numbered),
              \+ ( model__member((_-clause(_, Other, _, _))-Earlier, Numbered), Earlier < Place, Other == Head ),
              model__nth(Number, Classes, Class)
            ),
            Unsorted),
    model__by_key(Unsorted, Sorted),
    findall(Pair, model__member(_-Pair, Sorted), Heads),
    ( model__fact(model_otherwise(Last)) -> Otherwise = [Last] ; Otherwise = [] ),
    ( model__all_clear(Normal) -> AllClear = [Normal] ; AllClear = [] ).

model__no_alarm(policy(_, Heads, _, _), alarm(none(yet), 0, Idle)) :-
    findall(stand-0, model__member(_, Heads), Idle).

%!  model__evidence(+Program, +Policy, +Series, +Filling, -Verdict, -Calls) is det.
%   True if the window Series, whose truths are bound in Program, has Verdict and makes Calls.
%   While it is Filling, a class must be proven.
model__evidence(Program, policy(_, Heads, _, AllClear), Series, Filling, Verdict, Calls) :-
    model__verdict(Program, Series, Found),
    (   Found = class(Winner, _, _), ( Filling == false -> true ; model__stands(Program, any, Winner) )
    ->  model__label(Program, Winner, Verdict)
    ;   ( Found = none(Doubt) -> model__blamed(Program, Series, Doubt, Variables) ; Variables = [] ),
        ( Filling == false -> Verdict = unknown(Variables) ; Verdict = unproven(Variables) )
    ),
    (   Heads == []
    ->  Calls = []
    ;   model__gaps(Series, window, Gaps),
        model__suspects(Program, Series, Suspects),
        model__without(Program, Gaps, Suspects, program(_, _, Sound, _, _), SoundGaps),
        ( compound(Verdict) -> Counting = any ; Counting = SoundGaps ),
        Program = program(_, _, Rules, _, _),
        findall(Call,
                ( model__member(Head, Heads), model__call(Head, Rules, Sound-Counting, Verdict, AllClear, Call) ),
                Calls)
    ).

% Any true clause calls for its alarm, but only the Sound rules, which ignore suspect variables, can end one.
% A head of the normal class stands only while it wins, lest a gap keep an all-clear standing.
model__call(Head-Class, Rules, Sound-Doubt, Verdict, AllClear, Call) :-
    (   model__is_true(clause(_, Head, _, _), Rules), ( AllClear == [Class] -> Verdict == Class ; true )
    ->  Call = stand
    ;   AllClear \== [Class], model__member(_-clause(_, Head, _, Formula), Sound), model__open_leaf(Formula, Doubt, _)
    ->  Call = neither
    ;   model__member(_-clear(_, Head, _, _), Sound), \+ model__is_true(clear(_, Head, _, _), Sound)
    ->  Call = neither
    ;   Call = end
    ).

model__is_true(Node, Rules) :-
    \+ \+ ( model__member(_-Node, Rules), arg(4, Node, Formula), model__value(Formula, Truth), Truth == true ).

%!  model__follow(+Policy, +Evidence, +First, +Last, +Alarm0, -Alarm, -Changes, ?Tail) is det.
%   True if the steps from First to Last, which all have the Evidence Verdict-Calls, take Alarm0 to Alarm.
%   Changes has Position-State for each change of state. An unproven step is passed over before the first state,
%   and is no class after it.
model__follow(Policy, Found-Calls, First, Last, Alarm0, Alarm, Changes, Tail) :-
    (   Found = unproven(_), Alarm0 = alarm(none(_), _, _)
    ->  Alarm = Alarm0,
        Changes = Tail
    ;   ( Found = unproven(Variables) -> Verdict = unknown(Variables) ; Verdict = Found ),
        model__run(Policy, Verdict-Calls, 1, First, Last, Alarm0, Alarm, Changes, Tail)
    ).

% Takes Count steps that end at Position. After the first step, only one that completes a count can matter.
model__run(Policy, Verdict-Calls, Count, Position, Last, Alarm0, Alarm, Changes, Tail) :-
    model__taken(Policy, Verdict, Calls, Count, Alarm0, Alarm1),
    Alarm0 = alarm(Before, _, _),
    Alarm1 = alarm(State, Disagreeing, Heads),
    ( State == Before -> Changes = More ; Changes = [Position-State|More] ),
    (   Position =:= Last
    ->  Alarm = Alarm1,
        More = Tail
    ;   Policy = policy(Confirm, _, _, _),
        model__paired(Calls, Heads, Called),
        findall(Wait,
                ( ( model__member(Call-(Call-Counted), Called)
                  ; \+ model__agrees(Policy, Verdict, State, Heads), Disagreeing < Confirm, Counted = Disagreeing
                  ),
                  Wait is Confirm - Counted
                ),
                Waits),
        Left is Last - Position,
        ( sort(Waits, [Soonest|_]), Soonest < Left -> Steps = Soonest ; Steps = Left ),
        Next is Position + Steps,
        model__run(Policy, Verdict-Calls, Steps, Next, Last, Alarm1, Alarm, More, Tail)
    ).

model__taken(Policy, Verdict, Calls, Count, alarm(Before, Disagreeing0, Heads0), alarm(State, Disagreeing, Heads)) :-
    Policy = policy(Confirm, _, _, _),
    (   model__agrees(Policy, Verdict, Before, Heads0) -> Against = 0
    ;   Disagreeing0 + Count < Confirm -> Against is Disagreeing0 + Count
    ;   Against = Confirm
    ),
    model__counted(Calls, Heads0, Count, Confirm, Heads),
    ( Against =:= Confirm -> Confirmed = true ; Confirmed = false ),
    model__next_state(Policy, Verdict, Confirmed, Heads, Before, Next),
    ( model__same_state(Next, Before) -> State = Before, Disagreeing = Against ; State = Next, Disagreeing = 0 ).

model__counted([], [], _, _, []).
model__counted([Call|Calls], [Awaited-Count0|Heads0], Steps, Confirm, [Head|Heads]) :-
    (   Call \== Awaited -> Head = Awaited-0
    ;   Count is Count0 + Steps, Count < Confirm -> Head = Awaited-Count
    ;   Awaited == stand -> Head = end-0
    ;   Head = stand-0
    ),
    model__counted(Calls, Heads0, Steps, Confirm, Heads).

model__same_state(A, B) :- ( A == B -> true ; A = unknown(_), B = unknown(_) ).

% Any class supports an alarm, which only its calls end.
model__agrees(policy(_, _, _, AllClear), Verdict, State, Heads) :-
    (   model__same_state(Verdict, State)
    ->  true
    ;   atomic(Verdict), atomic(State), AllClear \== [State], \+ \+ model__member(end-_, Heads)
    ).

% With weights the state is the verdict, once confirmed. With clauses it is the first class that has a head
% standing. A window with no class cannot vouch for another class, least of all for an all-clear.
model__next_state(policy(_, Named, Otherwise, _), Verdict, Confirmed, Heads, Before, State) :-
    (   Otherwise = [Last]
    ->  (   model__standing(Named, Heads, [_-Class|_])
        ->  First = Class, Grounds = true
        ;   First = Last, ( Verdict == Last -> Grounds = true ; Grounds = false )
        ),
        (   compound(Verdict) -> ( Confirmed == false, First == Before -> State = Before ; State = Verdict )
        ;   ( atomic(Before) ; Confirmed == true, Grounds == true ) -> State = First
        ;   State = Before
        )
    ;   Confirmed == true -> State = Verdict
    ;   State = Before
    ).

% Standing has the Head-Class of each head that stands.
model__standing([], [], []).
model__standing([Pair|Named], [Awaited-_|Heads], Standing) :-
    ( Awaited == end -> Standing = [Pair|More] ; Standing = More ),
    model__standing(Named, Heads, More).

%!  model__alarms(+Policy, +Alarm, -Alarms) is det.
%   True if Alarms are the heads that stand. One of the normal class is no alarm, and silences those below it.
%   Where no head stands, as with weights, a state that is not the normal class is an alarm by itself.
model__alarms(policy(_, Named, _, AllClear), alarm(State, _, Heads), Alarms) :-
    model__standing(Named, Heads, Standing),
    (   Standing == [], atomic(State), AllClear = [Normal], State \== Normal
    ->  Alarms = [State]
    ;   model__above_all_clear(Standing, AllClear, Alarms)
    ).

model__above_all_clear(Standing, AllClear, Alarms) :-
    (   Standing = [Head-Class|Lower], AllClear \== [Class]
    ->  Alarms = [Head|More],
        model__above_all_clear(Lower, AllClear, More)
    ;   Alarms = []
    ).
