% Questions to the model SMALL of test_embedding.py. plunit warns at a test that leaves a choice point.

series(flat, x, [0, 0, 0, 0]).
series(wild, x, [0, 9, missing, 1]).
series(dead, x, [missing]).
series(flat, y, [1]).
series(other, y, [1]).

reading(tank, x, Time, Value) :- nth0(Time, [0, 0, 0, 0, 9], Value).

:- begin_tests(runtime).

test(classify, Class == calm) :- model_classify(flat, Class).
test(a_list_stands_for_an_example, Class == rough) :- model_classify([0, 9, 1, 1], Class).
test(so_do_pairs, Class == rough) :- model_classify([y-[], x-[0, 9, 1, 1]], Class).
test(a_bound_class_only_tests_the_winner, fail) :- model_classify(flat, rough).
test(no_rule_decided_is_no_class, fail) :- model_classify(dead, _).
test(examples_come_once_each, all(E == [flat, wild, dead])) :- model_scores(E, _).
test(an_unknown_split_blends_and_rounds_down, Pairs == [calm-0.283333, rough-0.133333]) :-
    model_scores(dead, Pairs).
test(reasons_come_strongest_first,
     Reasons == [ reason(2.5, true, sometimes(wild, x, above(5.0), now-3, now)),
                  reason(2.0, false, stays(wild, x, now-3, now, 1.0)),
                  reason(0.2, true, not(point_le(wild, x, now, 0.0))) ]) :-
    model_explain(wild, Reasons).
test(not_keeps_unknown, Truth == unknown) :- model_truth(not(point_le(wild, x, 2, 0)), Truth).
test(false_beats_unknown, Truth == false) :-
    model_truth((point_le(wild, x, 2, 0), point_le(wild, x, 1, 0)), Truth).
test(holds_enumerates, all(E == [wild])) :- model_holds(increases(E, x, 0, 1, 9)).
test(derived_points_start_late, Truth == unknown) :- model_truth(point_le(flat, slope(x, 2), 2, 0), Truth).
test(too_soon, fail) :- model_early([0, 0], _).
test(a_stop_decides, Class == rough) :- model_early([0, 9], Class).
test(final, Class == calm) :- model_final(flat, Class).
test(proba, true(abs(P - 1 / (1 + exp(-4.85))) < 1.0e-12)) :- model_proba(flat, [calm-P, rough-_]).
test(the_latest_window_is_judged, Class == calm) :- model_classify([9, 9, 0, 0, 0, 0], Class).
test(an_unfinished_window_has_no_class, fail) :- model_classify([0, 0], _).
test(window_at, Time-Example == 4-[x-[0.0, 0.0, 0.0, 9.0]]) :- model_window_at(tank, Time, Example).
test(events, Events == [3-calm, 4-rough]) :- model_events(tank, Events).

:- end_tests(runtime).
