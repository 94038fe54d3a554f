import csv
import io
import os
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import pytest
from sheet_files import xlsx

from askdir.agent.testing import calls, says
from askdir.agent.tools.tables import table_note, table_tools
from askdir.ingest import ingest
from askdir.storage import AskdirError, Column, Index, Table, sql, sql_process
from askdir.storage.catalog import Seen
from askdir.storage.quoting import KEYWORDS

STATUSES = ("approved", "pending", "rejected")
FILES = {
    "orders.csv": "id,team,status\n" + "".join(f"{n},T{n % 2},{STATUSES[n % 3]}\n" for n in range(3000)),
    "costs.csv": "team,category,amount,day\nT0,cloud,0.10,2024-01-05\nT1,=1+1,-0.20,2024-01-06\nT1,<b>,4,2024-01-07\n",
    "2024 Plan.xlsx": xlsx({"Teams": [["team", "lead"], ["T0", "Ann"], ["T1", "ANN"]], "Q1": [["a", "b"], [1, 2]]}),
    "a/order.csv": "x,y\n1,2\n",
    "b/order.csv": "x,y\n3,4\n",
    "b/order.tsv": "x\ty\n5\t6\n",
    "secret.txt": "The code is K7.",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("tables")
    for name, content in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    # DuckDB would take these characters for a glob and for a partition.
    return ingest(root, progress=False, storage=tmp_path_factory.mktemp("store") / "it's [a]" / "team=x")


def test_tables_are_named_for_their_files_and_sheets(index):
    assert [table.name for table in index.tables()] == [
        *["t_2024_plan_teams", "t_2024_plan_q1", "a_order", "b_order_csv", "b_order_tsv", "costs", "orders"]
    ]


def test_the_keywords_are_duckdbs():
    query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
    assert {name for (name,) in duckdb.sql(query).fetchall()} <= KEYWORDS


def test_a_join_across_files_is_exact(index):
    result = index.sql("SELECT lead, sum(amount) AS spent FROM costs JOIN t_2024_plan_teams USING (team) GROUP BY 1")
    assert sorted(result.rows) == [("ANN", Decimal("3.80")), ("Ann", Decimal("0.10"))]
    assert [table.origin for table in result.tables] == ["costs.csv", "2024 Plan.xlsx, sheet Teams"]


def test_results_as_a_dataframe_csv_and_html(index):
    result = index.sql("SELECT category, amount, day FROM costs")
    assert [dtype.kind for dtype in result.to_pandas().dtypes[1:]] == ["f", "M"]
    assert list(csv.reader(io.StringIO(result.to_csv())))[2] == ["'=1+1", "-0.20", "2024-01-06"]
    assert "&lt;b&gt;" in result._repr_html_()


@pytest.mark.parametrize(
    "query",
    [
        "FROM read_text('{folder}/secret.txt')",
        "FROM '{folder}/costs.csv'",
        "FROM glob('{folder}/*')",
        "SELECT (SELECT content FROM read_blob('{folder}/secret.txt'))",
        "FROM query('FROM read_text(''{folder}/secret.txt'')')",
        'WITH "{folder}/costs.csv" AS (FROM \'{folder}/costs.csv\') FROM "{folder}/costs.csv"',
        "COPY costs TO '{folder}/out.csv'",
        "COPY (SELECT 1) TO '{parquet}'",
        "SELECT 1; COPY costs TO '{folder}/out.csv'",
        "EXPLAIN ANALYZE COPY costs TO '{folder}/out.csv'",
        "EXPORT DATABASE '{folder}/out'",
        "ATTACH '{folder}/out.db'",
        "WITH gone AS (DELETE FROM costs RETURNING *) FROM gone",
        "DROP VIEW costs",
        "CREATE TABLE t AS SELECT 1",
        "SET memory_limit = '100GB'",
        "PRAGMA database_list",
        "LOAD json",
        "FROM duckdb_settings()",
        "SELECT current_setting('allowed_paths')",
        "",
    ],
)
def test_sql_reads_no_other_file_and_writes_nothing(index, query):
    before = sorted(index.folder.rglob("*"))
    parquet = next(table.file for table in index.tables() if table.name == "costs")
    with pytest.raises(AskdirError):
        index.sql(query.format(folder=index.folder, parquet=str(parquet).replace("'", "''")))
    assert sorted(index.folder.rglob("*")) == before
    assert index.sql("SELECT count(*) FROM costs").rows == [(3,)]


@pytest.mark.parametrize("query", ["FROM read_text('{}/secret.txt')", "COPY (SELECT 1) TO '{}/out.csv'"])
def test_duckdb_itself_is_closed_in_behind_the_syntax_check(index, query):
    with pytest.raises(AskdirError, match="Permission Error"):
        sql_process.fetch(query.format(index.folder), (), 1)


def test_time_and_rows_are_capped(index, monkeypatch):
    monkeypatch.setattr(sql, "MAX_ROWS", 10)
    with pytest.raises(AskdirError, match="more than 10 rows"):
        index.sql("FROM range(1000000000000)")
    monkeypatch.setattr(sql_process, "SECONDS", 1)
    with pytest.raises(AskdirError, match="stopped after 1 seconds"):
        index.sql("SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 9")
    monkeypatch.undo()
    assert index.sql("SELECT 1").rows == [(1,)]


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="only Linux enforces the process's memory limit")
def test_memory_is_capped_even_within_one_function(index):
    with pytest.raises(AskdirError, match="GB of memory"):
        index.sql("SELECT length(repeat('x', 3000000000))")


