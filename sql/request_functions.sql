-- Functions that ran during logged requests
-- Parameter `requests` is a JSON array of [name, start, milliseconds, tid], as from a CSV log. The
-- start is ISO 8601 or Unix seconds. The trace must tell the time of day (trace_file.wall_offset).
-- Without a tid, the samples of all threads count.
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
  SELECT dated.name, unix_ns - wall_offset AS ts, dur, utid, f.id AS file
  FROM trace_file f JOIN trace_bounds b ON b.trace_file_id = f.id
  JOIN dated ON unix_ns - wall_offset BETWEEN b.start_ts - dur AND b.end_ts
  LEFT JOIN thread t ON t.tid = dated.tid AND t.trace_file_id = f.id
  WHERE utid NOTNULL OR dated.tid ISNULL
),
inside AS (
  SELECT span.name, s.id, event, callsite_id, weight
  FROM span CROSS JOIN stack_sample s
    ON s.utid = span.utid AND s.ts >= span.ts AND s.ts < span.ts + span.dur
  UNION ALL
  SELECT span.name, s.id, event, callsite_id, weight
  FROM span CROSS JOIN stack_sample s ON s.ts >= span.ts AND s.ts < span.ts + span.dur
  WHERE span.utid ISNULL AND s.trace_file_id = file
),
chosen AS MATERIALIZED (
  SELECT name AS request, event, sample_set(callsite_id, weight) AS samples
  FROM (SELECT DISTINCT * FROM inside) GROUP BY name, event
)
SELECT request, chosen.event, name, round(self_percent, 2) AS self_percent,
  round(total_percent, 2) AS total_percent, self_samples, self_weight, mapping_name
FROM chosen, profile_function(chosen.samples)
WHERE self_samples > 0
ORDER BY chosen.event, self_weight DESC, request, name;
