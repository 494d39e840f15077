"""The analyses as plain SQL over callsite_frame, to compare the profile_* tables with."""

from collections import Counter

WHOLE_TRACE = """
    SELECT event, callsite_id, 1 AS samples, coalesce(weight, 1) AS weight FROM stack_sample
    UNION ALL SELECT e.name, s.callsite_id, 1, delta FROM perf_counter c
      JOIN perf_sample s ON s.id = sample_id JOIN perf_event e ON e.id = c.event_id
      WHERE delta > 0 AND c.event_id != s.event_id AND (SELECT format FROM trace) = 'perf'
    UNION ALL SELECT event, callsite_id, samples, weight FROM profile_sample  -- Followers
      WHERE (SELECT format FROM trace) = 'perfetto' AND unit != 'bytes'
        AND event NOT IN (SELECT event FROM stack_sample)
    UNION ALL SELECT heap_name || ' allocated', callsite_id, count, size
      FROM heap_profile_allocation WHERE count >= 0 AND size >= 0
    UNION ALL SELECT heap_name || ' unreleased', callsite_id, count, size
      FROM heap_profile_allocation WHERE heap_name != 'com.android.art'
    UNION ALL SELECT sample_type_type, s.callsite_id, coalesce(n.value, 1), s.value
      FROM aggregate_sample s JOIN aggregate_profile p ON p.id = s.aggregate_profile_id
      LEFT JOIN aggregate_sample n ON n.id = s.id - p.id + (
        SELECT max(id) FROM aggregate_profile WHERE id <= p.id AND sample_type_unit = 'count')
      WHERE s.value
    UNION ALL SELECT 'arm_spe', callsite_id, 1, 1 FROM spe_record
    UNION ALL SELECT 'arm_spe_latency', callsite_id, 1, total_latency FROM spe_record
      WHERE total_latency IS NOT NULL"""

# `level` counts from 0 for a frame's enclosing function to the innermost that is inlined there.
SETUP = """
    CREATE TABLE main.cost AS
    SELECT event, callsite_id, sum(samples) AS samples, sum(weight) AS weight FROM ({costs})
    WHERE callsite_id IS NOT NULL GROUP BY 1, 2 HAVING sum(samples) OR sum(weight);

    CREATE TABLE main.symbol AS
    SELECT *, count(*) OVER (PARTITION BY symbol_set_id ORDER BY id DESC) - 1 AS level
    FROM stack_profile_symbol;
    CREATE INDEX main.symbol_by_set ON symbol(symbol_set_id);

    CREATE TABLE main.named AS
    SELECT f.id AS frame_id, coalesce(s.level, 0) AS level, s.source_file, s.line_number,
      coalesce(
        iif(s.level, NULL, f.deobfuscated_name),
        iif(s.level OR f.name GLOB '[[]+0x*]', NULL, nullif(f.name, '')),
        nullif(s.name, ''),
        '[' || nullif(nullif(substr(m.name, length(rtrim(m.name, replace(m.name, '/', ''))) + 1),
                             ''), '[unknown]') || ']',
        '[unknown]') AS name
    FROM stack_profile_frame f LEFT JOIN stack_profile_mapping m ON m.id = f.mapping
    LEFT JOIN symbol s ON s.symbol_set_id = f.symbol_set_id;
    CREATE INDEX main.named_by_frame ON named(frame_id);

    CREATE TABLE main.step AS
    SELECT cost.rowid AS cost_id, event, samples, weight, named.name, mapping_name,
      source_file, line_number, row_number() OVER stack - 1 AS depth,
      first_value(named.name) OVER (PARTITION BY cost.rowid, depth ORDER BY level) AS function,
      lead(1) OVER stack IS NULL AS is_leaf,
      lag(named.name) OVER stack AS caller, lag(mapping_name) OVER stack AS caller_mapping_name
    FROM cost JOIN callsite_frame USING (callsite_id) JOIN named USING (frame_id)
    WHERE level = 0 OR {inlined}
    WINDOW stack AS (PARTITION BY cost.rowid ORDER BY depth, level);"""


