import re
import sqlite3
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sql

from andon.errors import InputError
from andon.export.run import export_model
from andon.export.sql.dialects import DIALECTS
from andon.model.columns import encode, find_inputs
from andon.model.promise import Promise
from andon.model.rules import Condition, Rule, SavedRule
from andon.model.window import ProcessWindow, ProductLimits
from andon.tables.database import append_rows
from andon.tables.options import ReadOptions

ANSWERS = ["prediction", "probability", "defect_probability"]
KINDS = [
    "tree", "deep tree", "multiway tree", "leaf", "neurofuzzy", "neurofuzzy by column",
    "neurofuzzy by greatest",
]  # fmt: skip
TABLE = 'line "2" parts'


class Database:
    def __init__(self, url, folder):
        self.url, self.folder = url, folder
        self.engine = sql.create_engine(url, poolclass=sql.NullPool)

    def execute(self, statement):
        with self.engine.begin() as connection:
            result = connection.exec_driver_sql(
                statement, execution_options={"no_parameters": True}
            )
            if result.returns_rows:
                names, rows = list(result.keys()), list(map(tuple, result))
                return pl.DataFrame(rows, names, orient="row", infer_schema_length=None)
        return None

    def query(self, model, table=TABLE, **options):
        path = self.folder / "model.sql"
        export_model(model, "sql", path, dialect=self.engine.name, table=table, **options)
        return path.read_text(encoding="utf-8")

    def score(self, model, parts):
        append_rows(parts.with_row_index("id"), self.url, TABLE)
        self.execute("ANALYZE")  # With statistics, PostgreSQL picks plans that have more limits.
        return self.execute(self.query(model)).sort("id")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    if request.param == "postgres":
        return Database(request.getfixturevalue("postgres"), tmp_path)
    return Database(f"sqlite:///{tmp_path / 'plant.db'}", tmp_path)


def encoded(model, parts):
    return encode(
        model.inputs, find_inputs(model.inputs, model.inputs.read(parts, ReadOptions()).frame)
    )


def assert_same_rules_and_window(got, model, parts):
    matches = got.select(f"rule_{n + 1}" for n in range(len(model.rules))).to_numpy()
    X = encoded(model, parts)
    holding = [saved.rule.holds(X, model.combinations) for saved in model.rules]
    np.testing.assert_array_equal(matches, np.reshape(holding, (-1, len(X))).T)
    # Python also quotes the reading.
    broken = model.predict(parts)["outside_window"].str.replace_all(r" is \S+( °C)? but ", " ")
    assert got["outside_window"].to_list() == broken.to_list()


@pytest.mark.parametrize("flag_from", [None, 0.2])
@pytest.mark.parametrize("kind", KINDS)
def test_it_answers_as_python_does(
    kind, flag_from, models, hard_parts, database, assert_same_answers
):
    model = models(kind)
    model = replace(model, decision=replace(model.decision, flag_from=flag_from))
    parts = hard_parts(model)
    got = database.score(model, parts)
    assert got.columns[: parts.width + 4] == ["id", *parts.columns, *ANSWERS]
    assert_same_answers(got, model.predict(parts), ANSWERS)
    assert set(got["status"]) == {"ok", "check", "cannot judge"}
    assert_same_rules_and_window(got, model, parts)


def test_a_linear_model_gives_the_measurement_of_python(
    limits, measured_models, hard_parts, database, assert_same_measurements
):
    model = measured_models("linear", **limits)
    parts = hard_parts(model)
    assert_same_measurements(database.score(model, parts), model, parts)


def test_a_committee_for_a_measurement_points_to_the_linear_model(measured_models, tmp_path):
    model = measured_models("committee", lower=9.9, upper=10.3, limits_for=(0, 1))
    export = export_model(model, "sql", tmp_path / "model.sql")
    assert "prediction" not in export.outputs
    assert "linear" in export.notes[0]


def test_each_product_is_held_to_its_own_limits(models, hard_parts, database):
    limits = [Condition(column=2, up_to=end, or_gap=True) for end in (75.0, 85.0)]
    products = tuple(ProductLimits(code, Rule((limit,))) for code, limit in enumerate(limits))
    model = replace(models("tree"), window=ProcessWindow(by=3, products=products))
    parts = hard_parts(model)
    got = database.score(model, parts)
    assert_same_rules_and_window(got, model, parts)
    assert got["outside_window"].n_unique() == 4


def test_each_product_is_held_to_its_own_ranges(
    with_setpoints, hard_parts, database, assert_same_answers
):
    expected = with_setpoints.predict(parts := hard_parts(with_setpoints))
    assert_same_answers(database.score(with_setpoints, parts), expected, ANSWERS)
    for opening in ("cannot judge: ", "check: [^j]"):
        assert expected["status"].str.contains(f"^{opening}.*usually has").any()


