"""`dxnb fetch`: download and train ahead, for oneself or for a class."""

import argparse

from dxnb import zoo
from dxnb.cli import outputs
from dxnb.cli.parsing import Commands, command
from dxnb.core import checks
from dxnb.core.errors import Error
from dxnb.zoo import cache
from dxnb.zoo.catalogue import ENTRIES, WITH_AUTHORS_WEIGHTS


def declare(commands: Commands) -> None:
    about = "Download data sets and train their models, so that later use needs no network and no wait."
    parser = command(commands, "fetch", about, _run)
    parser.add_argument("names", nargs="+", choices=list(ENTRIES), metavar="NAME", help=", ".join(ENTRIES))
    parser.add_argument("--to", metavar="FOLDER", help="a folder to share, in place of your own cache")
    parser.add_argument("--only", action="extend", nargs="+", metavar="MODEL", help="such as vgg16")


def _run(asked: argparse.Namespace) -> bool:
    if asked.only and len(asked.names) > 1:
        raise Error(f"--only {asked.only[0]} names a model of one data set. Fetch them one at a time.")
    for key in asked.only or ():
        checks.choice("--only", key, list(ENTRIES[asked.names[0]].keys))
    folder = (cache.cache() if asked.to is None else checks.path("--to", asked.to or ".")).absolute()
    with cache.filling(folder):
        for name in asked.names:
            data, models = zoo.data(name), zoo.models(name, only=asked.only)
            if name in WITH_AUTHORS_WEIGHTS:
                zoo.models(name, only=asked.only, weights="deepxplore")
            sizes = f"{len(data.x_train):,} training and {len(data.x_test):,} test inputs"
            outputs.show(asked, f"{name}: {sizes}; {', '.join(models)}")
    quoted = checks.quoted_for_shell(str(folder))
    outputs.show(asked, f"To share them, let others read the folder, and set DXNB_DATA={quoted}")
    return True
