-- The slowest logged requests, and what ran in each
-- Parameter `requests` is a JSON array of [name, start, milliseconds, tid], as from a CSV log. The
-- start is ISO 8601 or Unix seconds. The trace must tell the time of day (trace_file.wall_offset).
-- Without a tid, the samples of all threads count. Shows the 20 longest.
WITH logged AS MATERIALIZED (
  SELECT value ->> 0 AS name, replace(value ->> 1, ',', '.') AS start,
    CAST((value ->> 2) * 1e6 AS INTEGER) AS dur, nullif(value ->> 3, '') + 0 AS tid
  FROM json_each(nullif(:requests, ''))
),
dated AS MATERIALIZED (
  SELECT *, CASE WHEN start NOT LIKE '____-%' THEN CAST(start * 1e9 AS INTEGER)
    -- SQLite's dates keep only milliseconds, so the fraction is added apart.
    ELSE unixepoch(substr(start, 1, 19) || ltrim(substr(start, 20), '.0123456789')) * 1000000000
      + CAST(round(iif(substr(start, 20, 1) = '.', substr(start, 20) * 1e9, 0)) AS INTEGER)
    END AS unix_ns
  FROM logged
),
span AS MATERIALIZED (
  SELECT dated.name, unix_ns - wall_offset AS ts, dur, utid, f.id AS file,
    row_number() OVER () AS id
  FROM trace_file f JOIN trace_bounds b ON b.trace_file_id = f.id
  JOIN dated ON unix_ns - wall_offset BETWEEN b.start_ts - dur AND b.end_ts
  LEFT JOIN thread t ON t.tid = dated.tid AND t.trace_file_id = f.id
  WHERE utid NOTNULL OR dated.tid ISNULL
  ORDER BY 3 DESC LIMIT 20
),
inside AS (
  SELECT span.id, event, callsite_id, weight
  FROM span CROSS JOIN stack_sample s
    ON s.utid = span.utid AND s.ts >= span.ts AND s.ts < span.ts + span.dur
  UNION ALL
  SELECT span.id, event, callsite_id, weight
  FROM span CROSS JOIN stack_sample s ON s.ts >= span.ts AND s.ts < span.ts + span.dur
  WHERE span.utid ISNULL AND s.trace_file_id = file
),
chosen AS MATERIALIZED (
  SELECT id, event, count(*) AS samples, sample_set(callsite_id, weight) AS stacks
  FROM inside GROUP BY id, event
)
SELECT span.name AS request, ts, dur / 1e6 AS ms, tid, event, coalesce(samples, 0) AS samples,
  iif(stacks ISNULL, NULL, (
    SELECT group_concat(format('%s %.0f%%', name, self_percent), ', ')
    FROM (SELECT name, self_percent FROM profile_function(stacks) WHERE self_samples > 0 LIMIT 3)
  )) AS hottest_functions
FROM span LEFT JOIN chosen ON chosen.id = span.id LEFT JOIN thread USING (utid)
ORDER BY dur DESC, ts, event;
