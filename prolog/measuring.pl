% Doing the tasks of formulas on an example, so that each signal is computed once.

%!  model__plan(+Tasks, -Plan, -Variables) is det.
%   True if Plan has the tests grouped by base signal and then by width, and they read Variables.
model__plan(Tasks, plan(Families, Searches), Variables) :-
    model__sorted_tasks(Tasks, Tests, Searches),
    model__grouped(Tests, ByBase),
    model__families(ByBase, Families),
    findall(Variable, ( model__member(test(_, Read, _, _), Tasks), model__member(Variable, Read) ), All),
    sort(All, Variables).

model__sorted_tasks([], [], []).
model__sorted_tasks([Task|Tasks], Tests, Searches) :-
    (   Task = test(Signal, _, _, _)
    ->  model__family(Signal, Base, Width),
        Tests = [Base-(Width-Task)|More],
        model__sorted_tasks(Tasks, More, Searches)
    ;   Searches = [Task|More],
        model__sorted_tasks(Tasks, Tests, More)
    ).

model__families([], []).
model__families([Base-Tests|Groups], [Base-ByWidth|Families]) :-
    model__grouped(Tests, ByWidth),
    model__families(Groups, Families).

%!  model__measure(+Plan, +Series) is det.
%   Bind the truth of each leaf. The bases are kept throughout, since one may be part of another.
%   Their sums are let go after each family, and their means and changes after each width.
model__measure(plan(Families, Searches), Series) :-
    model__bases(Families, Series, Known),
    model__each_family(Families, Known),
    model__each_search(Searches).

model__bases([], Known, Known).
model__bases([Base-_|Families], Known0, Known) :-
    model__track(Base, _, Known0, Known1),
    model__bases(Families, Known1, Known).

model__each_family([], _).
model__each_family([Base-ByWidth|Families], Known) :-
    model__keep(ByWidth, model__each_width(ByWidth, Base, Known)),
    model__each_family(Families, Known).

model__each_width([], _, _).
model__each_width([Width-Tests|Groups], Base, Known0) :-
    model__moving(sum, Width, Base, Sum),
    model__track(Sum, _, Known0, Known),
    model__keep(Tests, model__each_test(Tests, Known)),
    model__each_width(Groups, Base, Known).

model__each_test([], _).
model__each_test([test(Signal, _, job(Kernel, Start, Size), Truth)|Tests], Known0) :-
    model__track(Signal, Points, Known0, Known),
    model__keep(Truth, model__test(Start, Kernel, Points, Size, Truth)),
    model__each_test(Tests, Known).

model__test(at(Begin), Kernel, Points, Size, Truth) :-
    model__drop(Begin, Points, From),
    (   model__decide(Kernel, From, Size, Decided)
    ->  Truth = Decided
    ;   model__take(Size, From, Interval),
        model__slide(Kernel, Interval, Size, True, False),
        model__somewhere(True, False, 0, 0, Truth)
    ).
model__test(from(Offset), Kernel, Points, Size, sets(True, False)) :-
    model__slide(Kernel, Points, Size, TrueStarts, FalseStarts),
    Back is -Offset,
    model__moved(TrueStarts, Back, True),
    model__moved(FalseStarts, Back, False).

model__each_search([]).
model__each_search([search(Formula, Begin, End, Truth)|Searches]) :-
    model__keep(Truth, ( model__times(Formula, True, False), model__somewhere(True, False, Begin, End, Truth) )),
    model__each_search(Searches).
