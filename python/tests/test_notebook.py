import os
import signal
import threading

import fanseal
import nbclient
import nbformat
from support import BOWL, SLOW, stored, until

HOSTILE = "<img src=x onerror=alert(1)>"


def test_a_kernel_shows_progress_and_the_ranking_and_survives_an_interrupt(work, tmp_path_factory, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path_factory.mktemp("jupyter")))
    quick = {**BOWL, "name": HOSTILE, "parameters": {"x": range(12), HOSTILE: [HOSTILE, HOSTILE]}}
    slow = {**SLOW, "candidates": [{"x": 1, "ms": 0}, {"x": 3, "ms": 4000}]}
    cells = [f"import fanseal; fanseal.run({quick!r}, 'quick')", *[f"fanseal.run({slow!r}, 'slow')"] * 2]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    client = nbclient.NotebookClient(notebook, allow_errors=True, timeout=120)

    def interrupt():
        until(lambda: stored("slow"))
        os.killpg(client.km.provisioner.pgid, signal.SIGINT)  # as Jupyter's stop button does

    button = threading.Thread(target=interrupt)
    button.start()
    client.execute()
    button.join()

    (progress, ranking), (paused, error), (_, resumed) = (cell.outputs for cell in notebook.cells)
    assert '<progress value="12" max="12">' in progress.data["text/html"]
    assert "<td>1</td><td>3</td>" in ranking.data["text/html"]
    for html in (progress.data["text/html"], ranking.data["text/html"]):
        assert "<img" not in html and "&lt;img" in html
    assert error.ename == "KeyboardInterrupt" and "what has finished is stored" in paused.data["text/html"]
    assert "sealed" in resumed.data["text/html"]
    fanseal.load("slow").verify()
