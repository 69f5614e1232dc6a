"""The Python API in a real Jupyter kernel."""

import re

import pytest
from jupyter_client.manager import KernelManager

import arena

NAME = "<img src=x>"
LEAGUE = {
    "seed": 1,
    "seats": 2,
    "rules": {"max_rounds": 2},
    "clock": {"move": 60},
    "bots": ["greedy", {"name": NAME, "plugin": "random"}],
}


class Notebook:
    def __init__(self, manager, folder):
        self.manager, self.folder, self.client = manager, folder, manager.client()

    def run(self, code, on_frame=lambda text: None):
        """Run a cell. Returns its messages' contents by their type."""
        outputs = {}

        def take(message):
            outputs.setdefault(message["msg_type"], []).append(message["content"])
            if message["msg_type"] == "update_display_data":
                on_frame(message["content"]["data"]["text/plain"])

        self.client.execute_interactive(code, output_hook=take, timeout=240)
        return outputs

    def value(self, code):
        outputs = self.run(code)
        assert "error" not in outputs, outputs
        return outputs["execute_result"][0]["data"]


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder / "ipython"))
        manager = KernelManager(connection_file=str(folder / "kernel.json"))
        manager.start_kernel(cwd=folder)
    notebook = Notebook(manager, folder)
    try:
        notebook.client.start_channels()
        notebook.client.wait_for_ready(120)
        notebook.run(f"import arena; league = {LEAGUE!r}")
        yield notebook
    finally:
        notebook.client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("workers", [1, 2])
def test_it_shows_progress_survives_an_interrupt_and_goes_on(notebook, workers):
    call = f"arena.run(league, results='{workers}.db', workers={workers}, games_per_bot=%d)"
    seen = []

    def interrupt_after_some_games(frame):
        if not seen and (done := re.search(r"([1-9][\d,]*) of 1,000,000 games", frame)):
            seen.append(int(done[1].replace(",", "")))
            notebook.manager.interrupt_kernel()

    outputs = notebook.run(call % 1_000_000, interrupt_after_some_games)
    assert outputs["error"][0]["ename"] == "KeyboardInterrupt"
    assert not any(NAME in each["data"]["text/html"] for each in outputs["update_display_data"])
    assert "\x1b" not in "".join(each["text"] for each in outputs["stream"])
    stored = len(list(arena.games(notebook.folder / f"{workers}.db")))
    assert stored >= seen[0]
    wanted = (stored // 4 + 10) * 4
    assert f"{wanted:,} games" in notebook.value(call % wanted)["text/plain"]


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        ("run(league, results='table.db', workers=1)", "&lt;img src=x&gt;"),
        ("standings('table.db', head_to_head=True)", "&lt;img src=x&gt;"),
        (f"duel({NAME!r}, 'greedy', league=league, max_games=4, workers=1)", "&lt;img src=x&gt;"),
        ("tune('planner', option='pace=1..3', league=league, games=2, workers=1)", "pace"),
    ],
)
def test_a_cells_value_is_a_table_in_which_names_stay_text(notebook, call, shown):
    notebook.run("arena.run(league, results='table.db', workers=1)")
    page = notebook.value(f"arena.{call}")["text/html"]
    assert "<table>" in page
    assert shown in page
    assert NAME not in page


def test_bad_input_is_an_error_that_the_cell_can_catch(notebook):
    code = "try: arena.run(league, speed=3)\nexcept arena.ArenaError as e: said = str(e)\nsaid"
    assert "no option 'speed'" in notebook.value(code)["text/plain"]