def test_a_committee_gives_its_tree_under_another_name(models, hard_parts, database):
    model = models("committee")
    parts = hard_parts(model)
    got = database.score(model, parts)
    assert not {*ANSWERS} & {*got.columns}
    decided = model.predictor.members[0].predict(encoded(model, parts)).argmax(axis=1)
    scored = model.predict(parts)
    is_its_own = ~scored["status"].str.contains("^cannot judge|by a rule alone")
    expected = pl.Series(model.classes).gather(decided).zip_with(is_its_own, scored["prediction"])
    assert got["tree_prediction"].to_list() == expected.to_list()
    assert "not of the committee" in database.query(model)


def test_a_network_gives_its_status_window_and_any_number_of_rules(
    models, hard_parts, database, assert_same_answers
):
    limits = np.random.default_rng(0).uniform(60, 100, 150)
    rules = tuple(SavedRule(1, Rule((Condition(column=2, up_to=limit),))) for limit in limits)
    model = replace(models("network"), rules=rules, promise=Promise())
    parts = hard_parts(model)
    got = database.score(model, parts)
    assert not [name for name in got.columns if "prediction" in name]
    assert_same_answers(got, model.predict(parts), [])
    assert_same_rules_and_window(got, model, parts)


@pytest.mark.parametrize("kind", ["deep tree", "neurofuzzy"])
def test_it_serves_as_a_view_of_a_table_with_its_own_status(kind, models, hard_parts, database):
    model = models(kind)
    parts = hard_parts(model).head(50).with_row_index("id").with_columns(status=pl.lit("shipped"))
    append_rows(parts, database.url, "parts")
    schema = "main" if database.engine.name == "sqlite" else "public"
    query = database.query(model, f"{schema}.parts", prefix="andon_")
    database.execute(f"CREATE VIEW scored AS\n{query}")
    got = database.execute("SELECT status, andon_prediction FROM scored WHERE id = 7")
    assert got.row(0) == ("shipped", model.predict(parts)["prediction"][7])


@pytest.mark.parametrize("kind", ["TEXT", "REAL", "NUMERIC(8, 2)"])
def test_readings_and_codes_may_have_any_column_type(kind, models, database):
    rules = [Condition(column=0, up_to=235.1), Condition(column=4, codes=(1,))]
    saved = tuple(SavedRule(1, Rule((c,))) for c in rules)
    model = replace(models("tree"), rules=saved, promise=Promise())
    names = [database.engine.dialect.identifier_preparer.quote(c.name) for c in model.inputs]
    columns = ", ".join(f"{name.replace('%%', '%')} {kind}" for name in names)
    blank = "''" if kind == "TEXT" else "NULL"
    database.execute(f"CREATE TABLE parts ({columns})")
    database.execute(
        f"INSERT INTO parts VALUES (235.1, 220, 80, NULL, 2), (235.2, 220, 80, NULL, 3), "
        f"({blank}, 220, 80, NULL, 2.0)"
    )
    got = database.execute(database.query(model, "parts"))
    assert got.select("rule_1", "rule_2").rows() == [(1, 1), (0, 0), (0, 1)]


def test_words_among_text_readings_are_gaps(models, hard_parts, database, assert_same_answers):
    model = models("tree")
    cells = ["Bad", "I/O Timeout", " ", "n/a", "-", "NaN", "inf", " 80.5 ", "8e1", "+80"]
    parts = hard_parts(model).head(len(cells)).with_columns(select=pl.Series(cells))
    assert_same_answers(database.score(model, parts), model.predict(parts), ANSWERS)


def test_a_boolean_is_no_reading_in_postgresql(models, hard_parts, postgres, tmp_path):
    model = models("tree")
    with pytest.raises(sql.exc.DBAPIError, match="true"):
        Database(postgres, tmp_path).score(model, hard_parts(model).with_columns(select=True))


def with_materials(model, *first):
    inputs = list(model.inputs)
    inputs[3] = replace(inputs[3], categories=(*first, *inputs[3].categories[len(first) :]))
    return replace(model, inputs=replace(model.inputs, columns=tuple(inputs)))


def test_a_greek_word_may_end_in_either_sigma(models, hard_parts, database, assert_same_answers):
    model = with_materials(models("tree"), "ΟΔΟΣ")
    parts = hard_parts(model).head(30).with_columns(pl.lit("οδος").alias(model.inputs[3].name))
    assert_same_answers(database.score(model, parts), model.predict(parts), ANSWERS)


def test_sql_server_takes_a_bit_for_a_boolean_and_no_blank_for_0(models, tmp_path):
    model = with_materials(models("tree"), "False", "true")
    query = export_model(model, "sql", tmp_path / "q.sql", dialect="sqlserver").path.read_bytes()
    assert b"IN (N'false', N'0')) THEN 0" in query
    assert b"IN (N'true', N'1')) THEN 1" in query
    text = "CAST(part.[select] AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2"
    short, whole = (
        f"TRY_CAST ({text} AS DOUBLE PRECISION)",
        "CAST(part.[select] AS DOUBLE PRECISION)",
    )
    guarded = f"CASE WHEN (TRY_CAST ({short} AS REAL) = {whole}) THEN {short} ELSE {whole} END"
    assert f"LIKE N'%[0-9]%') THEN {guarded} END" in query.decode()


