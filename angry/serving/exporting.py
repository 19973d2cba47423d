"""``angry export``: a model folder, with the forms that other runtimes read."""

from pathlib import Path

from angry.core.errors import AngryError
from angry.core.log import log
from angry.core.paths import StrPath, replacing
from angry.layers import TransformerEncoder
from angry.layers.quantized import is_quantized, quantize
from angry.models import Model
from angry.serving.onnx_graph import has_graph, write_onnx
from angry.serving.pipeline_folder import fits_pipeline, write_pipeline_folder


def export(source: StrPath, output: StrPath, int8: bool = False, trust_code: bool = False) -> None:
    """The folder opens with ``angry.load``. With ``int8`` its encoder is quantised. Otherwise it also
    holds ``model.onnx``, and for a plain BERT the files that ``transformers.pipeline`` reads.
    """
    target = Path(output).expanduser()
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise AngryError(f"{target} exists. Delete it, or choose a new folder.")
    model = Model.load(source, "cpu", trust_code)
    encoders = [layer for layer in model.modules() if isinstance(layer, TransformerEncoder)]
    if is_quantized(model):
        raise AngryError(f"{source} is in int8 already. Export the model that it was made from.")
    if int8 and not encoders:
        raise AngryError(f"--int8 quantises a transformer encoder, and this {type(model).__name__} has none.")
    if not int8 and not has_graph(model):
        raise AngryError(f"Only this library's neural layers have an ONNX form, and not this {type(model).__name__}.")
    if int8:
        for encoder in encoders:
            quantize(encoder.model)
        model.card += (
            "\n## Quantisation\n\nThis copy's encoder is in int8. The scores above are the original's.\n"
            * bool(model.card)
        )
    with replacing(target) as draft:
        model.save(draft)
        if not int8:
            write_onnx(model, draft / "model.onnx")
        if not int8 and fits_pipeline(model):
            write_pipeline_folder(model, draft)
            log.info("transformers.pipeline loads it too, but applies neither the normaliser nor the tuned offsets.")
