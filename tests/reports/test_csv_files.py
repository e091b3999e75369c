import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from reports.made_up import HOSTILE, add_run, add_seeds, bench, csv_rows, refusal

from embodied_il import load_results, results_table
from embodied_il.reports.results_file import merge_into
from embodied_il.reports.sources import read_runs

PLAIN = "task,routine,seed,reward\nmaze,ppo,0,0.25\nmaze,ppo,1,0.75\nmaze,bc,0,-1.5\n"


def test_an_exported_file_gives_the_same_table_as_the_runs(tmp_path, capsys):
    runs, exported = tmp_path / "runs", tmp_path / "results/runs.csv"
    add_seeds(runs, HOSTILE, [0.1, 1 / 3], paths={"dataset": "/home/me/val.json.gz"})
    add_run(runs, "'=quoted", task="other", headline="Spl", paths={"demos": "/home/me/d"})
    add_run(runs, "expert", family="Reference")
    bench(capsys, "table", runs, "--export", exported)
    pd.testing.assert_frame_equal(results_table(exported), results_table(runs))
    bench(capsys, "table", exported, "--export", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == exported.read_text()
    assert "/home/me" not in exported.read_text()
    assert {row["revision"] for row in csv_rows(exported.read_text())} == {"abc123"}
    assert not any(
        c.startswith("=") for row in csv_rows(exported.read_text()) for c in row.values()
    )


def test_an_exported_curve_is_thinned_and_keeps_its_ends(tmp_path, capsys):
    add_run(tmp_path, score=0.5)
    bench(capsys, "table", tmp_path, "--export", tmp_path / "runs.csv")
    curve = read_runs([tmp_path / "runs.csv"])[0].curve()
    assert (len(curve), curve[0], curve[-1]) == (21, (20, 10, 0.01), (1000, 500, 0.5))


def test_exporting_merges_and_a_run_in_two_sources_counts_once(tmp_path, capsys):
    exported = tmp_path / "runs.csv"
    add_run(tmp_path / "old", seed=0)
    bench(capsys, "table", tmp_path / "old", "--export", exported)
    shutil.rmtree(tmp_path / "old")
    add_run(tmp_path / "new", seed=1)
    add_run(tmp_path / "new", seed=2, tested=False)
    bench(capsys, "table", tmp_path / "new", "--export", exported)
    once = exported.read_bytes()
    bench(capsys, "table", tmp_path / "new", exported, "--export", exported)
    assert exported.read_bytes() == once
    assert list(load_results(exported).seed) == [0, 1]
    assert set(results_table(exported, tmp_path / "new").n) == {2}


def test_a_folder_gives_its_own_results_files_and_nothing_else(tmp_path, capsys):
    results = tmp_path / "results"
    for task, file in (("headline", "runs.csv"), ("grid", "gridworlds/runs.csv")):
        add_run(tmp_path / task, task=task)
        bench(capsys, "table", tmp_path / task, "--export", results / file)
    (results / "table.csv").write_text(bench(capsys, "table", results, "--format", "csv"))
    assert "finished table" in refusal(capsys, "table", results / "table.csv")
    (results / "notes.csv").write_text("a,b\n1,2\n")
    assert list(load_results(results).task) == ["headline"]


def test_exports_at_the_same_time_lose_no_run(tmp_path):
    for seed in range(8):
        add_run(tmp_path / "runs", seed=seed)
    exported = tmp_path / "runs.csv"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda run: merge_into(exported, [run]), read_runs([tmp_path / "runs"])))
    assert list(load_results(exported).seed) == list(range(8))


def test_exporting_over_another_file_is_refused(tmp_path, capsys):
    add_run(tmp_path / "runs")
    (mine := tmp_path / "mine.csv").write_text(PLAIN)
    assert "would be lost" in refusal(capsys, "table", tmp_path / "runs", "--export", mine)
    assert "not whole runs" in refusal(capsys, "table", mine, "--export", tmp_path / "new.csv")
    assert mine.read_text() == PLAIN


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\n1,", "\n2,", "format 2 is newer"),
        ("\n1,", "\n1,1.2E+", "lost its format or run_id"),
        ('""scores""', '""snores""', "damaged"),
        (",ppo,", ",bc,", "undo the edit"),
    ],
)
def test_a_changed_results_file_is_refused_by_line(tmp_path, capsys, old, new, cause):
    add_run(tmp_path)
    bench(capsys, "table", tmp_path, "--export", file := tmp_path / "runs.csv")
    file.write_text(file.read_text().replace(old, new))
    message = refusal(capsys, "table", file)
    assert "runs.csv:2" in message and cause in message


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , ").replace("task", "Task"),
        "My runs,,,\n\n" + PLAIN + ",,,\n",
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace("reward", "return").replace("-", "−"),
        PLAIN + "maze,bc,1,\n",
    ],
)
def test_a_plain_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "plain.csv").write_bytes(text.encode())
    table = results_table(tmp_path / "plain.csv")
    assert table[["routine", "value", "n"]].values.tolist() == [["ppo", 0.5, 2], ["bc", -1.5, 1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        (PLAIN.replace("0.25", "nan").encode(), ":2: reward is 'nan'"),
        (PLAIN.replace("0.25", '"1,250"').encode(), ":2: reward is '1,250'"),
        (PLAIN.replace("0.25", "0,25").encode(), ":2: has 5 cells"),
        (PLAIN.replace("ppo,1", "ppo,0").encode(), ":3: repeats the seed of line 2"),
        ((PLAIN + "Total,,,3\n").encode(), ":5: has no task or no routine"),
        (PLAIN.replace("seed", "reward").encode(), "two columns named"),
        (PLAIN.replace("ppo,1", "PPO,1").encode(), ":3: 'PPO' is spelt 'ppo' above"),
        (b"task,routine,a,b\nmaze,ppo,1,2\n", "--metric"),
    ],
)
def test_an_unclear_plain_file_is_refused(tmp_path, capsys, content, cause):
    (tmp_path / "plain.csv").write_bytes(content)
    assert cause in refusal(capsys, "table", tmp_path / "plain.csv")
