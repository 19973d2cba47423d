"""The demo page."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from markupsafe import Markup

from angry.core.errors import AngryError, needs_extra
from angry.data.tables import SUFFIXES, open_table
from angry.models import Model
from angry.serving.scoring import score_file

MAX_UPLOAD_MB, MAX_ROWS = 50, 100_000


def serve(model: Model, host: str = "127.0.0.1", port: int | None = None) -> None:
    """Runs until interrupted. Scored tables are deleted when it ends."""
    with TemporaryDirectory(prefix="angry-") as scratch:
        page = build_page(model, Path(scratch))
        try:
            launch(page, host, port)
            page.block_thread()
        finally:
            page.close()


def launch(page: Any, host: str, port: int | None) -> str:
    import gradio as gr

    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # the default fetches fonts
    options = {"max_file_size": f"{MAX_UPLOAD_MB}mb", "footer_links": [], "ssr_mode": False, "quiet": True}
    address = page.launch(
        server_name=host, server_port=port, share=False, prevent_thread_lock=True, theme=theme, **options
    )[1]
    print(f"The page is at {address}", flush=True)
    return address


def build_page(model: Model, scratch: Path) -> Any:
    with needs_extra("serve", "The demo page"):
        import captum  # noqa: F401
        import gradio as gr

    def explain(post: str) -> str:
        try:
            return str(model.explain(post)._repr_html_()) if post.strip() else ""
        except AngryError as error:
            return _message(error)

    def score(upload: str | None, column: str, sheet: str) -> tuple[str | None, str]:
        if upload is None:
            return None, ""
        source = Path(shutil.copy(upload, mkdtemp(dir=scratch)))
        text, chosen_sheet = column.strip() or None, sheet.strip() or None
        try:
            if (rows := open_table(source, [text] if text else [], chosen_sheet).length) > MAX_ROWS:
                raise AngryError(f"The table has {rows:,} rows, and this page takes {MAX_ROWS:,}. Use angry predict.")
            return str(score_file(model, source, text=text, sheet=chosen_sheet)), f"Scored {rows:,} rows."
        except AngryError as error:
            return None, _message(error)
        finally:
            source.unlink()

    one_at_a_time: dict[str, Any] = {"concurrency_id": "model", "concurrency_limit": 1}
    with gr.Blocks(title="angry", analytics_enabled=False, delete_cache=(3600, 3600)) as page:
        gr.Markdown("# angry\nA research model. It makes mistakes, and its output is no verdict on a person.")
        with gr.Tab("One post"):
            post = gr.Textbox(label="Post", placeholder="Type a post, then press Enter", submit_btn="Judge")
            post.submit(explain, post, gr.HTML(), api_name="explain", **one_at_a_time)
            gr.Markdown("Orange words speak for the label, and blue ones against it.")
        with gr.Tab("A spreadsheet"):
            upload = gr.File(label=f"Up to {MAX_UPLOAD_MB} MB and {MAX_ROWS:,} rows", file_types=list(SUFFIXES))
            with gr.Row():
                column = gr.Textbox(label="Column of posts", placeholder="text")
                sheet = gr.Textbox(label="Sheet", placeholder="only if several have that column")
            triggers = [upload.upload, gr.Button("Score").click]
            outputs = [gr.File(label="Scored", interactive=False), gr.HTML()]
            gr.on(triggers, score, [upload, column, sheet], outputs, api_name="score", **one_at_a_time)
    return page


def _message(error: AngryError) -> str:
    return str(Markup('<p role="alert" style="color:#c0392b">{}</p>').format(str(error)))
