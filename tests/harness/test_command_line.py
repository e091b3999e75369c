import subprocess
import sys
from importlib import metadata

import pytest
from harness.support import DOORS, EXAMPLES, flags, only_run

from embodied_il import configure, run


def test_help_and_list_do_not_import_torch():
    script = (
        "import sys; from embodied_il.cli.main import main\n"
        "assert main(['--help']) == main(['list']) == 0 and 'torch' not in sys.modules"
    )
    shown = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "advisor-demo-plus-ppo" in shown.stdout


def test_run_then_eval_with_json_and_a_plugin_that_prints(bench, tmp_path):
    noisy = tmp_path / "noisy.py"
    noisy.write_text("import os\nprint('hello')\nos.write(1, b'there')")
    status, trained, err = bench(
        "run", *flags(DOORS), "--out", tmp_path, "--plugin", noisy, "--json"
    )
    assert (status, "hello" in err, "there" in err) == (0, True, True)
    assert (trained["routine"], trained["steps"], trained["episodes"]) == ("advisor", 320, 4)
    assert trained["steps_per_second"] > 0
    for before, after in ([], []), (["--wrong-labels", "0"], []), ([], ["--wrong-labels", "0"]):
        _, scored, _ = bench("eval", "--json", *before, trained["run_dir"], *after)
        assert (scored["task"], scored["metrics"]) == ("poisoned-doors", trained["metrics"])
    assert "already finished" in bench("run", *flags(DOORS), "--out", tmp_path)[1]


def test_the_reference_policies_score_their_known_returns(bench):
    """Of the four doors, the lock all but never opens, and the others give (2 − 2 − 2) / 3."""
    for policy, expected in {"expert": 2, "random": -0.5}.items():
        arguments = "--task", "poisoned-doors", "--policy", policy, "--episodes", "20k", "--json"
        assert bench("eval", *arguments)[1]["metrics"]["reward"] == pytest.approx(
            expected, abs=0.04
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "pointnva"}, "did you mean 'pointnav'"),
        ({"routine": "adviser"}, "did you mean 'advisor'"),
        ({"encoder": "mpl"}, "did you mean 'mlp'"),
        ({"encoder": "conv"}, "needs images"),
        ({"backend": "habitat"}, "backend 'habitat'"),
        ({"alhpa": 3}, "did you mean '--alpha'"),
        ({"dataset": "x"}, "'--dataset' (tasks and routines each have their own)"),
        ({"lr": 0}, "--lr 0: Input should be greater than 0"),
        ({"lr": "nan"}, "--lr nan"),
        ({"steps": "1.5"}, "--steps 1.5"),
        ({"budget": "50%"}, "'10%' or '100%'"),
        ({"plugin": "absent.py"}, "absent.py: no such plug-in"),
        ({"config": "absent.toml"}, "absent.toml"),
        ({"init_from": "absent"}, "absent: not a run's folder"),
        ({"routine": "bc-demo", "demos": "absent"}, "absent: no such file"),
    ],
)
def test_a_mistake_is_one_line_and_exit_2_before_any_work(bench, tmp_path, change, message):
    status, out, err = bench("run", *flags(DOORS | change), "--out", tmp_path)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alhpa = 3", "unknown setting 'alhpa'; did you mean 'alpha'"),
        ("[advsor]\nalpha = 3", "did you mean 'advisor'"),
        ("lr = = 3", "line 1"),
        ("seed = true", "seed"),
        ("", "holds no settings"),
        ("[poisoned-doors]\nbackend = 'habitat'", "backend is set inside the table"),
        ("[coopnav.ppo]\nroutine = 'bc'", "routine is set inside the table 'ppo'"),
    ],
)
def test_a_bad_settings_file_is_named_with_the_cause(bench, tmp_path, text, message):
    (path := tmp_path / "mine.toml").write_text(text)
    status, _, err = bench("run", *flags(DOORS), "--config", path, "--out", tmp_path)
    assert (status, message in err, "mine.toml" in err) == (2, True, True)


def test_a_settings_file_as_windows_saves_it_equals_the_flags(bench, tmp_path):
    (path := tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbfgae-lambda = 0.5\r\nsteps = 1\r\n")
    common = "run", *flags(DOORS), "--out", tmp_path, "--json"
    assert bench(*common, "--config", path)[1] == bench(*common, "--gae-lambda", "0.5")[1]


def test_deeper_tables_and_later_layers_win():
    layer = {
        "task": "lighthouse", "routine": "advisor", "lr": 1, "alpha": 1, "seed": 1, "envs": 1,
        "ppo": {"lr": 9}, "lighthouse": {"alpha": 2, "seed": 2, "advisor": {"alpha": 3}},
    }  # fmt: skip
    settings = configure(layer, {"envs": "4", "steps": "1.5m"}).settings()
    expected = {"lr": 1, "seed": 2, "alpha": 3, "envs": 4, "steps": 1_500_000, "rollout": 100}
    assert {key: settings[key] for key in expected} == expected


def test_a_routines_name_cannot_leave_the_runs_folder(bench, tmp_path):
    plugin = tmp_path / "odd.py"
    plugin.write_text(
        (EXAMPLES / "routine.py").read_text().replace("imitate-regrets", "../../[b]x")
    )
    settings = DOORS | {"routine": "../../[b]x", "plugin": plugin, "out": tmp_path / "runs"}
    assert bench("run", *flags(settings))[1].startswith("../../[b]x on")
    assert len(list((tmp_path / "runs").rglob("run.json"))) == 1


@pytest.mark.parametrize(("command", "key"), [("list", "routines"), ("doctor", "backends")])
def test_a_listing_is_one_json_object_though_a_plugin_prints(bench, tmp_path, command, key):
    (noisy := tmp_path / "noisy.py").write_text("print('hello')")
    assert key in bench(command, "--plugin", noisy, "--json")[1]


def test_the_version_is_the_packages(bench):
    assert bench("--version")[1].split() == ["embodied-il", metadata.version("embodied-il")]


def test_eval_says_why_a_folder_has_no_weights_or_an_option_is_wrong(bench, tmp_path):
    expert = "eval", "--task", "poisoned-doors", "--policy", "expert"
    assert "at most" in bench(*expert, "--episodes", "1e9")[2]
    assert "a file's name" in bench(*expert, "--csv", tmp_path)[2]
    bench(*expert, "--out", tmp_path)
    assert "untrained policy" in bench("eval", only_run(tmp_path))[2]
    folder = run(DOORS | {"out": tmp_path}).folder
    (folder / "weights-100.pt").unlink()
    assert "weights-100.pt: is missing" in bench("eval", folder)[2]


def test_a_file_in_place_of_a_folder_is_named(bench, tmp_path):
    (taken := tmp_path / "taken").write_text("mine")
    status, _, err = bench("run", *flags(DOORS), "--out", taken)
    assert (status, taken.read_text()) == (2, "mine")
    assert err.startswith(f"bench: {taken}") and err.endswith("directory; give another path\n")


def test_help_shows_the_values_that_the_run_would_use(bench, capfd):
    with pytest.raises(SystemExit):
        bench("run", "--task", "lighthouse", "--routine", "advisor", "--help")
    shown = capfd.readouterr().out
    assert all(value in shown for value in ("[300000]", "[0.0242]", "[20.0]"))
