"""Tables as they are: strings, codes, one-hot groups and blanks, and a model's several inputs."""

import itertools

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import dxnb
from dxnb.backends.tensorflow.runtime import keras
from dxnb.notebook.server.views import view_of

layers = keras.layers
CITIES = {"Oslo": 0.0, "=Lima": 0.5, "Zürich": -1.0, "NA": 0.2}
FRAME = pd.DataFrame(
    list(itertools.product(CITIES, [False, True], [20, 35, 60])), columns=["city", "owns_home", "age"]
).set_axis(range(100, 124))
ONLY_CATEGORIES = {"categorical": ["city", "owns_home"], "free": False}


def logit(rows):
    return (rows["city"].astype(object).map(CITIES) + 1.2 * rows["owns_home"] + 0.02 * rows["age"] - 1.05).to_numpy(
        float
    )


def approve(rows):
    chance = 1 / (1 + np.exp(-logit(rows)))
    return np.stack([1 - chance, chance], 1)


Y = (logit(FRAME) > 0).astype(int)


def fewest_columns(columns):
    """For each row, by trying every other: how few of these must change. 0 where no choice helps."""
    rest = [name for name in FRAME if name not in columns]
    counts = []
    for (_, row), label in zip(FRAME.iterrows(), Y, strict=True):
        others = FRAME[(FRAME[rest] == row[rest]).all(axis=1) & (label != Y)]
        counts.append(int((others != row).sum(axis=1).min()) if len(others) else 0)
    return np.array(counts)


def with_weights(inputs, features, kernel):
    dense = layers.Dense(1, "sigmoid")
    model = keras.Model(inputs, dense(features))
    dense.set_weights([np.array(kernel, np.float32)[:, None], np.array([-1.05], np.float32)])
    model.compile("adam", "binary_crossentropy")
    return model


def by_name():
    inputs = {name: keras.Input((1,), name=name, dtype="string" if name == "city" else "float32") for name in FRAME}
    city = layers.StringLookup(vocabulary=list(CITIES), output_mode="one_hot")(inputs["city"])
    features = layers.Concatenate()([keras.ops.cast(city, "float32"), inputs["owns_home"], inputs["age"]])
    return with_weights(inputs, features, [0, *CITIES.values(), 1.2, 0.02])


def on_numbers():
    inputs = keras.Input((6,))
    return with_weights(inputs, inputs, [*CITIES.values(), 1.2, 0.02])


def one_hot(rows):
    flags = pd.DataFrame({city: (rows["city"] == city).astype(int) for city in CITIES})
    return flags.join(rows[["owns_home", "age"]])


MODELS = {
    "function": lambda: (approve, None),
    "lookup": lambda: (by_name(), None),
    "preprocess": lambda: (on_numbers(), one_hot),
}


@pytest.mark.parametrize("kind", MODELS)
def test_each_row_changes_as_few_columns_as_it_takes_and_fails_after_export(kind, tmp_path):
    model, preprocess = MODELS[kind]()
    rules = dxnb.Features(**ONLY_CATEGORIES, max_changed=2)
    dxnb.explore(model, FRAME, Y, constraint=rules, preprocess=preprocess).save(tmp_path / "rows.dxnb")
    suite, fewest = dxnb.load(tmp_path / "rows.dxnb"), fewest_columns(["city", "owns_home"])
    found, seeds = suite.to_frame(), FRAME.iloc[suite.seed_index].reset_index(drop=True)
    assert set(fewest) == {1, 2}
    assert (found != seeds).sum(axis=1).tolist() == suite.distance(0).tolist() == fewest.tolist()
    assert found.dtypes.equals(FRAME.dtypes)
    assert suite.inputs.tolist() == found.to_numpy().tolist()
    assert suite.causes is None
    assert suite.replay(model, preprocess=preprocess).all()
    folder = suite.export(tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "findings.parquet"), found)
    assert ((logit(dxnb.read(folder / "findings.csv").x) > 0) != suite.labels).all()
    assert "'=Lima" in (folder / "findings.csv").read_text("utf-8")


def test_max_changed_bounds_the_search_and_views_name_the_categories():
    suite = dxnb.explore(approve, FRAME, Y, constraint=dxnb.Features(**ONLY_CATEGORIES, max_changed=1))
    assert suite.seed_index.tolist() == np.flatnonzero(fewest_columns(["city", "owns_home"]) == 1).tolist()
    at = int(np.argmax(suite.inputs[:, 0] != suite.seeds[:, 0]))
    view = view_of(suite, {"finding": at})
    assert view["table"]["rows"] == [["city", suite.seeds[at, 0], suite.inputs[at, 0], ""]]
    assert suite.plot()._repr_png_()


