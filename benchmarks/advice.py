"""Do the rates of rules and windows hold on fresh parts of the same simulated plant?

python -m benchmarks.advice [--seeds N]
"""

import argparse

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit

from andon.dataset.dataset import read_dataset
from andon.evidence.advice import advise
from andon.evidence.folds import plan_split
from andon.evidence.study import prepare
from andon.jobs.analyze.options import AnalyzeOptions
from andon.model.rules import Rule

FRESH = 60_000
# Parts, the sensors' memory, and the risk from the sensors x and from an unseen slow influence u
KINDS = {
    "A sharp limit": (2000, 0.5, lambda x, u: np.where(x[0] > 1.3, 0.6, 0.02)),
    "A slope, few parts": (500, 0.5, lambda x, u: expit(1.2 * x[0] - 2.5)),
    "A faint slope": (2000, 0.5, lambda x, u: expit(0.6 * x[0] - 3.3)),
    "Three slopes": (1500, 0.5, lambda x, u: expit(x[0] + x[1] - x[2] - 3)),
    "Slow sensors, and spells": (4000, 0.98, lambda x, u: expit(1.3 * x[0] + u - 3.5)),
}


def parts(kind, n, seed):
    rng, (_, memory, risk) = np.random.default_rng(seed), KINDS[kind]

    def wander(memory, *shape):
        noise = rng.normal(size=(*shape, n + 1000))
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[..., 1000:]

    x = wander(memory, 10)
    return (100 + 5 * x.T).round(1), rng.random(n) < risk(x, wander(0.99))


def stated_and_fresh(kind, seed):
    """Yield each window and rule with its stated rate, and its rate on fresh parts."""
    X, bad = parts(kind, KINDS[kind][0], seed)
    times = np.datetime64("2024-03-01", "ms") + np.arange(len(X)) * np.timedelta64(20, "m")
    frame = pl.DataFrame(X).with_columns(Time=times, Result=np.where(bad, "NOK", "OK"))
    dataset = read_dataset(frame, AnalyzeOptions(frame, "Result"))
    study = prepare(dataset, dataset.classes)
    advice = advise(study, plan_split(study, "blocks", 0), None, 0)
    X, bad = parts(kind, FRESH, [seed, 1])
    if advice.window:
        yield "Window", advice.window.inside, bad[Rule(advice.limits.conditions).holds(X)].mean()
    for rule, saved in zip(advice.rules, advice.saved_rules, strict=True):
        yield "Rule", rule.held_out, bad[saved.rule.holds(X, advice.combinations)].mean()


def main(n_seeds):
    print(
        "| Plant | Advice | Found | Counted | Expected | Fresh | In the interval | Worse than it |"
    )
    print("|---" * 8 + "|")
    for kind in KINDS:
        found = [entry for seed in range(n_seeds) for entry in stated_and_fresh(kind, seed)]
        for what in ("Window", "Rule"):
            own = [(r.rate, r.expected, *r.interval, fresh) for w, r, fresh in found if w == what]
            counted, expected, low, high, fresh = np.reshape(own, (-1, 5)).T
            worse = fresh > high if what == "Window" else fresh < low
            covered = (low <= fresh) & (fresh <= high)
            print(
                f"| {kind} | {what} | {len(own)} | {counted.mean():.1%} | {expected.mean():.1%} "
                f"| {fresh.mean():.1%} | {covered.sum()} | {worse.sum()} |"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    main(parser.parse_known_args()[0].seeds)
