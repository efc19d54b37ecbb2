"""The `rbmrec` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import ast
import csv
import logging
import os
import re
import signal
import sys
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import click

import rbmrec
from rbmrec.errors import InputError
from rbmrec.models.registry import MODEL_REGISTRY, get_model_class

type Assignments = dict[str, str]

#: The library's messages name Python parameters. These patterns turn them into the flags that stand for them.
_FLAG_NAMES = {
    r"`(history|party|choices)`": r"--\1",
    r"`groups`": "--members",
    r"pass (\w+)='NAME'": r"pass --column \1=NAME",
}


def main() -> None:
    """Run a command, and exit without a traceback on bad input, a full disk, a closed pipe or Ctrl-C."""
    # A KeyboardInterrupt can be swallowed inside the compiler, so Ctrl-C exits immediately.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    handler = logging.StreamHandler()
    handler.setFormatter(_FlagFormatter())
    handler.addFilter(logging.Filter("rbmrec"))
    logging.basicConfig(handlers=[handler])
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    cli(prog_name="rbmrec")


def name_flags(message: str) -> str:
    """Return a message of the library with command-line flags in place of Python parameters."""
    for pattern, replacement in _FLAG_NAMES.items():
        message = re.sub(pattern, replacement, message)
    return message


class _FlagFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return name_flags(super().format(record))


class _ErrorHandlingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(name_flags(str(error))) from None
        except MemoryError:
            raise click.ClickException("Out of memory. Use less data or fewer hidden units.") from None
        except KeyboardInterrupt:
            ctx.exit(130)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again on exit
            if isinstance(error, BrokenPipeError):
                ctx.exit(0)
            raise click.ClickException(str(error)) from None


def _parse_assignments(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Assignments:
    assignments = {}
    for text in texts:
        key, separator, value = text.partition("=")
        if not separator:
            raise click.BadParameter(f"{text!r} has no '='.")
        assignments[key.strip()] = value.strip()
    return assignments


_define_assignments = partial(click.option, multiple=True, callback=_parse_assignments)
_members_option = click.option(
    "--members", metavar="FILE", help="Rows of group,user. Makes it a group model."
)
_choices_option = click.option(
    "--choices", metavar="FILE", help="Rows of group,item[,rating], one for each member who took part."
)
_set_option = _define_assignments(
    "--set", "settings", metavar="KEY=VALUE", help="A setting, such as hidden=40 or epochs=200."
)
_seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, help="The random seed.  [default: 0]"
)
_column_option = _define_assignments(
    "--column", "columns", metavar="ROLE=NAME", help="A column's name or number, such as user=Kunde."
)
_verbatim_option = click.option(
    "--verbatim", is_flag=True, help="Put no ' before CSV values that look like formulas."
)
_MODEL_HELP = f"One of {', '.join(MODEL_REGISTRY)}.  [default: ordinal; with --members, group]"


@click.group(cls=_ErrorHandlingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(rbmrec.__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Recommend to people and to groups with restricted Boltzmann machines.

    Results go to standard output, as a table on a terminal and as CSV otherwise. Warnings go to standard
    error.

    \b
    Examples:
      rbmrec fit ratings.csv -o model.npz
      rbmrec recommend model.npz --user ann
    """


@cli.command()
@click.argument("ratings")
@click.option("-o", "--output", metavar="MODEL", required=True, help="Where to save the model.")
@_members_option
@_choices_option
@click.option("--model", "name", metavar="NAME", help=_MODEL_HELP)
@_set_option
@_seed_option
@_column_option
def fit(
    ratings: str,
    output: str,
    members: str | None,
    choices: str | None,
    name: str | None,
    settings: Assignments,
    seed: int,
    columns: Assignments,
) -> None:
    """Fit a model to RATINGS and save it.

    RATINGS has rows of user,item[,rating[,timestamp]], as text, gzip or Parquet.

    \b
    Examples:
      rbmrec fit ratings.csv -o model.npz
      rbmrec fit u.data -o hybrid.npz --model hybrid --set hidden=40
      rbmrec fit ratings.csv -o groups.npz --members members.csv --choices choices.csv
    """
    _check_output_path(Path(output).expanduser(), [ratings, members, choices])
    [model] = _create_models([] if name is None else [name], members, settings, seed)
    data = _read_data(ratings, members, choices, columns)
    model.fit(*data)
    _restore_interrupt_handler()
    model.save(output)
    description = "; ".join(repr(part).strip("<>") for part in data)
    click.echo(f"Saved {output}: the {model.name} model of {description}.", err=True)


