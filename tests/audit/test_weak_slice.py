import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dxnb
from dxnb.audit.error_rates import Rates
from tests.audit.one_check import only, saying
from tests.networks import linear

N = 1200
Y = np.arange(N) % 4
NOISE = np.random.default_rng(0).random((N, 3))


def failing(is_wrong, *columns):
    """A table whose first column holds the model's answer, a class or its neighbour."""
    return np.column_stack([(Y + is_wrong) % 4 + NOISE[:, 0], *columns])


def reader(x):
    return saying(np.asarray(x)[:, 0].astype(float) // 1, 4)


def problems(x, y=Y, model=reader, **options):
    return only("weak_slice", model, x, y, **options).problems


def test_fishers_test_is_scipys():
    expected = stats.fisher_exact([[9, 21], [12, 158]], "greater").pvalue
    assert Rates(9, 30, 12, 170).p_value == pytest.approx(expected)


def test_a_class():
    is_wrong = ((Y == 2) & (np.arange(N) < 600)) | np.isin(np.arange(N), [0, 1, 3] + np.arange(3)[:, None] * 4)
    (found,) = problems(failing(is_wrong), class_names=list("abcd"))
    assert (found.name, found.severity) == ("weak_slice:class c", "serious")
    assert found.summary == (
        'The model is wrong on 50.0% of 300 tests of class "c", against 1.0% of the others; '
        'it takes 150 of them for "d".'
    )
    assert sorted(found.index) == list(range(2, 600, 4))
    assert problems(failing(is_wrong), serious={"weak_slice": 0.5})[0].severity == "notable"


def test_a_range_is_exactly_what_its_words_say():
    age = np.random.default_rng(1).integers(18, 90, N)
    frame = pd.DataFrame(failing((age >= 75) & (NOISE[:, 1] < 0.7), NOISE[:, 2]), columns=["a", "b"]).assign(age=age)
    (found,) = problems(frame)
    bound = int(found.summary.split("where age is ")[1].split(" or more")[0])
    assert (found.name, found.severity, abs(bound - 75) < 4) == ("weak_slice:age", "serious", True)
    assert f"of {(age >= bound).sum()} tests" in found.summary
    assert "kept back as a check" in found.details[1]


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (np.where(NOISE[:, 1] < 0.1, "Oslo", np.where(NOISE[:, 2] < 0.5, "Rome", "Lima")), "where c is 'Oslo'"),
        (np.where(NOISE[:, 1] < 0.1, np.nan, NOISE[:, 2]), "where c is missing"),
    ],
)
def test_a_category_and_empty_cells(column, words):
    (found,) = problems(pd.DataFrame({"a": failing(NOISE[:, 1] < 0.1)[:, 0], "c": column}))
    assert f"100% of {(NOISE[:, 1] < 0.1).sum()} tests {words}, against 0%" in found.summary


def test_dark_pictures_and_long_sentences():
    is_odd = NOISE[:, 1] < 0.2
    pictures = np.where(is_odd, 0.1, 0.8)[:, None, None] + np.random.default_rng(0).random((N, 8, 8)) / 10
    pictures[:, 0, 0] = pictures[:, 0, 1] + (Y + is_odd) % 4 / 100
    (found,) = problems(pictures, model=lambda x: saying(np.round((x[:, 0, 0] - x[:, 0, 1]) * 100), 4))
    assert "where the mean brightness is below" in found.summary
    texts = [f"{(Y[at] + odd) % 4} {at}" + " very" * (9 * odd + at % 3) for at, odd in enumerate(is_odd.tolist())]
    (found,) = problems(texts, model=lambda x: saying([int(text[0]) for text in x], 4))
    assert "where the number of words is 11 or more" in found.summary


def test_a_region_that_no_column_marks():
    generator = np.random.default_rng(0)
    corners = generator.permutation(np.unique(generator.choice([-1.0, 1.0], (40, 12)), axis=0))[:20]
    kinds = np.arange(N) // 4 % 20
    said = np.eye(4)[(Y + (kinds == 0)) % 4]
    x = np.column_stack([said, corners[kinds] + generator.normal(0, 0.1, (N, 12))]).astype(np.float32)
    keras = dxnb.backends.tensorflow.runtime.keras
    model = keras.Sequential([linear(np.eye(16), np.zeros(16)), linear(9 * np.eye(16, 4), np.zeros(4), "softmax")])
    model.build((None, 16))
    found = [it for it in problems(x, model=model) if it.severity == "serious"]
    assert found[0].subject.startswith("region")
    assert set(kinds[found[0].index]) == {0}
    assert eval(found[0].code, {"dxnb": dxnb, "model": model, "x_test": x}).maps.shape[1:] == (16,)


IS_NIGHT = np.arange(N) // 4 % 10 == 0


@pytest.mark.parametrize(
    ("slices", "subject"),
    [
        ({"night": IS_NIGHT, "nobody": []}, "night"),
        ({"night": np.flatnonzero(IS_NIGHT)}, "night"),
        ({"night": lambda x: x[:, 1] > 0}, "night"),
        ({"hour": np.where(IS_NIGHT, 23, 12)}, "hour = 23"),
        (pd.Series(np.where(IS_NIGHT, "night", None), name="time"), "time = night"),
    ],
)
def test_the_users_groups_in_each_form(slices, subject):
    (found,) = problems(failing(IS_NIGHT, IS_NIGHT), slices=slices)
    assert (found.subject, sorted(found.index)) == (subject, np.flatnonzero(IS_NIGHT).tolist())


@pytest.mark.parametrize(
    ("slices", "message"),
    [
        ({"night": IS_NIGHT[:7]}, "'night' in slices=.*1,200 tests"),
        ("age", "a group's name for each"),
        ({"night": lambda x: x["dark"]}, "It is given the tests"),
        ({"age": NOISE[:, 0]}, "1,200 different values"),
    ],
)
def test_groups_that_cannot_be_used_are_refused_before_any_check(slices, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.scan(reader, failing(IS_NIGHT), Y, slices=slices)


def test_a_regressor():
    y = NOISE[:, 0] * 10
    errors = np.random.default_rng(1).normal(0, np.where(NOISE[:, 1] > 0.9, 3, 0.1))
    x = np.column_stack([y + errors, NOISE[:, 1]])
    (found,) = problems(x, y, lambda x: x[:, :1])
    assert (found.subject, found.severity, "off by more than" in found.summary) == ("column 1", "serious", True)


def test_errors_at_random_suggest_groups_that_are_not_confirmed():
    for seed in range(5):
        generator = np.random.default_rng(seed)
        x = failing(generator.random(N) < 0.15, *generator.random((30, N)))
        assert not problems(x, seed=seed)


def test_a_model_that_only_guesses():
    found = problems(NOISE, model=lambda x: saying(np.zeros(len(x)), 4))[0]
    assert (found.name, found.severity) == ("weak_slice:all", "serious")
    assert found.summary == "The model is right on 25.0% of 1,200 tests, and always saying 0 scores 25.0%."
