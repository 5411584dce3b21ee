"""The state and the alarms along a log, defined plainly, one window at a time."""

import numpy as np
import reference

from ilpboost.model.rules import Alarm


def changes(rules, log):
    """For held points (n_variables, n_steps), each change as (steps so far, class or None, alarms)."""
    padded = np.hstack([np.full((len(log), rules.window - 1), np.nan), log])
    windows = np.array([padded[:, first : first + rules.window] for first in range(log.shape[1])])
    machine, told, found = Machine(rules), ("no state", ()), []
    judged = zip(windows, rules.classify(windows), rules.is_final(windows), strict=True)
    for n_steps, (window, verdict, is_proven) in enumerate(judged, start=1):
        true = [clause for clause in rules.clauses if reference.truth(clause.condition, window, rules) > 0]
        rings = verdict != rules.normal and any(clause.label == verdict for clause in true)
        if n_steps < rules.window and (verdict is None or not (is_proven or rings)):
            if not found:
                continue
            verdict = None
        machine.take(window, verdict)
        if (machine.state, machine.alarms()) != told:
            told = machine.state, machine.alarms()
            found.append((n_steps, *told))
    return found


class Machine:
    def __init__(self, rules):
        self.rules, self.state, self.n_disagreeing = rules, "no state", 0
        self.standing, self.n_calls = set(), dict.fromkeys(rules.heads, 0)

    def take(self, window, verdict):
        is_alarm = self.standing and self.state not in ("no state", None, self.rules.all_clear)
        agrees = verdict == self.state or (is_alarm and verdict is not None)
        self.n_disagreeing = 0 if agrees else self.n_disagreeing + 1
        for head in self.rules.heads:
            is_called = (self.ends if head in self.standing else self.rings)(head, window, verdict)
            self.n_calls[head] = self.n_calls[head] + 1 if is_called else 0
            if self.n_calls[head] == self.rules.confirm:
                self.standing ^= {head}
                self.n_calls[head] = 0
        if (state := self.next_state(verdict)) != self.state:
            self.state, self.n_disagreeing = state, 0

    def next_state(self, verdict):
        is_confirmed = self.n_disagreeing >= self.rules.confirm
        if not self.rules.clauses:
            return verdict if is_confirmed else self.state
        standing = (head.label for head in self.rules.heads if head in self.standing)
        first = next(standing, self.rules.otherwise)
        if verdict is None:
            return None if is_confirmed or first != self.state else first
        if self.state in ("no state", None) and not (is_confirmed and (self.standing or verdict == first)):
            return self.state
        return first

    def rings(self, head, window, verdict):
        clauses = [clause for clause in self.rules.clauses if clause.head == head]
        is_true = any(reference.truth(clause.condition, window, self.rules) > 0 for clause in clauses)
        return is_true and (head.label != self.rules.all_clear or verdict == head.label)

    def ends(self, head, window, verdict):
        rules = self.rules
        rows = zip(rules.variables, window, strict=True)
        suspects = {name for name, points in rows if reference.is_suspect(rules, name, points)}
        dead = {name for name, points in zip(rules.variables, window, strict=True) if np.isnan(points).all()}
        doubted = suspects | (dead - set(rules.optional))

        def truth(condition):
            return reference.blinded(condition, window, rules, suspects)

        def is_excused(condition):
            unknown = [set(leaf.variables) for leaf in condition.leaves if truth(leaf) == 0]
            return verdict is not None and all(
                read & set(rules.optional) and not read & doubted for read in unknown
            )

        conditions = [clause.condition for clause in rules.clauses if clause.head == head]
        are_false = all(truth(one) < 0 or (truth(one) == 0 and is_excused(one)) for one in conditions)
        clears = [truth(clear.condition) for clear in rules.clears if clear.head == head]
        is_over = are_false or head.label == rules.all_clear
        return is_over and not self.rings(head, window, verdict) and (not clears or 1 in clears)

    def alarms(self):
        rules = self.rules
        heads = [head for head in rules.heads if head in self.standing]
        if (
            not heads
            and self.state not in ("no state", None, rules.all_clear)
            and rules.all_clear is not None
        ):
            return (str(Alarm(self.state)),)
        labels = [*(head.label for head in heads), rules.all_clear]
        return tuple(map(str, heads[: labels.index(rules.all_clear)]))
