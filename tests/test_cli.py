"""The `rbmrec` command, run in a copy of `examples/`."""

import csv
import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import rbmrec
from rbmrec import Groups, InputError, ItemRBM, Ratings, UserRBM, evaluate, load
from rbmrec.cli import cli
from rbmrec.output import print_frame
from support.example_models import EXAMPLES_DIRECTORY, SMALL_SETTINGS, get_fitted_model

SMALL_OPTIONS = " ".join(f"--set {setting}={value}" for setting, value in SMALL_SETTINGS.items())
COMMAND = [sys.executable, "-m", "rbmrec"]


def run_command(command_line, exit_code=0):
    """Run `rbmrec` in this process. Return its stdout if `exit_code` is 0, and otherwise its stderr."""
    result = CliRunner().invoke(cli, shlex.split(command_line), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else result.stdout


def read_output_frame(command_line):
    return pd.read_csv(io.StringIO(run_command(command_line)))


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory):
    directory = shutil.copytree(EXAMPLES_DIRECTORY, tmp_path_factory.mktemp("cli") / "examples")
    (directory / "unknown-header.csv").write_text("Kunde,item,rating\nann,101,5\n")
    (directory / "no-choices.csv").write_text("group,item\n")
    get_fitted_model("item").save(directory / "items.npz")
    with chdir(directory):
        run_command(f"fit ratings.csv -o users.npz {SMALL_OPTIONS}")
        run_command(
            f"fit ratings.csv -o groups.npz --members members.csv --choices choices.csv {SMALL_OPTIONS}"
        )
    return directory


@pytest.fixture(autouse=True)
def enter_working_directory(working_directory, monkeypatch):
    monkeypatch.chdir(working_directory)


def test_version_option_prints_package_version():
    assert run_command("--version").split()[-1] == rbmrec.__version__


def test_fit_defaults_to_ordinal_model_or_group_model():
    assert load("users.npz").name == "ordinal"
    assert load("groups.npz").name == "group"


def test_fit_passes_settings_to_model():
    run_command(
        "fit ratings.csv -o hybrid.npz --model hybrid --set hidden=3,4 --set epochs=2 "
        "--set visible=softmax --seed 7"
    )
    assert repr(load("hybrid.npz")) == repr(
        rbmrec.HybridRBM(hidden=(3, 4), epochs=2, visible="softmax", seed=7)
    )


def test_predict_preserves_pair_order_and_warns_once_about_fallbacks(caplog):
    actual = read_output_frame("predict users.npz pairs.csv")
    assert caplog.text.count("1 of 4") == 1
    model = load("users.npz")
    expected = pd.read_csv("pairs.csv")
    expected["mean"] = model.predict(expected["user"], expected["item"])
    expected["stars"] = model.predict_stars(expected["user"], expected["item"])
    assert_frame_equal(actual, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("model_path", "options", "query"),
    [
        ("users.npz", "--user bo --user ann", {"who": ["bo", "ann"]}),
        ("users.npz", "--all", {}),
        ("users.npz", "--history newcomer.csv", {"history": {101: 5, 104: 5, 107: 4, 132: 1}}),
        ("groups.npz", "--group smiths", {"who": "smiths"}),
        ("groups.npz", "--party 'ann, dee'", {"party": ["ann", "dee"]}),
        ("groups.npz", "--all", {}),
    ],
)
def test_recommend_prints_library_result_with_titles(model_path, options, query):
    expected = load(model_path).recommend(n=3, **query)
    expected["title"] = expected["item"].map(pd.read_csv("films.csv").set_index("item")["title"])
    actual = read_output_frame(f"recommend {model_path} {options} -n 3 --titles films.csv")
    assert_frame_equal(actual, expected)


def test_evaluate_prints_library_result():
    models = [model_class(**SMALL_SETTINGS, seed=1) for model_class in (UserRBM, ItemRBM)]
    expected = evaluate(models, Ratings.read("ratings.csv"), folds=2, seed=1)
    actual = read_output_frame(
        f"evaluate ratings.csv --model user --model item --folds 2 --seed 1 {SMALL_OPTIONS}"
    )
    assert_frame_equal(actual, expected)
    assert actual["model"].tolist() == ["user", "item", "baseline"]


@pytest.mark.parametrize(
    ("command_line", "exit_code", "message"),
    [
        ("fit none.csv -o m.npz", 1, "Cannot read none.csv"),
        ("fit ratings.csv -o ./ratings.csv", 1, "would overwrite an input"),
        ("fit ratings.csv -o films.csv", 1, "is not a model"),
        ("fit none.csv -o nowhere/m.npz", 1, "a directory that exists"),
        ("fit ratings.csv -o m.npz --model svd", 1, "The models are: ordinal"),
        ("fit ratings.csv -o m.npz --set hiden=3", 1, "no setting 'hiden'. It has: hidden"),
        ("fit ratings.csv -o m.npz --set held=5", 1, "setting held must be less than 1"),
        ("fit ratings.csv -o m.npz --set hidden", 2, "has no '='"),
        ("fit ratings.csv -o m.npz --column source=x", 1, "The fields are"),
        ("fit ratings.csv -o m.npz --choices choices.csv", 2, "needs --members"),
        ("fit ratings.csv -o m.npz --model dlgr", 1, "The dlgr model needs --members"),
        ("fit ratings.csv -o m.npz --model user --members members.csv", 1, "The group model does"),
        ("predict groups.npz pairs.csv", 1, "The ordinal model does"),
        ("predict pairs.csv users.npz", 1, "not an rbmrec model"),
        ("recommend users.npz", 2, "exactly one of"),
        ("recommend users.npz --user zed", 1, "--history"),
        ("recommend users.npz --group smiths", 1, "The group model"),
        ("recommend groups.npz --user ann", 1, "--party ann"),
    ],
)
def test_invalid_command_prints_cause_and_modifies_no_file(command_line, exit_code, message):
    assert message in run_command(command_line, exit_code)
    for path in EXAMPLES_DIRECTORY.glob("*.csv"):
        assert Path(path.name).read_bytes() == path.read_bytes()
    assert not Path("m.npz").exists()