def test_a_one_hot_group_keeps_one_category_and_counts_as_one_column():
    rows, rules = one_hot(FRAME), dxnb.Features(categorical=[list(CITIES), "owns_home"], free=False, max_changed=1)
    suite = dxnb.explore(on_numbers(), rows, Y, constraint=rules)
    assert suite.seed_index.tolist() == np.flatnonzero(fewest_columns(["city", "owns_home"]) == 1).tolist()
    assert (suite.inputs[:, :4].sum(1) == 1).all()
    assert suite.to_frame().dtypes.equals(rows.dtypes)


def test_codes_take_only_values_that_occur_and_a_function_gets_them_whole():
    codes, is_wrong = np.array([[10, 0], [40, 0], [70, 0]]), np.isin(np.arange(71), [25, 70])

    def lookup(x):
        return np.eye(2)[is_wrong[x[:, 0]] * 1]

    suite = dxnb.explore(lookup, codes, [0, 0, 1], constraint=dxnb.Features(categorical=[0]))
    assert suite.inputs[:2].tolist() == [[70, 0], [70, 0]]
    assert suite.replay(lookup).all()


def test_one_seed_takes_the_categories_of_its_dtype_and_both_answers():
    row = FRAME.astype({"city": pd.CategoricalDtype(list(CITIES), ordered=True)}).iloc[[13]]  # Zürich, no, 35.
    for column, expected in (("city", ["=Lima", False, 35]), ("owns_home", None)):
        suite = dxnb.explore(approve, row, [0], constraint=dxnb.Features(categorical=column, free=False))
        assert suite.inputs.tolist() == ([expected] if expected else [])
        assert suite.to_frame().dtypes.equals(row.dtypes)
    oslo = dxnb.explore(approve, FRAME.iloc[[0]], [0], constraint=dxnb.Features(categorical="owns_home"))
    assert oslo.inputs.tolist() == [["Oslo", True, 20]]


def test_a_number_moves_no_farther_than_it_must_and_only_upward_if_so_ruled():
    rows = FRAME.iloc[[0, 2]]  # Oslo and no home, at 20 and 60. The answer turns at 52.5, and the margin is 0.75 years.
    suite = dxnb.explore(approve, rows, [0, 1], constraint=dxnb.Features(free="age"), margin=0.015)
    assert suite.to_frame()["age"].tolist() == [54, 51]
    grown = dxnb.explore(approve, rows, [0, 1], constraint=dxnb.Features(increase="age"))
    assert grown.outcomes.tolist() == ["found", "exhausted"]


def test_a_cell_may_be_blanked_and_a_missing_one_stays_so():
    rows = pd.DataFrame({"city": ["Oslo", "NA", None], "age": pd.array([60, 20, 60], "Int64")})

    def needs_age(x):
        return np.eye(2)[(x["age"].fillna(0) > 50).to_numpy(int)]

    suite = dxnb.explore(needs_age, rows, [1, 0, 1], constraint=dxnb.Features(free=False, blank=True))
    expected = rows.iloc[[0, 2]].assign(age=pd.array([None, None], "Int64")).reset_index(drop=True)
    pd.testing.assert_frame_equal(suite.to_frame(), expected)
    assert suite.distance(0).tolist() == [1, 1]


@pytest.mark.parametrize("classes", [("no", "yes"), (1, 2)])
def test_a_pipeline_is_judged_by_its_own_labels_and_long_ids_keep_their_digits(classes):
    rows, labels = FRAME.assign(id=2**60 + np.arange(24)), np.array(classes)[Y]
    encode = make_column_transformer((OneHotEncoder(), ["city"]), ("passthrough", ["owns_home", "age"]))
    pipeline = make_pipeline(encode, DecisionTreeClassifier(random_state=0)).fit(rows, labels)
    suite = dxnb.explore(pipeline, rows, labels, constraint=dxnb.Features(**ONLY_CATEGORIES))
    assert (pipeline.predict(suite.to_frame()) != labels).all()
    assert suite.to_frame()["id"].tolist() == rows["id"].tolist()
    assert "Features(free=[], categorical=['city', 'owns_home'])" in repr(suite)