def test_sql_server_is_refused_a_query_far_over_its_limit(models, tmp_path):
    with pytest.raises(InputError, match="at most 65,535"):
        export_model(models("neurofuzzy"), "sql", tmp_path / "q.sql", dialect="sqlserver")
    assert not list(tmp_path.iterdir())
    deep = export_model(models("deep tree"), "sql", tmp_path / "q.sql", dialect="sqlserver")
    assert "error 8632" in " ".join(deep.notes)


def test_an_unusable_model_has_no_ok(models, hard_parts, database, assert_same_answers):
    model = replace(models("tree"), verdict="unusable")
    got = database.score(model, parts := hard_parts(model).head(200))
    assert_same_answers(got, model.predict(parts), ANSWERS)
    assert set(got["status"]) == {"check", "cannot judge"}


def test_a_detection_limit_is_not_taken_for_a_gap(models, hard_parts, database):
    model = replace(models("tree"), promise=Promise())
    part = hard_parts(model)[[0] * 4].with_columns(select=pl.Series(["80", ">95", " <LOD", "≥9"]))
    got = database.score(model, part)
    assert (got["status"] == "cannot judge").to_list() == [False, True, True, True]


def test_a_detection_limit_in_a_minor_input_needs_a_check(models, hard_parts, database):
    narrow = replace(models("tree"), promise=Promise())
    extra = [replace(narrow.inputs[1], name=f"sensor {n}") for n in range(40)]
    influence = np.append(narrow.inputs.influence, np.zeros(len(extra)))
    inputs = replace(narrow.inputs, columns=(*narrow.inputs, *extra), influence=influence)
    parts = hard_parts(narrow)
    parts = parts.filter(narrow.predict(parts)["status"] == "ok")[[0] * 3]
    parts = parts.with_columns(pl.lit("220").alias(column.name) for column in extra)
    parts = parts.with_columns(pl.Series("sensor 39", ["Bad", ">230", "<LOD"]))
    got = database.score(replace(narrow, inputs=inputs, rules=()), parts)
    assert got["status"].to_list() == ["ok", "check", "check"]


def test_a_table_may_have_hundreds_of_columns(models, hard_parts, database, assert_same_answers):
    narrow = replace(models("tree"), promise=Promise())
    extra = [replace(narrow.inputs[1], name=f"sensor {n}") for n in range(800)]
    influence = np.append(narrow.inputs.influence, np.zeros(len(extra)))
    inputs = replace(narrow.inputs, columns=(*narrow.inputs, *extra), influence=influence)
    model = replace(narrow, inputs=inputs, rules=())
    parts = hard_parts(narrow)[[*range(20)] * 3]
    expected = narrow.predict(parts)
    readings = pl.Series([None, 1e6, *[220.0] * 58])
    got = database.score(model, parts.with_columns(readings.alias(c.name) for c in extra))
    assert got["status"][1] != "ok"
    assert_same_answers(got[2:], expected[2:], ANSWERS)


def test_an_absent_column_is_an_error_and_not_a_gap(models, hard_parts, database):
    model = models("tree")
    with pytest.raises(sql.exc.DBAPIError, match="select"):
        database.score(model, hard_parts(model).drop("select"))


def test_sqlite_reads_every_number_back_exactly():
    dialect, rng = DIALECTS["sqlite"], np.random.default_rng(0)
    connection = sqlite3.connect(":memory:")
    for value in rng.normal(size=3000) * 10.0 ** rng.integers(-200, 200, 3000):
        written = dialect.render(dialect.number(value))
        assert connection.execute(f"SELECT {written}").fetchone()[0] == value
    connection.close()


@pytest.mark.parametrize("kind", [*KINDS[:4], "committee"])
def test_sql_server_gets_its_own_syntax_within_its_limits(kind, models, tmp_path):
    path = export_model(models(kind), "sql", tmp_path / "model.sql", dialect="sqlserver").path
    query = path.read_bytes().decode()
    assert query.startswith("\ufeff--")
    assert "part.[Mould]]; --:t [°C]]]" in query
    assert "N'o''brien'" in query
    code = re.sub(r"N'(?:[^']|'')*'|\[(?:[^\]]|\]\])*\]|--.*", "", query).replace("+ 0.0)", ")")
    assert not re.search(r"'|\|\||\b(LATERAL|OFFSET|true|false|ln|DOUBLE(?! PRECISION))\b", code)
    assert not re.search(r"\d\.\d+(?![\de])", code), "a DECIMAL where a float is meant"
    depths = np.cumsum(
        [1 if word == "CASE" else -1 for word in re.findall(r"\b(CASE|END)\b", code)]
    )
    assert depths.max() <= 10
