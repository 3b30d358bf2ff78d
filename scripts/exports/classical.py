"""Fits small, seeded models of scikit-learn, LightGBM and XGBoost, with ONNX Runtime's outputs, for `weft check`.

Usage: classical.py OUT_FOLDER [NAME...]

Needs skl2onnx, onnxmltools, lightgbm and xgboost. The sets of each model have 1, 1,000 and 7 rows. A classifier is
exported as its converter does by default, with a ZipMap, unless its name ends in `-tensors`.
"""

import json
import shutil
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import skl2onnx
import xgboost
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType as BoosterInput
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn import compose, decomposition, ensemble, impute, linear_model, naive_bayes, preprocessing, svm
from sklearn.base import BaseEstimator, is_classifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

Array = NDArray[Any]
Feed = dict[str, Array]
Export = tuple[onnx.ModelProto, Feed]
Target = Callable[[Array], Array]

FEATURES = 20
ROWS = 2000
# The first half of the rows is for fitting, so these are unseen.
SETS = (slice(1000, 1001), slice(1000, 2000), slice(1500, 1507))
FITTED = slice(0, 1000)

TOLERANCE = {"rtol": 1e-4, "atol": 1e-5}


def amount(x: Array) -> Array:
    x = np.nan_to_num(x)
    return x[:, 0] + x[:, 1] * x[:, 2] + np.sin(3 * x[:, 3]) + x[:, 4:].mean(axis=1)


def yes_or_no(x: Array) -> Array:
    return (amount(x) > 0).astype(np.int64)


def grade(x: Array) -> Array:
    return np.digitize(amount(x), [-0.7, 0.7])


def grade_name(x: Array) -> Array:
    return np.array(["low", "médium", "high"])[grade(x)]


def measurements(missing: float = 0) -> Array:
    random = np.random.default_rng(0)
    x = random.standard_normal((ROWS, FEATURES), np.float32)
    return np.where(random.random(x.shape) < missing, np.float32("nan"), x)


def scikit(model: BaseEstimator, target: Target, missing: float = 0, zipmap: bool = True) -> Export:
    x = measurements(missing)
    model.fit(x[FITTED], target(x[FITTED]))
    options = {"zipmap": False} if is_classifier(model) and not zipmap else None
    return skl2onnx.to_onnx(model, x[:1], options=options, target_opset={"": 18, "ai.onnx.ml": 3}), {"X": x}


def booster(model: BaseEstimator, convert: Callable[..., onnx.ModelProto], target: Target) -> Export:
    x = measurements(missing=0.05)
    model.fit(x[FITTED], target(x[FITTED]))
    return convert(model, initial_types=[("X", BoosterInput([None, FEATURES]))], target_opset=15), {"X": x}


def table() -> Export:
    """An input for each column, as from a data frame. Some numbers are missing and one category is never fitted."""
    random = np.random.default_rng(0)
    numbers = measurements(missing=0.05)
    towns = random.choice(["Oslo", "São Paulo", "東京", ""], ROWS).astype(object)
    towns[1000::9] = "Atlantis"
    columns = {
        "age": numbers[:, 0] * 12 + 40,
        "income": numbers[:, 1] * 9000 + 50000,
        "town": towns,
        "plan": random.choice(["free", "paid", "trial"], ROWS).astype(object),
        "rooms": random.integers(1, 5, ROWS),
    }
    leaves = np.nan_to_num(numbers[:, 0]) + (towns == "Oslo") - (columns["plan"] == "paid") > 0
    steps = compose.make_column_transformer(
        (make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()), [0, 1]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), [2, 3]),
        (preprocessing.OrdinalEncoder(), [3]),
        (preprocessing.OneHotEncoder(), [4]),
    )
    model = make_pipeline(steps, linear_model.LogisticRegression())
    model.fit(np.column_stack(list(columns.values()))[FITTED], np.where(leaves, "leaves", "stays")[FITTED])
    kinds = {"f": FloatTensorType, "O": StringTensorType, "i": Int64TensorType}
    types = [(name, kinds[column.dtype.kind]([None, 1])) for name, column in columns.items()]
    feed = {name: column[:, None] for name, column in columns.items()}
    return skl2onnx.convert_sklearn(model, initial_types=types, target_opset=18), feed


def text(vectorizer: CountVectorizer, classifier: BaseEstimator) -> Export:
    """Documents of 1 to 30 words, in mixed case and with punctuation."""
    random = np.random.default_rng(0)
    words = "the a Rain rain, sun; wind (cold) WARM goal! match team's score 2024 e-mail x bank rate loan. tax".split()
    documents = np.array([" ".join(random.choice(words, random.integers(1, 31))) for _ in range(ROWS)], object)
    topics = np.array([document.count("ain") > document.count("an") for document in documents])
    model = make_pipeline(vectorizer, classifier).fit(documents[FITTED], np.where(topics, "weather", "other")[FITTED])
    # ONNX Runtime's default locale, en_US.UTF-8, is not installed everywhere.
    options = {type(vectorizer): {"locale": "C"}}
    types = [("text", StringTensorType([None, 1]))]
    exported = skl2onnx.convert_sklearn(model, initial_types=types, options=options, target_opset=18)
    return exported, {"text": documents[:, None]}


