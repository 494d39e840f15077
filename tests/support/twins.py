"""A trace's tables beside ordinary copies of them, and random questions to put to both."""

import random
import re
from collections import Counter

from support import scenes
from support.db import quote

ODD_VALUES = [
    *["NULL", "''", "'abc'", "'1abc'", "' 2 '", "'1e1'", "'0x1'", "'3.0'", "'2.5'", "x'31'", "x''"],
    *["0", "-1", "1.5", "-0.5", "2.0", "-0.0", "10", "4294967295", "4294967296", "65535"],
    *["9223372036854775807", "-9223372036854775808", "9223372036854775808", "1e19", "-1e19"],
    *["9007199254740992.0", "9e999", "-9e999", "'parse' || char(0)", "'PARSE'", "'read  '"],
    *["CAST(2 AS TEXT)", "CAST('10' AS INTEGER)", "CAST(9 AS REAL)", "CAST('1e2' AS NUMERIC)"],
]
OPERATORS = ["=", "=", "<", "<=", ">", ">=", "!=", "IS", "IS NOT"]
ODD_HALF = "(SELECT sample_set(callsite_id, period) FROM temp.perf_sample WHERE id % 2)"
# Analyses with arguments, by the names of their copies.
CALLS = {
    "inlined_calls": "profile_call(NULL, 1)",
    "inlined_tree": "profile_tree(NULL, '1')",
    "some_functions": f"profile_function({ODD_HALF})",
    "some_calls": f"profile_call({ODD_HALF}, 0)",
    "some_stacks": f"profile_folded({ODD_HALF})",
}


class Twins:
    """A trace's tables in `temp`, and ordinary copies of them in `main`, with the same rowids."""

    def __init__(self, open_trace, data):
        original, self.db, self.columns = open_trace(data), open_trace(data), {}
        for table in [*scenes.contents(original), *CALLS]:
            source = CALLS.get(table, table)
            rows = original.rows(f"SELECT rowid, * FROM {source}")
            if 0 < len(rows) < 2000:
                info = original.rows(f"PRAGMA table_info({source.partition('(')[0]})")
                columns = self.columns[table] = [f'"{name}"' for _, name, *_ in info]
                declared = ", ".join(f'"{name}" {kind}' for _, name, kind, *_ in info)
                self.db.execute(f"CREATE TABLE main.{table}({declared})")
                into, marks = f"main.{table}(rowid, {', '.join(columns)})", ", ?" * len(info)
                self.db.executemany(f"INSERT INTO {into} VALUES (?{marks})", rows)

    def ours(self, sql):
        return re.sub(r"@\.(\w+)", lambda found: f"temp.{CALLS.get(found[1], found[1])}", sql)

    def check(self, sql, ordered=False):
        """`@` in `sql` stands for the schema."""
        ours, theirs = self.db.rows(self.ours(sql)), self.db.rows(re.sub(r"@(?=\.)", "main", sql))
        assert ours == theirs if ordered else Counter(ours) == Counter(theirs), self.ours(sql)
        return ours

    def page(self, table, column, descending, size, where="1"):
        """The rowids, fetched as Datasette does: only later pages name the rowid in their order."""
        order = f"{column} DESC" if descending else column
        source = self.ours(f"SELECT rowid, {column} FROM @.{table} WHERE {where}")
        found = page = self.db.rows(f"{source} ORDER BY {order} LIMIT {size}")
        while page:
            rowid, value = page[-1]
            if descending:
                beyond = f"{column} < ?1 OR {column} ISNULL" if value is not None else "0"
            else:
                beyond = f"{column} > ?1" if value is not None else f"{column} NOTNULL"
            rest = f"{beyond} OR ({column} IS ?1 AND rowid > ?2)"
            query = f"{source} AND ({rest}) ORDER BY {order}, rowid LIMIT {size}"
            page = self.db.rows(query, value, rowid)
            found = found + page
        return [rowid for rowid, _ in found]


