"""The committee as a scikit-learn classifier."""

from andon.estimators.committee.blend import Blend
from andon.estimators.committee.learner import CommitteeLearner
from andon.estimators.scikit import Classifier


class CommitteeClassifier(CommitteeLearner, Classifier):
    """A weighted product of the probabilities of several classifiers.

    The weights, and a correction for each class, are learnt by a cross-validation inside the rows
    given to `fit`, so no member is judged on rows that it has seen.

    Parameters
    ----------
    members : sequence of Andon classifiers, or None
        None is a tree, naive Bayes and a network. With the usual weights, boosted trees join
        them, and so does a forest for up to 10,000 rows, and neuro-fuzzy rules for over 100
        columns, and a linear discriminant for up to 300. Those of them that add little are left
        out. The committee's `class_weight`, `categorical_features` and `random_state` replace
        those of its members.
    weights : sequence of float, or None
        The starting weights. None is 1 : 1 : 5 : 12 and then 9 for the forest, 4 for the rules and
        0 for the discriminant, or equal for `members` of your own.
    learn_weights : bool
        False gives the mean with the starting weights, and trains up to twice as fast.
    categorical_features : column numbers or mask
    class_weight : "balanced", mapping or None
    random_state : int, RandomState or None

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(40.0)[:, None]
    >>> CommitteeClassifier(random_state=0).fit(X, X[:, 0] > 25).predict([[3], [33]]).tolist()
    [False, True]
    """

    predictor_: Blend
