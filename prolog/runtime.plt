% Run with: swipl -g run_tests -t halt prolog/runtime.plt
% plunit warns at a test that leaves a choice point, so these check determinism too.

:- include(declarations).
:- ensure_loaded([series, literals, classifier]).

model_classes([calm, rough]).
model_variables([x]).
model_cuts(x, [0.0, 5.0]).
model_stop(2, 3.0).
model_bias([0.25, 0.0]).
model_rule(E, stays(E, x, 0, 3, 1.0), [1.0, -1.0]).
model_rule(E, sometimes(E, x, region(3), 0, 3), [-1.0, 1.5]).
model_tree(E, split(point_le(E, x, 3, 0.0), 0.333333, [0.1, 0.0], [0.0, 0.2])).

series(flat, x, [0, 0, 0, 0]).
series(wild, x, [0, 9, missing, 1]).
series(dead, x, [missing]).
series(flat, y, [1]).
series(other, y, [1]).

:- begin_tests(runtime).

test(classify, Class == calm) :- model_classify(flat, Class).
test(a_list_stands_for_an_example, Class == rough) :- model_classify([0, 9], Class).
test(so_do_pairs, Class == rough) :- model_classify([y-[], x-[0, 9]], Class).
test(a_bound_class_only_tests_the_winner, fail) :- model_classify(flat, rough).
test(no_rule_decided_is_no_class, fail) :- model_classify(dead, _).
test(examples_come_once_each, all(E == [flat, wild, dead])) :- model_scores(E, _).
test(an_unknown_split_blends_and_rounds_down, Pairs == [calm-0.283333, rough-0.133333]) :-
    model_scores(dead, Pairs).
test(reasons_come_strongest_first,
     Reasons == [ reason(2.5, true, sometimes(wild, x, region(3), 0, 3)),
                  reason(2.0, false, stays(wild, x, 0, 3, 1.0)),
                  reason(0.2, true, not(point_le(wild, x, 3, 0.0))) ]) :-
    model_explain(wild, Reasons).
test(not_keeps_unknown, Truth == unknown) :- model_truth(not(point_le(wild, x, 2, 0)), Truth).
test(false_beats_unknown, Truth == false) :-
    model_truth((point_le(wild, x, 2, 0), point_le(wild, x, 1, 0)), Truth).
test(holds_enumerates, all(E == [wild])) :- model_holds(increases(E, x, 0, 1, 9)).
test(derived_points_start_late, Truth == unknown) :- model_truth(point_le(flat, slope(x, 2), 2, 0), Truth).
test(too_soon, fail) :- model_early([0, 0], _).
test(a_stop_decides, Class == rough) :- model_early([0, 9], Class).
test(final, Class == calm) :- model_final(flat, Class).

:- end_tests(runtime).
