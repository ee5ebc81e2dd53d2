"""Reads a JSON list of queries, and prints DuckDB's answers: the names of the columns, and then the rows."""

import json
import sys

import duckdb


def answer(connection: duckdb.DuckDBPyConnection, sql: str) -> list[list[object]]:
    if len(connection.extract_statements(sql)) != 1:
        raise ValueError("more than one statement")
    result = connection.sql(sql)
    # Times become microseconds since 1970, and every number a double, unless it is whole.
    cells = []
    for place, kind in enumerate(map(str, result.types), 1):
        cells.append(f"epoch_us(#{place})" if kind.startswith("TIMESTAMP") else f"#{place}")
    return [list(result.columns), *map(list, result.project(", ".join(cells)).fetchall())]


def main() -> None:
    connection = duckdb.connect()
    # The queries must not depend on the zone of whoever runs them.
    connection.execute("SET TimeZone = 'America/Chicago'")
    answers = []
    for sql in json.load(sys.stdin):
        try:
            answers.append(answer(connection, sql))
        except (duckdb.Error, ValueError) as error:
            answers.append([[str(error)]])
    print(json.dumps(answers).replace("NaN", '"NaN"'))


main()
