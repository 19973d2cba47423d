"""Hugging Face and ONNX Runtime, each on a plain BERT classifier. Every function returns seconds."""

import logging
import warnings
from typing import Any

import torch
import transformers
from timing import EpochClock, prediction_seconds
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainerCallback, TrainingArguments
from workload import BATCH, EPOCHS, Workload


class _Clock(EpochClock, TrainerCallback):
    def on_epoch_begin(self, *_: Any, train_dataloader: Any, **__: Any) -> None:
        self.begin(len(train_dataloader))

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.end_step()


def _classifier(work: Workload, **options: Any) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = AutoModelForSequenceClassification.from_pretrained(work.encoder, num_labels=3, **options)
    return model, AutoTokenizer.from_pretrained(work.encoder, model_max_length=128)


def trainer(work: Workload, grouped: bool, bf16: bool = False) -> float:
    """With its defaults, or in batches of 32 grouped by length. Tokenising is not timed."""
    (model, tokenizer), clock = _classifier(work), _Clock(work.turns)
    rows = [
        {**tokenizer(text, truncation=True), "labels": label}
        for text, label in zip(work.texts, work.labels, strict=True)
    ]
    tuning = {"per_device_train_batch_size": BATCH, "train_sampling_strategy": "sequential"} if grouped else {}
    quiet = {"save_strategy": "no", "logging_strategy": "no", "report_to": "none", "disable_tqdm": True}
    arguments = TrainingArguments(
        work.folder, num_train_epochs=EPOCHS, bf16=bf16, use_cpu=work.device == "cpu", **tuning, **quiet
    )
    runner = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[clock])
    runner.remove_callback(transformers.PrinterCallback)
    runner.train()
    return clock.seconds


def pipeline(work: Workload) -> float:
    model, tokenizer = _classifier(work)
    classify = transformers.pipeline("text-classification", model, tokenizer=tokenizer, device=work.device)
    return prediction_seconds(lambda texts: classify(texts, truncation=True), work.shuffled)


def onnx_runtime_int8(work: Workload) -> float:
    """A fused graph with dynamic int8, on batches sorted by length."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    model, tokenizer = _classifier(work, attn_implementation="eager")
    names, path = ["input_ids", "attention_mask", "token_type_ids"], str(work.folder / "peer.onnx")
    example = tokenizer(["a", "a b c"], padding=True, return_tensors="pt")
    with warnings.catch_warnings(action="ignore"):
        axes = {name: {0: "posts", 1: "tokens"} for name in names}
        torch.onnx.export(
            model, tuple(example[name] for name in names), path, input_names=names, dynamic_axes=axes, dynamo=False
        )
    fused = optimize_model(path, "bert", model.config.num_attention_heads, model.config.hidden_size)
    if not fused.get_fused_operator_statistics()["Attention"]:
        raise RuntimeError("ONNX Runtime did not fuse attention, so it would be an unfair peer.")
    fused.save_model_to_file(path)
    logging.disable(logging.WARNING)  # its advice to fuse the graph first
    quantize_dynamic(path, path, extra_options={"DefaultTensorType": 1})
    session = onnxruntime.InferenceSession(path)

    def predict(texts: list[str]) -> None:
        rows = sorted((tokenizer(text, truncation=True) for text in texts), key=lambda row: len(row["input_ids"]))
        for start in range(0, len(rows), BATCH):
            session.run(None, dict(tokenizer.pad(rows[start : start + BATCH], return_tensors="np")))

    return prediction_seconds(predict, work.shuffled)
