"""Writing a finished run's report and model card again."""

from pathlib import Path

from angry.core.paths import write_text
from angry.experiments.systems import find_systems
from angry.reports.card import model_card
from angry.reports.page import write_report
from angry.reports.results import Results


def refresh(folder: Path, output: Path | None = None, mask: Path | None = None) -> Path:
    """Returns the report's path."""
    results = Results(folder)
    report = write_report(results, output, mask)
    if output is None:
        refresh_card(results)
    return report


def refresh_card(results: Results) -> None:
    """A run inside a sweep's folder gets the scores of its other seeds and folds there."""
    sweep, repeats = results.path.resolve().parent, []
    if (sweep / f"{results.name}.log").is_file():
        for system in find_systems([sweep]):
            if any(run.name == results.name for run in system.runs.values()):
                repeats = [system.runs[repeat] for repeat in sorted(system.runs)]
    if (results.path / "model").is_dir():
        write_text(results.path / "model" / "README.md", model_card(results, repeats))