@pytest.mark.parametrize(
    ("call_library", "parameter", "command_line", "flag"),
    [
        (
            lambda: load("users.npz").recommend("zed"),
            "`history`",
            "recommend users.npz --user zed",
            "--history",
        ),
        (
            lambda: load("groups.npz").recommend("zed"),
            "`party`",
            "recommend groups.npz --group zed",
            "--party",
        ),
        (
            lambda: load("groups.npz").recommend(party=["zed"]),
            "`history`",
            "recommend groups.npz --party zed",
            "--history",
        ),
        (
            lambda: load("items.npz").recommend(history=[101]),
            "`history`",
            "recommend items.npz --history newcomer.csv",
            "--history",
        ),
        (
            lambda: load("users.npz").recommend(party=["ann"]),
            "`party`",
            "recommend users.npz --party ann",
            "--party",
        ),
        (
            lambda: evaluate(rbmrec.DLGR(), Ratings.read("ratings.csv")),
            "`groups`",
            "evaluate ratings.csv --model dlgr",
            "--members",
        ),
        (
            lambda: evaluate(UserRBM(), Ratings.read("ratings.csv"), Groups.read("members.csv")),
            "`groups`",
            "evaluate ratings.csv --model user --members members.csv",
            "--members",
        ),
        (
            lambda: rbmrec.OneClassRBM().fit(
                Ratings.read("ratings.csv"), Groups.read("members.csv", "no-choices.csv")
            ),
            "`choices`",
            "fit ratings.csv -o m.npz --model one-class --members members.csv --choices no-choices.csv",
            "--choices",
        ),
        (
            lambda: Ratings.read("unknown-header.csv"),
            "user='NAME'",
            "fit unknown-header.csv -o m.npz",
            "--column user=NAME",
        ),
    ],
)
def test_error_names_parameter_in_library_and_flag_in_command(call_library, parameter, command_line, flag):
    with pytest.raises(InputError) as error:
        call_library()
    library_message = str(error.value)
    assert parameter in library_message
    assert "--" not in library_message
    assert run_command(command_line, exit_code=1) == f"Error: {library_message.replace(parameter, flag)}\n"


def test_warning_names_parameter_in_library_and_flag_in_command(caplog):
    Path("unknown-rating.csv").write_text("user,item,Note\nann,101,5\n")
    Ratings.read("unknown-rating.csv")
    [library_message] = caplog.messages
    assert "rating='NAME'" in library_message
    assert "--" not in library_message
    # Only `main` installs the log formatter. The user model rejects implicit feedback before it trains.
    arguments = ["fit", "unknown-rating.csv", "-o", "m.npz", "--model", "user"]
    result = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
    assert library_message.replace("rating='NAME'", "--column rating=NAME") in result.stderr.splitlines()


@pytest.mark.parametrize("verbatim", [False, True])
def test_csv_output_escapes_formulas_unless_verbatim(verbatim):
    item_ids = ["=1+1", "@x", "-1", "+2.5", "-1+1", "<b>"]
    expected = item_ids if verbatim else ["'=1+1", "'@x", "-1", "+2.5", "'-1+1", "<b>"]
    Path("formulas.csv").write_text("".join(f"ann,{item}\n" for item in item_ids))
    output = run_command(f"predict users.npz formulas.csv {'--verbatim' if verbatim else ''}")
    assert [row["item"] for row in csv.DictReader(io.StringIO(output))] == expected


def test_print_frame_writes_table_without_control_characters_to_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_frame(pd.DataFrame({"title": ["=a\x1bb"], "score": [0.5]}))
    assert capsys.readouterr().out.split() == ["title", "score", "=a", "b", "0.5000"]


def test_cli_import_loads_no_numerical_library():
    script = "import sys, rbmrec.cli; print(*{'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


@pytest.mark.slow
def test_broken_pipe_exits_without_error():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    result = subprocess.run(
        [*COMMAND, "recommend", "users.npz", "--all"], stdout=write_descriptor, stderr=subprocess.PIPE
    )
    os.close(write_descriptor)
    assert result.returncode == 0
    assert result.stderr == b""


@pytest.mark.slow
def test_sigint_exits_without_traceback_and_preserves_model_file():
    expected_bytes = Path("users.npz").read_bytes()
    Path("duplicates.csv").write_text(Path("ratings.csv").read_text() + "ann,101,1\nann,101,2\n")
    command_line = "fit duplicates.csv -o users.npz --model user --set hidden=6 --set epochs=100000000"
    with subprocess.Popen(
        [*COMMAND, *command_line.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores SIGINT
    ) as process:
        try:
            assert b"Repeated" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
            assert b"Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert Path("users.npz").read_bytes() == expected_bytes