FOREST = ensemble.RandomForestClassifier(100, random_state=0)
LIGHTGBM = {"n_estimators": 100, "n_jobs": 1, "verbose": -1}
XGBOOST = {"n_estimators": 100, "n_jobs": 1}

RECIPES: dict[str, Callable[[], Export]] = {
    "forest": partial(scikit, FOREST, grade_name),
    "forest-tensors": partial(scikit, FOREST, grade, zipmap=False),
    "forest-binary": partial(scikit, ensemble.ExtraTreesClassifier(10, random_state=0), yes_or_no),
    "forest-regression": partial(scikit, ensemble.RandomForestRegressor(10, random_state=0), amount),
    "boosting": partial(scikit, ensemble.GradientBoostingClassifier(n_estimators=20, random_state=0), grade),
    "boosting-binary": partial(scikit, ensemble.GradientBoostingClassifier(n_estimators=20, random_state=0), yes_or_no),
    "logistic": partial(scikit, linear_model.LogisticRegression(), grade_name),
    "logistic-tensors": partial(scikit, linear_model.LogisticRegression(), yes_or_no, zipmap=False),
    "ridge": partial(scikit, make_pipeline(decomposition.PCA(5), linear_model.Ridge()), amount),
    "svm": partial(scikit, svm.SVC(probability=True, random_state=0), grade),
    "svm-tensors": partial(scikit, svm.SVC(kernel="poly"), yes_or_no, zipmap=False),
    "svm-regression": partial(scikit, svm.SVR(), amount),
    "table": table,
    "tfidf": partial(text, TfidfVectorizer(ngram_range=(1, 2)), linear_model.LogisticRegression()),
    "word-counts": partial(text, CountVectorizer(stop_words=["the"]), naive_bayes.MultinomialNB()),
    "lightgbm": partial(booster, lightgbm.LGBMClassifier(**LIGHTGBM), onnxmltools.convert_lightgbm, yes_or_no),
    "lightgbm-regression": partial(booster, lightgbm.LGBMRegressor(**LIGHTGBM), onnxmltools.convert_lightgbm, amount),
    "xgboost": partial(booster, xgboost.XGBClassifier(**XGBOOST), onnxmltools.convert_xgboost, grade),
    "xgboost-binary": partial(booster, xgboost.XGBClassifier(**XGBOOST), onnxmltools.convert_xgboost, yes_or_no),
    "xgboost-regression": partial(booster, xgboost.XGBRegressor(**XGBOOST), onnxmltools.convert_xgboost, amount),
}


def map_of(row: dict[Any, float]) -> onnx.MapProto:
    """`numpy_helper.from_dict` fails on keys that are strings."""
    scores = numpy_helper.from_list([np.array(score, np.float32) for score in row.values()])
    if all(isinstance(key, str) for key in row):
        return helper.make_map("", TensorProto.STRING, [key.encode() for key in row], scores)
    return helper.make_map("", TensorProto.INT64, list(row), scores)


def serialized(value: Array | list[dict[Any, float]], name: str) -> bytes:
    """A TensorProto or, for a ZipMap's output, a SequenceProto of maps."""
    if isinstance(value, list):
        return helper.make_sequence(name, onnx.SequenceProto.MAP, [map_of(row) for row in value]).SerializeToString()
    return numpy_helper.from_array(value, name).SerializeToString()


def build(folder: Path, recipe: Callable[[], Export]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    model, feed = recipe()
    onnx.save(model, folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    for number, rows in enumerate(SETS):
        case = folder / f"test_data_set_{number}"
        case.mkdir()
        inputs = {port.name: feed[port.name][rows] for port in session.get_inputs()}
        outputs = dict(zip((port.name for port in session.get_outputs()), session.run(None, inputs)))
        for kind, values in (("input", inputs), ("output", outputs)):
            for index, (name, value) in enumerate(values.items()):
                (case / f"{kind}_{index}.pb").write_bytes(serialized(value, name))
    (folder / "data.json").write_text(json.dumps(TOLERANCE) + "\n")
    print(folder, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not RECIPES.keys() >= set(sys.argv[2:]):
        sys.exit(f"usage: classical.py OUT_FOLDER [NAME...]\nnames: {' '.join(RECIPES)}")
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(3)
    for wanted in sys.argv[2:] or RECIPES:
        build(Path(sys.argv[1]) / wanted, RECIPES[wanted])