@cli.command()
@click.argument("model")
@click.argument("pairs")
@_column_option
@_verbatim_option
def predict(model: str, pairs: str, columns: Assignments, verbatim: bool) -> None:
    """Predict a rating for each user,item row of PAIRS.

    Prints user,item,mean,stars in the order of PAIRS. "mean" is the expected rating, and "stars" is the value
    on the scale with the least expected absolute error.

    \b
    Example:
      rbmrec predict model.npz pairs.csv > predictions.csv
    """
    from rbmrec.data.readers.tables import read_pairs
    from rbmrec.log import suppress_warnings
    from rbmrec.output import print_frame

    fitted = rbmrec.load(model)
    frame = read_pairs(pairs, **columns)
    frame["mean"] = fitted.predict(frame["user"], frame["item"])
    with suppress_warnings():  # the fallbacks have just been counted
        frame["stars"] = fitted.predict_stars(frame["user"], frame["item"])
    print_frame(frame, verbatim)


@cli.command()
@click.argument("model")
@click.option("--user", metavar="ID", multiple=True, help="A user of a rating model.")
@click.option("--group", metavar="ID", multiple=True, help="A group of a group model.")
@click.option("--party", metavar="ID,ID,...", help="Known users who were not a group in training.")
@click.option("--history", metavar="FILE", help="A new user's rows of item[,rating].")
@click.option("--all", "all_ids", is_flag=True, help="Every user, or every group.")
@click.option(
    "-n", type=click.IntRange(1), default=10, metavar="N", help="The length of a list.  [default: 10]"
)
@click.option("--titles", metavar="FILE", help="Rows of item,title.")
@_column_option
@_verbatim_option
def recommend(
    model: str,
    user: tuple[str, ...],
    group: tuple[str, ...],
    party: str | None,
    history: str | None,
    all_ids: bool,
    n: int,
    titles: str | None,
    columns: Assignments,
    verbatim: bool,
) -> None:
    """List the top-N items that a user or a group has not seen.

    Prints who,rank,item,score[,title].

    \b
    Examples:
      rbmrec recommend model.npz --user ann --titles films.csv
      rbmrec recommend model.npz --history newcomer.csv
      rbmrec recommend groups.npz --party ann,bo -n 5
    """
    if sum([bool(user), bool(group), party is not None, history is not None, all_ids]) != 1:
        raise click.UsageError("Give exactly one of --user, --group, --party, --history and --all.")
    from rbmrec.data.readers.tables import read_history, read_titles
    from rbmrec.log import logger
    from rbmrec.models.group import GroupModel
    from rbmrec.output import print_frame

    fitted = rbmrec.load(model)
    if user and isinstance(fitted, GroupModel):
        raise InputError(
            f"The {fitted.name} model serves groups. Try --party {user[0]}, or the ordinal model."
        )
    if group and not isinstance(fitted, GroupModel):
        raise InputError(
            f"The {fitted.name} model serves users. The group model serves groups: fit with --members."
        )
    history_ratings = None if history is None else read_history(history, **columns)
    members = None if party is None else _parse_party(party)
    frame = fitted.recommend(user or group or None, n, history=history_ratings, party=members)
    if titles is not None:
        frame["title"] = read_titles(titles, frame["item"], **columns)
    if not len(frame):
        logger.warning("Nothing is left to recommend: every item has been seen.")
    print_frame(frame, verbatim)


