"""Maintain the book: execute notebooks, check and store results, and take screenshots of pages."""

import base64
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import joblib
import nbformat

from rbmbook.benchmark import THREAD_VARIABLES
from rbmbook.notebooks import NotebookError, execute_notebook, load_notebook
from rbmbook.paths import get_book_path, get_repository_path
from rbmbook.reproduce import ExperimentRun, report_comparison, run_experiment
from rbmbook.results import write_result
from rbmbook.specs import Profile, load_experiment_specs, load_notebook_specs, select_experiment_specs
from rbmrec.errors import InputError

EXISTING_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
#: Notebooks run in parallel, one for each core, so each is limited to one process and one thread.
SINGLE_CORE_ENVIRONMENT = dict.fromkeys([*THREAD_VARIABLES, "LOKY_MAX_CPU_COUNT"], "1")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("execute")
@click.argument("sources", nargs=-1, type=EXISTING_FILE)
def execute_sources(sources: tuple[Path, ...]) -> None:
    """Convert each NAME.py (by default, all) to an executed NAME.ipynb without run-time metadata."""
    paths = [source.with_suffix(".py") for source in sources] or list(load_notebook_specs())
    with ThreadPoolExecutor(joblib.cpu_count()) as executor:
        successes = list(executor.map(_execute_source, paths))
    if failed_names := [path.name for path, succeeded in zip(paths, successes) if not succeeded]:
        raise click.ClickException(f"Not executed: {', '.join(failed_names)}")


def _execute_source(source: Path) -> bool:
    relative_path = source.relative_to(get_repository_path())
    start_time = time.perf_counter()
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | SINGLE_CORE_ENVIRONMENT
        try:
            executed_notebook = execute_notebook(source, Path(directory, "run.ipynb"), {}, environment)
        except NotebookError as error:
            click.echo(f"{relative_path} FAILED\n{error.traceback}")
            return False
    click.echo(f"{relative_path}: {time.perf_counter() - start_time:.1f} s")
    notebook = load_notebook(source)
    for cell, executed_cell in zip(notebook.cells, executed_notebook.cells, strict=True):
        if cell.cell_type != "code":
            continue
        cell.execution_count = executed_cell.execution_count
        for output in executed_cell.outputs:
            if output.get("name") == "stderr":
                click.echo(
                    f"  standard error, omitted from cell {cell.execution_count}: {output.text.strip()}"
                )
            else:
                cell.outputs.append(output)
    nbformat.write(notebook, source.with_suffix(".ipynb"))
    return True


@main.command("readme")
def update_readme() -> None:
    """Copy the front page's table into README.md, and its figure to the file that README.md shows."""
    cells = nbformat.read(get_book_path("index.ipynb"), as_version=4).cells
    cells_by_tag = {tag: cell for cell in cells for tag in cell.metadata.get("tags", [])}
    figure_html = cells_by_tag["readme-figure"].outputs[0].data["text/html"]
    encoded_image = re.findall(r'base64,(.*?)"', figure_html)[0]
    get_book_path("_static", "headline.png").write_bytes(base64.b64decode(encoded_image))

    table = cells_by_tag["readme-table"].outputs[0].data["text/markdown"]
    readme_path = get_repository_path("README.md")
    prefix, _, suffix = re.split("<!-- /?headline -->", readme_path.read_text("utf-8"))
    readme_path.write_text(f"{prefix}<!-- headline -->\n{table}\n<!-- /headline -->{suffix}", "utf-8")


@main.command("check")
@click.argument("name")
@click.argument("profile", type=click.Choice(["quick", "slow", "full"]))
def check_profile(name: str, profile: Profile) -> None:
    """Run one profile of an experiment, and compare it with the stored result."""
    run = run_experiment(name, profile)
    print(f"{name}: {profile} profile, {run.result.seconds:.0f} s. See {run.notebook_path}")
    sys.exit(0 if report_comparison(run) else 1)


@main.command("store")
@click.argument("names", nargs=-1)
def store_results(names: tuple[str, ...]) -> None:
    """Run experiments (by default, all) in full, compare each with its stored result, and replace that."""
    specs = select_experiment_specs(names) if names else load_experiment_specs()
    statuses = {}
    for name in specs:
        print(f"{name}: full profile", flush=True)
        try:
            run = run_experiment(name, "full")
        except InputError as error:
            print(f"  {error}")
            statuses[name] = "NOT RUN"
            continue
        statuses[name] = (
            f"{_summarize_comparison(run)}, {run.result.seconds:.0f} s, {run.result.reused} tasks reused"
        )
        write_result(run.result, get_book_path("results"))
    print()
    for name, status in statuses.items():
        print(f"{name:32}{status}")
    sys.exit(1 if "NOT RUN" in statuses.values() else 0)


def _summarize_comparison(run: ExperimentRun) -> str:
    try:
        agrees = report_comparison(run)
    except InputError:  # there is no valid stored result
        return "new"
    if not run.result.tolerance:
        return "not compared"
    return "agrees" if agrees else "differs"


@main.command("screenshot")
@click.argument("page", type=EXISTING_FILE)
@click.option("--phone", is_flag=True, help="At a phone's width.")
@click.option("--dark", is_flag=True, help="In the dark theme.")
def take_screenshots(page: Path, phone: bool, dark: bool) -> None:
    """Build one page by itself, list its rendering errors, and save screenshots of it."""
    # Playwright is in the dev extra, which the other commands do not need.
    from rbmbook.browser import DESKTOP_VIEWPORT, PHONE_VIEWPORT, BrowserTab, launch_browser

    if page.suffix == ".py":
        page = page.with_suffix(".ipynb")
    relative_path = page.relative_to(get_repository_path())
    page_name = "-".join(relative_path.with_suffix("").parts[1:])
    output_directory = get_repository_path("_build", "screenshots", page_name)
    print("Links to other pages, and citations, are not resolved in a page that is built alone.", flush=True)
    html_path = _build_single_page(relative_path, output_directory)
    with launch_browser() as browser:
        tab = BrowserTab(browser, PHONE_VIEWPORT if phone else DESKTOP_VIEWPORT, dark)
        for error in tab.find_page_errors(html_path):
            print("ERROR:", error)
        for formula in tab.find_wide_formulas():
            print("Too wide:", formula)
        for path in tab.save_screenshots(output_directory):
            print(path)


def _build_single_page(relative_path: Path, directory: Path) -> Path:
    """Build a one-page book in `directory`, and return the path of the page's HTML file."""
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(get_book_path("_static"), directory / "book" / "_static")
    (directory / relative_path).parent.mkdir(exist_ok=True)
    for path in (str(relative_path), "_config.yml", "book/references.bib"):
        shutil.copy(get_repository_path(path), directory / path)
    root_page = relative_path.with_suffix("").as_posix()
    (directory / "_toc.yml").write_text(f"format: jb-book\nroot: {root_page}\n")
    executable = Path(sys.executable).with_name("jupyter-book")
    subprocess.run([executable, "build", "-qq", directory], check=True, stdout=subprocess.DEVNULL)
    return directory / "_build" / "html" / relative_path.with_suffix(".html")


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"Error: {error}")