class Questions:
    def __init__(self, twins, seed):
        self.twins, self.rng = twins, random.Random(seed)

    def table(self):
        favoured = [*CALLS, "perf_sample", "stack_sample", "callsite_frame"]
        known = self.twins.columns
        return self.rng.choice([*known, *(table for table in favoured if table in known)])

    def column(self, table):
        return self.rng.choice(self.twins.columns[table])

    def operand(self, table, column):
        if self.rng.random() < 0.3:
            return self.rng.choice(ODD_VALUES)
        value = self.rng.choice(self.twins.db.column(f"SELECT quote({column}) FROM main.{table}"))
        if value[0] in "'NX":
            return value if len(value) < 200 else "'<'"
        return self.rng.choice([value, value, quote(value), f"{value} + 0.5", f"{value} * 1.0"])

    def condition(self, table, alias="a"):
        column, dice = self.column(table), self.rng.random()
        first, second, third = (self.operand(table, column) for _ in range(3))
        column = f"{alias}.{column}" + self.collation()
        if dice < 0.15:
            return f"{column} {self.rng.choice(['', '', 'NOT'])} IN ({first}, {second}, {third})"
        if dice < 0.25:
            return f"{column} BETWEEN {first} AND {second}"
        if dice < 0.32:
            return f"{column} {self.rng.choice(['IS NULL', 'NOT NULL'])}"
        if dice < 0.4:
            return f"({column} = {first} OR {self.condition(table, alias)})"
        return f"{column} {self.rng.choice(OPERATORS)} {first}"

    def collation(self):
        return self.rng.choice([""] * 10 + [" COLLATE NOCASE", " COLLATE RTRIM"])

    def where(self, table):
        return " AND ".join(self.condition(table) for _ in range(self.rng.randrange(3))) or "1"

    def direction(self):
        return self.rng.choice(["", "", " DESC", " DESC", " NULLS LAST", " DESC NULLS FIRST"])

    def filtering(self):
        table = self.table()
        return f"SELECT * FROM @.{table} a WHERE {self.where(table)}", False

    def ordering(self):
        table = self.table()
        keys = [self.column(table) for _ in range(self.rng.choice([1, 1, 2]))]
        order = ", ".join(key + self.direction() for key in keys)
        limit = self.rng.choice(["", "LIMIT 3", "LIMIT 5 OFFSET 2", "LIMIT -1 OFFSET 7"])
        source = f"@.{table} a WHERE {self.where(table)}"
        return f"SELECT {', '.join(keys)} FROM {source} ORDER BY {order} {limit}", True

    def limiting(self):
        table = self.table()
        source = f"@.{table} a WHERE {self.where(table)}"
        return f"SELECT count(*) FROM (SELECT * FROM {source} LIMIT 9 OFFSET 3)", True

    def grouping(self):
        table = self.table()
        key, other = self.column(table), self.column(table)
        source = f"@.{table} a WHERE {self.where(table)}"
        forms = [
            f"SELECT {key}, count(*), max({other}) FROM {source} GROUP BY 1",
            f"SELECT {key}, count(*) FROM {source} GROUP BY 1 ORDER BY 2 DESC",
            f"SELECT {key}, {other}, count(*) FROM {source} GROUP BY 1, 2",
            f"SELECT count(*) FROM {source} GROUP BY {key} COLLATE NOCASE",
            f"SELECT DISTINCT {key} FROM {source}",
            f"SELECT min({key}) FROM {source}",
            f"SELECT max({key}) FROM {source}",
        ]
        return self.rng.choice(forms), False

    def joining(self):
        left, right = self.table(), self.table()
        near, far = self.column(left), self.column(right)
        join = self.rng.choice(["JOIN", "LEFT JOIN", "CROSS JOIN"])
        operator = self.rng.choice(["=", "=", "=", "IS", "<"])
        forms = [
            f"""SELECT a.{near}, count(*), min(b.{self.column(right)}) FROM @.{left} a
                {join} @.{right} b ON b.{far} {operator} a.{near}
                WHERE {self.where(left)} GROUP BY 1""",
            f"""SELECT * FROM @.{left} a WHERE {self.where(left)}
                AND {near} IN (SELECT {far} FROM @.{right} b WHERE {self.condition(right, "b")})""",
        ]
        # SQLite checks a virtual table's IN with the column's affinity, not the subquery's.
        if self.is_text(left, near) and not self.is_text(right, far):
            forms.pop()
        return self.rng.choice(forms), False

    def is_text(self, table, column):
        query = "SELECT type = 'TEXT' FROM pragma_table_info(?, 'main') WHERE name = ?"
        return self.twins.db.value(query, table, column.strip('"'))

    def keys(self, table, count, alias="a"):
        """Equalities that some row meets."""
        columns = [self.column(table) for _ in range(count)]
        quoted = ", ".join(f"quote({column})" for column in columns)
        values = self.rng.choice(self.twins.db.rows(f"SELECT {quoted} FROM main.{table}"))
        terms = [
            f"{alias}.{column}{self.collation()} {self.rng.choice(['=', '=', 'IS'])} {value}"
            for column, value in zip(columns, values)
            if len(value) < 2000
        ]
        return " AND ".join(terms) or "1"

    def alternatives(self):
        table = self.table()
        branches = [self.keys(table, self.rng.choice([1, 1, 2])) for _ in range(2)]
        branches += [self.condition(table) for _ in range(self.rng.randrange(2))]
        either = " OR ".join(branches)
        order = self.rng.choice(["", f"ORDER BY {self.column(table)}"])
        return f"SELECT * FROM @.{table} a WHERE ({either}) AND {self.where(table)} {order}", False

    def several_keys(self):
        """Ties are compared too. Only a list or an OR leaves their order open."""
        table = self.table()
        column = self.column(table)
        terms = [self.keys(table, self.rng.randrange(1, 4))] if self.rng.random() < 0.8 else ["1"]
        for _ in range(self.rng.randrange(3)):
            bounded = self.rng.choice([column, column, self.column(table), "rowid"])
            operator = self.rng.choice(["<", "<=", ">", ">="])
            terms.append(f"{bounded} {operator} {self.operand(table, bounded)}")
        order = self.rng.choice(
            [column, f"{column} DESC", f"{column} DESC, rowid", f"{column} DESC, rowid DESC"]
            + [f"{column}, rowid DESC", "rowid", "rowid DESC"]
        )
        return (
            f"SELECT rowid, * FROM @.{table} a WHERE {' AND '.join(terms)} ORDER BY {order}",
            True,
        )

    def searching(self):
        """For each row of an outer table, equalities and a range in another or in the same."""
        table = self.table()
        outer = self.rng.choice([f"@.{table}", f"main.{table}"])
        column, dice = self.column(table), self.rng.random()
        keys = [self.column(table) for _ in range(self.rng.randrange(3))]
        terms = [f"b.{k} {self.rng.choice(['=', 'IS'])} a.{k}{self.collation()}" for k in keys]
        if dice < 0.4:
            width = self.rng.choice([0, 1, 5, 3000, 1e9])
            terms.append(f"b.{column} BETWEEN a.{column} AND a.{column} + {width}")
        elif dice < 0.8 or not terms:
            terms.append(f"b.{column} {self.rng.choice(['<', '<=', '>', '>='])} a.{column}")
        on = self.rng.choice([" AND "] * 4 + [" OR "]).join(terms)
        some = f"a.rowid % 7 = {self.rng.randrange(7)} AND a.rowid < 200"
        join = self.rng.choice(["JOIN", "LEFT JOIN", "CROSS JOIN"])
        inner = f"FROM @.{table} b WHERE {on}"
        forms = [
            f"""SELECT b.{self.column(table)}, count(*), sum(a.rowid * b.rowid)
                FROM {outer} a {join} @.{table} b ON {on} WHERE {some} GROUP BY 1""",
            f"""SELECT a.rowid, (SELECT max(b.{column}) {inner}), (SELECT min(b.{column}) {inner}),
                  (SELECT b.rowid {inner} ORDER BY b.{column} DESC, b.rowid LIMIT 1)
                FROM {outer} a WHERE {some}""",
        ]
        return self.rng.choice(forms), False
