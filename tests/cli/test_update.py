import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import andon
from andon.simulation.moulding import moulding_shots

PRESSURE = "Injection pressure [bar]"


def recalibrated(n_shots, seed):
    """The same process, after the pressure sensor has begun to read 90 bar too high."""
    return moulding_shots(n_shots, seed).with_columns(pl.col(PRESSURE) + 90)


def accuracy(path, shots):
    scored = andon.load(path).predict(shots)
    return (scored["prediction"] == scored["Defect"]).fill_null(False).mean()


@pytest.fixture(scope="module")
def old():
    return andon.analyze(moulding_shots(1500), "Defect").model


@pytest.fixture(autouse=True)
def model_file(old, tmp_path):
    old.save(tmp_path / "model.andon")


def test_follows_a_change_and_leaves_the_old_model(cli, open_report):
    before = Path("model.andon").read_bytes()
    recalibrated(1500, 1).write_csv("new.csv")
    status, out, _ = cli("update", "model.andon", "new.csv")
    assert (status, Path("model.andon").read_bytes()) == (0, before)
    assert "Kept as before: the tree" in out
    summary = json.loads(Path("new-update/summary.json").read_text("utf-8"))
    assert summary["change"] == "better"
    fresh = recalibrated(3000, 2)
    assert accuracy("new-update/model.andon", fresh) > accuracy("model.andon", fresh) + 0.2
    assert "clearly helps" in open_report(Path("new-update/report.html")).inner_text("main")
    assert f"Drift: '{PRESSURE}' is higher" in cli("predict", "model.andon", "new.csv").out
    assert "Drift" not in cli("predict", "new-update/model.andon", "new.csv").out


def test_a_small_batch_that_lacks_a_class_does_no_harm(old):
    batch = moulding_shots(150, 1).filter(pl.col("Defect") != "Flash")
    result, fresh = andon.update(old, batch), moulding_shots(3000, 2).filter(Defect="Flash")
    caught = [
        (model.predict(fresh)["prediction"] == "Flash").mean() for model in (old, result.model)
    ]
    assert caught[1] > caught[0] - 0.05
    assert result.model.verdict == "usable"
    assert result.untested == ("Flash",)


def test_the_score_after_is_on_rows_kept_out(old):
    result = andon.update(old, moulding_shots(1500, 1).with_columns(pl.col("Defect").shuffle(0)))
    assert result.after.interval[0] <= 0.25
    assert result.model.verdict != "usable"
    assert "lowers the verdict from usable" in result.notes[0]


def test_slipped_decimal_points_do_not_widen_the_range(old):
    batch = moulding_shots(300, 1)
    batch[[3, 50, 99], PRESSURE] = 9500
    part = batch[:1].with_columns(pl.lit(5000).alias(PRESSURE))
    assert andon.update(old, batch).model.predict(part)["prediction"].item() is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.lit("-").alias("Defect"), "good and defective parts alike"),
        (pl.lit(None).alias(PRESSURE), "blank in most"),
    ],
)
def test_a_batch_that_cannot_teach_is_explained(old, change, message):
    with pytest.raises(andon.InputError, match=message):
        andon.update(old, moulding_shots(300, 1).with_columns(change))


def with_code(share):
    batch = moulding_shots(300, 1)
    batch[list(range(int(300 * share))), PRESSURE] = -9999
    return batch


@pytest.mark.parametrize("missing", [None, ["-9999"]])
def test_a_new_gap_code_is_remembered_and_is_no_reading(old, missing):
    result = andon.update(old, with_code(0.3), missing=missing)
    column = next(column for column in result.model.inputs if column.name == PRESSURE)
    assert -9999 in column.gap_codes
    assert column.low > 0
    assert any("-9999" in note for note in result.notes)


def test_a_sensor_that_gives_only_its_code_is_blank(old):
    with pytest.raises(andon.InputError, match="blank in most"):
        andon.update(old, with_code(1))


def test_parts_that_the_model_cannot_judge_teach_nothing(old):
    batch = moulding_shots(300, 1)
    assert not andon.update(old, batch).notes
    with pytest.raises(andon.InputError, match=r"300 parts that the model cannot judge"):
        andon.update(old, batch.with_columns(pl.col(PRESSURE) / 1000))
    batch[list(range(40, 100)), PRESSURE] = 1
    result = andon.update(old, batch)
    assert result.rows == 240
    assert next(column for column in result.model.inputs if column.name == PRESSURE).low > 500
    assert (
        "Did not learn from 60 parts that the model cannot judge, such as row 41" in result.notes[0]
    )


