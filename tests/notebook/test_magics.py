"""The magics in a shell without widgets, as in a terminal."""

import pytest
from IPython.core.error import UsageError

import dxnb
from dxnb.coverage.monitor import attached_watches
from tests.networks import assert_same_hits, attributes


def run(shell, cell, **options):
    result = shell.run_cell(cell, store_history=True, **options)
    result.raise_error()
    return result.result


def test_measuring_once_returns_the_coverage_and_shows_it_once(shell, x, capsys):
    model = shell.user_ns["model"]
    cov = run(shell, "%dnn_cover {'m': model}['m'] x[:30, ...] --train x  # a comment")
    assert_same_hits(cov, dxnb.cover(model, x[:30], profile=dxnb.profile(model, x)))
    assert capsys.readouterr().out.count("Coverage of mlp") == 1
    run(shell, "kept = %dnn_cover model x")
    run(shell, "kept")
    assert capsys.readouterr().out.count("Coverage of mlp") == 2


def test_options_config_and_local_names(shell):
    cov = run(
        shell, "%dnn_cover model x --criteria nc,TKNC(2) --layers='h*' --neurons element --batch-size 4 --max-batches 2"
    )
    assert (cov.criteria, list(cov.layers), cov.neurons, cov.n_inputs) == (
        (dxnb.NC(), dxnb.TKNC(2)),
        ["hidden"],
        "element",
        8,
    )
    run(shell, "%config DxnbMagics.neurons = 'element'\n%config DxnbMagics.criteria = ['tknp']")
    cov = run(shell, "def f(few):\n    cov = %dnn_cover model few --layers activations\n    return cov\nf(x[:3])")
    assert (cov.criteria, cov.neurons, cov.n_inputs) == ((dxnb.TKNP(),), "element", 3)


def test_names_need_no_quotes_unless_they_are_variables(shell):
    cov = shell.run_line_magic("dnn_cover", "model x --criteria nc, tknc --layers h* --fail-under nc=10, tknc=10;")
    assert (cov.criteria, list(cov.layers)) == ((dxnb.NC(), dxnb.TKNC()), ["hidden"])
    run(shell, "wanted = ['out']\n%config DxnbMagics.criteria = 'nc,tknp'")
    cov = run(shell, "%dnn_cover model x --layers wanted")
    assert (cov.criteria, list(cov.layers)) == ((dxnb.NC(), dxnb.TKNP()), ["out"])


def test_building_the_model_again_is_pointed_out_once(shell, capsys):
    for cell in ["%dnn_cover model", "old = model", "model = mlp()", "pass"]:
        run(shell, cell)
        assert ("model now names another model" in capsys.readouterr().out) == (cell == "model = mlp()")


def test_an_interrupted_cell_magic_keeps_its_result(shell):
    with pytest.raises(dxnb.Interrupted):
        shell.run_cell_magic("dnn_cover", "model", "model(x[:3])\nraise KeyboardInterrupt")
    assert (shell.user_ns["dxnb_partial"].n_inputs, shell.user_ns["dxnb_partial"].complete) == (3, False)


def test_attach_report_list_reset_detach(shell, capsys):
    held = attributes(shell.user_ns["model"])
    monitor = run(shell, "%dnn_cover model --train x")
    run(shell, "model.predict(x, verbose=0); model(x[:2]);")
    run(shell, "pass")
    assert [(point.kind, point.n_inputs) for point in monitor.history] == [("call", 40), ("call", 42), ("cell", 42)]
    assert monitor.history[-1].label == "cell 2"
    assert run(shell, "%dnn_cover --report").n_inputs == 42
    run(shell, "%dnn_cover --list")
    assert "mlp: 42 inputs, NC " in capsys.readouterr().out
    run(shell, "%dnn_cover --reset model")
    assert run(shell, "%dnn_cover --report model").n_inputs == 0
    run(shell, "%dnn_cover --detach")
    assert (monitor.attached, attributes(shell.user_ns["model"])) == (False, held)


def test_running_a_cell_again_does_not_stack_monitors(shell):
    first, second = (run(shell, "%dnn_cover model") for _ in range(2))
    assert (first.attached, second.attached) == (False, True)
    shell.push({"kept": []})
    third, fourth = (run(shell, "kept.append(mlp())\n%dnn_cover kept[-1]") for _ in range(2))
    assert (second.attached, third.attached, fourth.attached) == (True, False, True)
    with pytest.raises(UsageError, match="Name the model"):
        run(shell, "%dnn_cover --report")