def test_a_shard_of_the_seeds_takes_the_categories_of_all():
    rules = dxnb.Features(categorical=[0], free=False)
    codes, y = np.array([[10.0], [20.0], [70.0]]), np.array([0, 0, 1])

    def is_high(x):
        return np.eye(2)[(x[:, 0] > 50) * 1]

    search = dxnb.Search(is_high, codes, y, constraint=rules)
    shard = cloudpickle.loads(cloudpickle.dumps(search._setting.seeds.holding(codes[:2], np.arange(2), y[:2])))
    assert dxnb.explore(is_high, shard, constraint=rules).inputs.tolist() == [[70], [70]]


def test_a_model_of_numbers_asks_for_its_preprocess():
    with pytest.raises(dxnb.Error, match=r"text in column 'city'.*Pass the preprocess="):
        dxnb.explore(on_numbers(), FRAME, Y, constraint="features")


def test_suites_with_other_categories_join():
    rules = dxnb.Features(**ONLY_CATEGORIES)
    first, second = (dxnb.explore(approve, FRAME[at], Y[at], constraint=rules) for at in (slice(12), slice(12, 24)))
    both = pd.concat([first.to_frame(), second.to_frame()], ignore_index=True)
    pd.testing.assert_frame_equal((first + second).to_frame(), both)


def test_a_model_with_lookup_layers_is_retrained():
    model, rules = by_name(), dxnb.Features(**ONLY_CATEGORIES, max_changed=1)
    suite = dxnb.explore(model, FRAME[:12], Y[:12], constraint=rules)
    older = FRAME.assign(age=FRAME["age"].map({20: 21, 35: 36, 60: 59}))[["age", "city", "owns_home"]]
    better, report = dxnb.retrain(model, suite, FRAME, Y, holdout=(older, Y), rounds=2, batch_size=8)
    assert report.before.accuracy == np.mean((logit(older) > 0) == Y)
    assert report.before.broken == len(dxnb.explore(model, older, Y, constraint=rules)) / len(older)
    assert not np.array_equal(better.get_weights()[0], model.get_weights()[0])


def test_several_inputs_all_move_inside_their_own_domains(tmp_path):
    image, extra = keras.Input((4, 4, 1), name="image"), keras.Input((2,), name="extra")
    model = with_weights(
        [image, extra], layers.Concatenate()([layers.Flatten()(image), extra]), [0.1] * 16 + [0.01, -0.01]
    )
    generator = np.random.default_rng(0)
    x = {"extra": generator.uniform(0, 50, (6, 2)), "image": generator.integers(0, 256, (6, 4, 4, 1)) / 255}
    y = model.predict(x, verbose=0)[:, 0] > 0.5
    suite = dxnb.explore(model, x, y, domain={"extra": dxnb.Domain(0, 50)}, shrink=False)
    assert ((model.predict(suite.inputs, verbose=0)[:, 0] > 0.5) != y).all()
    assert all((suite.inputs[name] != x[name]).any() for name in x)
    np.testing.assert_allclose(suite.inputs["image"] * 255, np.round(suite.inputs["image"] * 255), atol=1e-3)
    assert 0 <= suite.inputs["extra"].min() <= suite.inputs["extra"].max() <= 50
    back = dxnb.read(suite.export(tmp_path / "out") / "findings.npz", select=["extra", "image"]).x
    assert ((model.predict(back, verbose=0)[:, 0] > 0.5) != y).all()
    assert suite.replay(model).all()
    assert suite.plot()._repr_png_()
    with pytest.raises(dxnb.Error, match="is for tables and text"):
        suite.to_frame()


@pytest.mark.parametrize(
    ("x", "rules", "message"),
    [
        (FRAME, None, "in column 'city'.*constraint=dxnb.Features"),
        (FRAME, {"categorical": ["cty"]}, "Did you mean 'city'"),
        (FRAME, {"categorical": ["city", ["city", "age"]]}, "names 'city' twice"),
        (FRAME, {"categorical": [["owns_home", "age"]]}, "at most one 1"),
        (FRAME, {"categorical": {"city": ["Rome"]}}, "CategoricalDtype"),
        (FRAME, {"max_changed": 0}, "max_changed=0 is not a count"),
        (FRAME.assign(city="Oslo"), {"categorical": "city", "free": False}, "leaves no cell"),
        (FRAME.assign(city=[(1, 2)] * 24), {}, "no number, text or time"),
        (FRAME.set_axis(["a", "a", "b"], axis=1), {}, "more than once"),
    ],
)
def test_bad_input_is_refused(x, rules, message):
    with pytest.raises(dxnb.Error, match=message):
        dxnb.explore(approve, x, Y, constraint=None if rules is None else dxnb.Features(**rules))