def flat(keys):
    return f"""
        SELECT event, {keys}, sum(is_leaf * samples), sum(is_leaf * weight), sum(samples),
          sum(weight)
        FROM (SELECT event, {keys}, samples, weight, max(is_leaf) AS is_leaf FROM step
              GROUP BY cost_id, {keys})
        GROUP BY event, {keys}"""


CALLS = """
    SELECT event, caller, caller_mapping_name, name, mapping_name, sum(samples), sum(weight)
    FROM (SELECT DISTINCT cost_id, event, caller, caller_mapping_name, name, mapping_name, samples,
            weight FROM step WHERE depth > 0)
    GROUP BY 1, 2, 3, 4, 5"""

FOLDED = """
    SELECT event, stack, sum(samples), sum(weight) FROM (
      SELECT event, samples, weight,
        group_concat(replace(replace(name, ';', ':'), char(9), ' '), ';') AS stack
      FROM (SELECT * FROM step ORDER BY cost_id, depth) GROUP BY cost_id)
    GROUP BY 1, 2"""

COSTS = "self_samples, self_weight, total_samples, total_weight"


def plain_tree(db):
    """A node is known by a hash of its path, which keeps deep stacks cheap."""
    nodes = {}
    steps = """SELECT event, name, mapping_name, depth, is_leaf, samples, weight FROM step
               ORDER BY cost_id, depth"""
    path = None
    for event, name, mapping_name, depth, is_leaf, samples, weight in db.execute(steps):
        path = hash((path if depth else event, name, mapping_name))
        sums = nodes.setdefault((path, event, depth, name), [0, 0, 0, 0])
        for index, amount in enumerate([is_leaf * samples, is_leaf * weight, samples, weight]):
            sums[index] += amount
    return [(*key, *sums) for key, sums in nodes.items()]


def our_tree(db, table):
    paths, rows = {}, []
    columns = f"id, parent_id, mapping_name, event, depth, name, {COSTS}"
    for id, parent, mapping_name, event, depth, name, *costs in db.execute(
        f"SELECT {columns} FROM {table} ORDER BY position"
    ):
        paths[id] = hash((event if parent is None else paths[parent], name, mapping_name))
        rows.append((paths[id], event, depth, name, *costs))
    return rows


def assert_same_as_plain_sql(db, chosen=None, inlined=False):
    """`chosen` selects the callsite_id and weight of a sample set. Returns the samples compared."""
    costs = f"SELECT NULL AS event, 1 AS samples, * FROM ({chosen})" if chosen else WHOLE_TRACE
    db.executescript(SETUP.format(costs=costs, inlined=int(inlined)))
    sample_set = f"(SELECT sample_set(callsite_id, weight) FROM ({chosen}))" if chosen else "NULL"
    arguments = f"({sample_set}, {int(inlined)})"

    def compare(table, columns, plain, heaviest):
        ours = Counter(db.rows(f"SELECT event, {columns} FROM {table}{arguments}"))
        expected = Counter(db.rows(plain))
        assert (ours - expected, expected - ours) == ({}, {}), table
        assert_ordered(table, heaviest)

    def assert_ordered(table, heaviest):
        order = db.rows(f"SELECT coalesce(event, ''), -{heaviest} FROM {table}{arguments}")
        default = (
            order[0][0] if order and db.value("SELECT count(*) FROM aggregate_profile") else None
        )
        assert order == sorted(order, key=lambda row: (row[0] != default, row)), table

    keys = "name, mapping_name"
    compare("profile_function", f"{keys}, {COSTS}", flat(keys), "self_weight")
    if inlined:
        keys += ", source_file, line_number, function"
        compare("profile_line", f"{keys}, {COSTS}", flat(keys), "self_weight")
    call = "caller, caller_mapping_name, callee, callee_mapping_name, samples, weight"
    compare("profile_call", call, CALLS, "weight")
    compare("profile_folded", "stack, samples, weight", FOLDED, "weight")
    assert Counter(our_tree(db, f"profile_tree{arguments}")) == Counter(plain_tree(db))
    assert_ordered("profile_tree", "self_weight")

    samples = db.value("SELECT total(samples) FROM cost")
    db.executescript("DROP TABLE cost; DROP TABLE symbol; DROP TABLE named; DROP TABLE step")
    return samples