def test_the_lenses_keep_a_class_that_the_update_lacks(data):
    lenses, quality = (
        andon.read_table(data / "classify/injection_lenses.csv").frame,
        pl.col("quality"),
    )
    is_early = (pl.int_range(pl.len()) < pl.len() // 2).over("quality")
    old = andon.analyze(lenses.filter(is_early), "quality", good=[2, 3]).model
    absent = lenses.filter(~is_early, quality == 4)
    before = (old.predict(absent)["prediction"] == "4").sum()
    for kept in ([1, 2, 3], [2, 3]):
        result = andon.update(old, lenses.filter(~is_early, quality.cast(int).is_in(kept)))
        assert "4" in result.untested
        assert (result.model.predict(absent)["prediction"] == "4").sum() >= before - 2 > 170


def test_a_network_alone_is_not_made_to_forget(old):
    network = replace(old, name="network", predictor=old.predictor.members[2])
    result = andon.update(network, moulding_shots(300, 1).filter(pl.col("Defect") != "Flash"))
    assert result.model.predictor is network.predictor
    assert "the network" in result.unchanged


@pytest.mark.parametrize("seed", [1, 2, 12])
def test_a_small_batch_of_the_same_process_does_no_harm(old, seed):
    new, fresh = andon.update(old, moulding_shots(300, seed)).model, moulding_shots(4000, 99)
    hits = (pl.col("prediction") == pl.col("Defect")).mean().alias("hits")
    before, after = (m.predict(fresh).group_by("Defect").agg(hits)["hits"] for m in (old, new))
    assert after.mean() > before.mean() - 0.01


def test_a_worse_model_is_not_written(cli, old, monkeypatch):
    def forgetful(*_):
        weights = np.roll(old.predictor.members[1].counts, 1, axis=2)
        return replace(old.predictor.members[1], counts=weights)

    monkeypatch.setattr("andon.jobs.update.partial_fit._continued", forgetful)
    moulding_shots(300, 1).write_csv("new.csv")
    Path("new-update").mkdir()
    Path("new-update/model.andon").write_text("of an earlier run")
    assert "a copy of the old one" in cli("update", "model.andon", "new.csv").out
    assert Path("new-update/model.andon").read_bytes() == Path("model.andon").read_bytes()
    assert andon.update(old, "new.csv").model is old


def test_a_missed_defect_shows_in_the_score(old):
    shots = old.predict(moulding_shots(400, 1)).filter(pl.col("prediction") == pl.col("Defect"))
    good, flash = (shots.filter(Defect=name) for name in ("-", "Flash"))
    missed = good[-1:].with_columns(Defect=pl.lit(next(c for c in old.classes[1:] if c != "Flash")))
    before = andon.update(old, pl.concat([good[:60], flash[:4], missed])).before
    assert (before.detection.caught, before.detection.defects) == (4, 5)
    assert before.balanced_accuracy == pytest.approx(2 / 3)


def test_picked_out_parts_are_remarked_on(old):
    picked = moulding_shots(900, 1).filter((pl.col("Defect") != "-") | (pl.int_range(900) < 60))
    assert "the stated risks follow them" in " ".join(andon.update(old, picked).notes)


def test_an_update_does_not_raise_the_verdict(old):
    result = andon.update(replace(old, verdict="unusable"), moulding_shots(1500, 1))
    assert result.model.verdict == "unusable"


def test_a_blank_label_means_what_it_did_in_training(old):
    batch = moulding_shots(600, 1).with_columns(pl.col("Defect").replace("-", None))
    assert (
        andon.update(replace(old, decision=replace(old.decision, good=())), batch).rows
        == batch["Defect"].count()
    )
    blank_is_good = replace(
        old,
        decision=replace(
            old.decision, classes=("good", *old.classes[1:]), good=("good",), blank_is_good=True
        ),
    )
    assert andon.update(blank_is_good, batch).rows == 600


def test_a_batch_may_hold_two_good_classes_alone(old):
    batch = moulding_shots(600, 1).filter(pl.col("Defect").is_in(old.classes[:2]))
    assert (
        andon.update(replace(old, decision=replace(old.decision, good=old.classes[:2])), batch).rows
        == batch.height
    )


def test_its_notes_name_only_its_own_options(old):
    batch = moulding_shots(300, 1).with_columns(Batch=pl.int_range(300) // 10)
    notes = " ".join(andon.update(old, batch).notes)
    assert "tested together" in notes
    assert "--keep" not in notes


def test_a_new_class_needs_a_new_model(cli):
    moulding_shots(300).with_columns(pl.col("Defect").replace("Flash", "Burn")).write_csv("new.csv")
    status, _, error = cli("update", "model.andon", "new.csv")
    assert status == 2
    assert "never seen 'Burn'" in error
    assert "andon analyze" in error


def test_a_tree_cannot_learn_more():
    tree = andon.analyze(moulding_shots(300), "Defect", model="tree").model
    with pytest.raises(andon.InputError, match="A tree model cannot learn from new parts alone"):
        andon.update(tree, moulding_shots(300))


def test_the_old_model_is_not_replaced(cli):
    moulding_shots(300, 1).write_csv("new.csv")
    assert "is an input" in cli("update", "model.andon", "new.csv", "--out", ".").error


def test_the_target_cannot_be_the_group(old):
    with pytest.raises(andon.InputError, match="is the target"):
        andon.update(old, moulding_shots(300, 1), group="defect")


def test_a_new_setting_of_99_is_no_gap_code():
    def parts(settings):
        fan = pl.Series("Fan", settings * 100, dtype=pl.Float64).shuffle(0)
        noise = pl.Series("Noise", range(len(fan))).shuffle(1).sin()
        return pl.DataFrame([fan, noise]).with_columns(Result=(pl.col("Fan") >= 45).cast(int))

    model = andon.analyze(parts([30, 35, 40, 45, 50]), "Result", good=0).model
    assert andon.update(model, parts([30, 40, 50, 99])).model.inputs[0].gap_codes == ()
