"""Commands for a folder of photographs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from daseg.cli import options
from daseg.clinic import DEFAULT_METHOD, DEFAULT_MODEL
from daseg.core.errors import DasegError

Inputs = Annotated[list[Path], Argument(help="Photographs, or folders of them.")]
Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]
_HOLDS_PICTURES = "That page holds pictures of the photographs. Delete it before you share the masks without them."


def predict(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the masks, the CSV and the review page.")],
    model: options.ModelName = DEFAULT_MODEL,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Also write NAME.probability.png, and an artery/vein model's two maps.")
    ] = False,
    overlays: Annotated[bool, Option("--overlays", help="Also write NAME.overlay.jpg.")] = False,
    stages: Annotated[
        bool, Option("--stages", help="Also write a three-stage model's thick, thin and fused maps.")
    ] = False,
    flips: Annotated[bool, Option("--flips", help="Average four flips: slower, and slightly better.")] = False,
    device: options.Device = "auto",
) -> None:
    """Write a vessel mask for each photograph. Run it again to resume."""
    from daseg.clinic.predict import predict_folder
    from daseg.clinic.segment import Extras
    from daseg.core.progress import say

    outcome = predict_folder(inputs, output, model, Extras(probabilities, overlays, stages), flips, device)
    for row in outcome.failed:
        say(f"Error: {row.note}")
    print(f"{outcome.summary()}\nTable: {outcome.table}\nReview: {outcome.page}\n{_HOLDS_PICTURES}")
    raise Exit(int(bool(outcome.failed)))


def adapt(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", help="The adapted model, a .safetensors file.")],
    model: options.ModelName = DEFAULT_MODEL,
    method: Annotated[str, Option(help="Any method or chain that needs no source images.")] = DEFAULT_METHOD,
    labels: Annotated[
        Path | None, Option(help="A folder of vessel labels for some of the photographs, which finetune learns from.")
    ] = None,
    settings: options.Set = None,
    seed: Annotated[int, Option(min=0, help="Decides which photographs are sampled, and every other random draw.")] = 0,
    force: Force = False,
    device: options.Device = "auto",
) -> None:
    """Adapt a model to a folder of photographs."""
    from daseg.clinic.adapt import adapt_to_folder

    adaptation = adapt_to_folder(inputs, output, model, method, labels, settings or (), seed, force, device)
    adaptation.table.show()
    print(f"Model: {output}\nBefore and after: {adaptation.page}\n{_HOLDS_PICTURES}")
    raise Exit(int(bool(adaptation.unreadable)))


def export(
    context: Context,
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file.")],
    source: Annotated[str | None, Argument(metavar="[MODEL]", help="The same as --model.")] = None,
    model: options.ModelName = DEFAULT_MODEL,
    force: Force = False,
) -> None:
    """Write a model as one ONNX file, checked against PyTorch."""
    from daseg.clinic.export import export_onnx

    if source not in (None, model) and getattr(context.get_parameter_source("model"), "name", "") == "COMMANDLINE":
        raise DasegError(f"Two models are named: '{source}', and --model '{model}'. Give one.")
    difference = export_onnx(model if source is None else source, output, force)
    print(f"{output}: within {difference:.0e} of PyTorch's probabilities.")