def test_threads_get_their_own_answers(index):
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda n: index.sql(f"SELECT count(*) FROM orders WHERE id < {n}").rows[0][0], range(20))
    assert list(found) == list(range(20))


def test_the_model_is_told_values_and_how_to_mend_its_query(index):
    describe_table, query_tables = table_tools(index)
    assert "status VARCHAR: values 'approved', 'pending', 'rejected'" in describe_table("orders.csv")
    assert "amount DECIMAL(18,2): -0.20 to 4.00" in describe_table("costs")
    assert "Nearest values: 'cloud'" in query_tables("SELECT sum(amount) FROM costs WHERE category = 'Cloud'")
    assert "Nearest values: 'approved'" in query_tables("FROM orders WHERE status IN ('pending', 'aproved')")
    assert "rows that have 'ANN'" in query_tables("FROM t_2024_plan_teams WHERE lead = 'Ann'")
    assert "Only the first 100 rows" in query_tables("FROM orders")
    with pytest.raises(AskdirError, match="costs has team VARCHAR, category"):
        query_tables("SELECT price FROM costs")
    with pytest.raises(AskdirError, match=r"There is no table cost\. The tables are costs"):
        query_tables("FROM cost")


def test_the_prompt_stays_bounded_with_a_thousand_tables(tmp_path):
    columns = tuple(Column(f"column {n}", "BIGINT") for n in range(12))
    many = Index(tmp_path)
    for n in range(1000):
        many.catalog.put(f"report{n}.csv", Seen("", "", ""), None, [], [Table(None, 5, columns, (), b"")])
    note = table_note(many, ["report777.csv"])
    assert note.startswith('report777 (report777.csv, 5 rows): "column 0" BIGINT')
    assert "more tables" in note
    assert len(note) < 2600


def test_tables_follow_the_folder(folder):
    root = folder({"a.csv": "item,n\nx,1\n", "b.csv": "item,n\ny,2\n"})
    index = ingest(root, progress=False)
    assert index.sql("SELECT sum(n) FROM a").rows == [(1,)]
    folder({"a.csv": "item,n\nx,7\n"})
    (root / "b.csv").unlink()
    ingest(root, progress=False)
    assert index.sql("SELECT sum(n) FROM a").rows == [(7,)]
    assert [table.name for table in index.tables()] == ["a"]


def test_the_commands(index, askdir):
    where = (index.folder, "--storage", index.settings.storage)
    listed = askdir("tables", *where, "costs", "--json").json
    assert (listed[0]["path"], listed[0]["rows"], listed[0]["columns"][2]["type"]) == ("costs.csv", 3, "DECIMAL(18,2)")
    assert askdir("sql", *where, "SELECT sum(amount), min(day) FROM costs", "--json").json["rows"] == [
        [3.9, "2024-01-05"]
    ]
    assert "'=1+1" in askdir("sql", *where, "FROM costs", "--csv").stdout
    refused = askdir("sql", *where, "DROP TABLE costs")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)


def test_three_thousand_rows_are_counted_and_the_query_is_cited(index, askdir, endpoint):
    query = "SELECT count(*) AS n FROM orders WHERE status = 'approved'"
    endpoint.script(calls("query_tables", {"sql": query}), says("1,000 orders are approved."))
    options = ("--storage", index.settings.storage, "--base-url", endpoint.url, "--json")
    answer = askdir("ask", index.folder, "How many orders are approved?", *options).json
    assert "orders (orders.csv, 3,000 rows): id BIGINT" in endpoint.requests[0]["messages"][-1]["content"]
    assert "| 1000 |" in answer["calls"][0]["result"]
    assert (answer["status"], answer["unverified"]) == ("answered", [])
    assert any(source["path"] == "orders.csv" and query in source["text"] for source in answer["sources"])
