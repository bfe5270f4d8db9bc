from typing import Annotated, Literal

from typer import Option

PartitionOption = Annotated[
    Literal["grouped", "random"] | None,
    Option(
        "--partition",
        help="Set the corpus's own split or folds aside. New folds keep groups whole, or mix them, "
        "which flatters a model. [default: its own, or else grouped]",
    ),
]