def test_a_refused_line_keeps_the_monitor_that_was_there(shell):
    monitor = run(shell, "%dnn_cover model")
    with pytest.raises(UsageError):
        run(shell, "%dnn_cover model --layers 'nope'")
    assert monitor.attached


def test_the_cell_magic_measures_one_cell(shell, x, capsys):
    cov = run(shell, "%%dnn_cover model\n%time p = model.predict(x[:9], verbose=0)\n6 * 7")
    assert_same_hits(cov, dxnb.cover(shell.user_ns["model"], x[:9]))
    out = capsys.readouterr().out
    assert (shell.user_ns["p"].shape, "\n42\n" in out, out.count("Coverage of mlp")) == ((9, 3), True, 1)
    assert attached_watches() == []


@pytest.mark.parametrize(("line", "error"), [("1 / 0", ZeroDivisionError), ("dxnb.NC(7)", dxnb.Error)])
def test_the_cell_magic_detaches_and_passes_on_the_cells_own_error(shell, line, error):
    with pytest.raises(error):
        run(shell, f"%%dnn_cover model\n{line}")
    assert attached_watches() == []


def test_fail_under(shell):
    assert run(shell, "%dnn_cover model x --fail-under nc=60%,tknp=2 --fail-under TKNC(1)=10").n_inputs == 40
    for cell in ["%dnn_cover model x[:1]", "%%dnn_cover model", "%dnn_cover model\nmodel(x[:1])\n%dnn_cover --report"]:
        with pytest.raises(UsageError, match=r"too low: TKNC\(k=1\) is 18.2% \(2 of 11 neurons\), under 60%"):
            run(shell, cell + " --fail-under tknc=60" + "\nmodel(x[:1]);" * cell.startswith("%%"))


def test_an_interrupt_shows_the_result_keeps_it_and_stops(shell, capsys):
    run(shell, "def batches():\n    yield x[:5]\n    raise KeyboardInterrupt")
    with pytest.raises(dxnb.Interrupted):
        shell.run_line_magic("dnn_cover", "model batches()")
    assert shell.user_ns["dxnb_partial"].n_inputs == 5
    assert "Incomplete" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Write %dnn_cover MODEL"),
        ("model x / 255", "got 4 arguments. Put an expression with spaces in parentheses"),
        ("modle x", "Cannot evaluate modle: NameError"),
        ("model x[:3", "never closed"),
        ("model x --trian x", "Did you mean '--train'"),
        ("model x --train", "needs a value"),
        ("model x --train x --train x", "given twice"),
        ("model x --train x --profile x", "Use one of them"),
        ("model x --train x[:, :2]", "While profiling on --train: x holds inputs of shape"),
        ("model x --criteria kmnc", "--train x_train"),
        ("model x --fail-under nc=0.6", "ambiguous. Write nc=60% or nc=0.6%"),
        ("model x --fail-under nc=120", "never be met"),
        ("model x --fail-under 60", "criterion=percent"),
        ("model x --fail-under kmnc=60", "not measured"),
        ("model x --fail-under tknp=60%", "is a count"),
        ("model --fail-under nc=60", "does not go with"),
        ("--list --reset", "does not go with"),
        ("--report", "No monitor is attached"),
        ("model x y", "got 3 arguments. See"),
        ("model x -train x", "Did you mean '--train'"),
        ("model x --train dxnb.profile(model, x)", "Pass it with --profile"),
        ("model x --criteria kmnk", "Did you mean 'kmnc'"),
        ("model x --neurons elements", "Pass 'channel' or 'element'"),
        ("model x --layers hiden", "Did you mean 'hidden'"),
        ("model --max-batches 2", "there are none"),
        ("--help", r"Run %dnn_cover\? for help"),
        ("x model", "not a Keras model"),
    ],
)
def test_a_mistake_gives_a_one_line_usage_error(shell, line, message):
    with pytest.raises(UsageError, match=message) as caught:
        shell.run_line_magic("dnn_cover", line)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("question", ["%dnn_cover?", "%%dnn_cover?"])
def test_help(shell, capsys, question):
    run(shell, question)
    assert "--fail-under nc=60%" in capsys.readouterr().out