@cli.command()
@click.argument("ratings")
@click.option(
    "--test", metavar="FILE", help="Ratings (with --members, choices) to test on, in place of folds."
)
@_members_option
@_choices_option
@click.option("--model", "names", metavar="NAME", multiple=True, help=f"Repeat to compare. {_MODEL_HELP}")
@click.option(
    "--folds", type=click.IntRange(2), default=5, metavar="N", help="The number of folds.  [default: 5]"
)
@_set_option
@_seed_option
@_column_option
def evaluate(
    ratings: str,
    test: str | None,
    members: str | None,
    choices: str | None,
    names: tuple[str, ...],
    folds: int,
    settings: Assignments,
    seed: int,
    columns: Assignments,
) -> None:
    """Measure models on RATINGS beside a simple baseline.

    MAE (of "stars") and RMSE (of "mean") are better low; NDCG@10 and MAP, which evaluate the lists, are
    better high. The baseline predicts the mean plus user and item biases, and ranks by popularity.

    \b
    Examples:
      rbmrec evaluate ratings.csv --model ordinal --model hybrid
      rbmrec evaluate u1.base --test u1.test
      rbmrec evaluate ratings.csv --members members.csv --choices choices.csv
    """
    from rbmrec.data.readers.tables import read_pairs
    from rbmrec.output import print_frame

    models = _create_models(list(names), members, settings, seed)
    data = _read_data(ratings, members, choices, columns)
    test_data = None
    if test is not None:
        test_data = (
            read_pairs(test, "choices", **columns) if members else rbmrec.Ratings.read(test, **columns)
        )
    print_frame(rbmrec.evaluate(models, *data, test=test_data, folds=folds, seed=seed))


@cli.command()
@click.argument("experiments", metavar="[EXPERIMENT]...", nargs=-1)
@click.option("--full", is_flag=True, help="Run at the stored results' settings, not the quick ones.")
@click.option("-p", "parameters", nargs=2, multiple=True, metavar="KEY VALUE", help="Set a parameter.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster (needs the dask extra).")
def reproduce(
    experiments: tuple[str, ...], full: bool, parameters: tuple[tuple[str, str], ...], scheduler: str | None
) -> None:
    """Re-run the book's experiments, in a clone of the repository.

    With no name, it runs the quick profile of both papers' tables and compares it with the stored results.
    New results go to _build/results.

    \b
    Examples:
      rbmrec reproduce
      rbmrec reproduce georgiev-table-1 -p seed 1
    """
    _restore_interrupt_handler()
    try:
        from rbmbook.reproduce import reproduce_experiments

        agrees = reproduce_experiments(list(experiments), full, dict(parameters), scheduler)
    except ModuleNotFoundError as error:
        raise InputError(
            f"Reproducing needs the book's notebooks and tools, and {error.name} is missing. "
            'Clone the repository, and in it run: pip install -e ".[book]"'
        ) from None
    sys.exit(0 if agrees else 1)


def _create_models(names: list[str], members: str | None, settings: Assignments, seed: int) -> list[Any]:
    from rbmrec.evaluation.cross_validation import check_model_kind

    values = {"seed": seed} | {key.replace("-", "_"): _parse_value(text) for key, text in settings.items()}
    default_name = "ordinal" if members is None else "group"
    models = [get_model_class(name)(**values) for name in names or [default_name]]
    for model in models:
        check_model_kind(model, members is not None)
    return models


def _parse_value(text: str) -> object:
    try:
        return ast.literal_eval(text.capitalize())  # so that "true" and "none" are parsed too
    except ValueError, SyntaxError, TypeError:
        return text


def _parse_party(text: str) -> list[str]:
    [user_ids] = csv.reader([text], skipinitialspace=True)
    return [user_id for user_id in user_ids if user_id]


def _read_data(ratings: str, members: str | None, choices: str | None, columns: Assignments) -> list[Any]:
    if choices is not None and members is None:
        raise click.UsageError("--choices needs --members.")
    data = [rbmrec.Ratings.read(ratings, **columns)]
    return data if members is None else [*data, rbmrec.Groups.read(members, choices, **columns)]


def _check_output_path(path: Path, input_paths: list[str | None]) -> None:
    """Refuse before the fit, not after it, a path that is not writable or that holds other data."""
    directory = path.resolve().parent
    if path.is_dir() or not (directory.is_dir() and os.access(directory, os.W_OK)):
        raise InputError(
            f"Cannot save the model as {path}: name a file in a directory that exists and is writable."
        )
    if not path.is_file():
        return
    if any(name and os.path.exists(name) and path.samefile(name) for name in input_paths):
        raise InputError(f"Saving the model as {path} would overwrite an input file. Choose another name.")
    is_model = zipfile.is_zipfile(path) and zipfile.Path(path, "rbmrec.npy").exists()
    if not is_model and path.suffix != ".npz" and path.stat().st_size:
        raise InputError(f"{path} exists and is not a model, so it is not overwritten. Choose another name.")


def _restore_interrupt_handler() -> None:
    """Let Ctrl-C raise KeyboardInterrupt again, so that temporary files and child processes are removed."""
    if callable(signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.default_int_handler)
