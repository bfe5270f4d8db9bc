"""What a training did, in the terminal."""

from earwitness.report import terminal
from earwitness.runtime.wording import counted
from earwitness.workflows.train import Training


def show(result: Training) -> None:
    terminal.show_layout(result.layout)
    targets = {
        "multilabel": f"with {counted(len(result.labels), 'tag')}",
        "regression": "with a number each",
    }
    labels = f"of {counted(len(result.labels), 'label')}"
    size = f"{counted(result.recordings, 'recording')} {targets.get(result.task, labels)}"
    terminal.say(f"Trained {result.model} on {size}.\nSaved {result.path}")
    if result.window:
        terminal.say(f"It hears longer audio in windows of about {result.window:g} s.")
    terminal.bullets(result.notes, style="yellow")
    terminal.show_skipped(result.skipped)
