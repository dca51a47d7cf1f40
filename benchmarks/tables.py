"""The public tables that the benchmarks use. Those that scikit-learn does not ship come from FEDLEDGER_DATA."""

import os
from functools import cache
from pathlib import Path

import pandas as pd
from sklearn import datasets

from fedledger.simulation.splitting import share_out
from fedledger.tables.drafting import Choices
from fedledger.tables.reading import as_table

HOSPITALS = [f"heart/{name}.csv" for name in ("cleveland", "hungarian", "switzerland", "va")]
DISEASE = {"disease": ["1", "2", "3", "4"]}
BUNDLED = {
    "cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
    "wine": datasets.load_wine,
    "diabetes": lambda **options: datasets.load_diabetes(scaled=False, **options),
}
FILES = {
    "pima": (["pima.csv"], "Outcome"),
    "heart": (HOSPITALS, "num"),
    "adult": (["adult.csv"], "income"),
    "real estate": (["real_estate.csv"], "Y house price of unit area"),
    "flchain": (["flchain.csv"], "death"),
    "medpar": (["medpar.csv"], "died"),
    "indo_rct": (["indo_rct.csv"], "outcome"),
    "hcv": (["hcv.csv"], "Category"),
}
DROPPED = {"flchain": ("chapter", "futime"), "indo_rct": ("bleed",)}  # they give the label away
HARD = ("medpar", "indo_rct", "hcv")  # two whose labels can hardly be predicted, and one with rare classes
UNTUNED = ("adult", "flchain")
RARE = ("adult, 5% high", "flchain, 5% dead")  # the rarer class is thinned to that share
REGRESSIONS = ("diabetes", "real estate")


def data_path(name):
    return Path(os.environ.get("FEDLEDGER_DATA", "data")) / name


def available(names):
    return [n for n in names if n in BUNDLED or all(data_path(file).exists() for file in FILES[source_of(n)][0])]


def source_of(name):
    return name.partition(",")[0]


@cache
def load(name):
    if name in BUNDLED:
        return [as_table(BUNDLED[name](as_frame=True).frame, name=name)], "target"
    files, label = FILES[source_of(name)]
    if name in RARE:
        rows = pd.read_csv(data_path(files[0]), dtype=str, keep_default_na=False)
        is_rare = rows[label] == rows[label].value_counts().idxmin()
        dropped = rows[is_rare].sample(is_rare.sum() - (~is_rare).sum() // 19, random_state=0)
        return [as_table(rows.drop(dropped.index), name=name)], label
    return [as_table(data_path(file)) for file in files], label


def shares_of(name, trainers, alpha, seed, by_site=False):
    """`by_site` keeps the heart hospitals apart, one to a trainer."""
    tables, label = load(name)
    tables = tables if by_site else [type(tables[0]).stack(tables)]
    choices = Choices(
        label=label,
        regression=name in REGRESSIONS,
        merge=DISEASE if name == "heart" else {},
        drop=DROPPED.get(source_of(name), ()),
        knots=True,
    )
    return share_out(tables, None, choices, trainers, alpha, seed)
