-- Running, runnable and sleeping time of logged requests
-- Parameter `requests` is a JSON array of [name, start, milliseconds, tid], as from a CSV log. The
-- start is ISO 8601 or Unix seconds. The trace must tell the time of day (trace_file.wall_offset).
-- Only requests with a tid count. Uninterruptible time, mostly I/O, is part of the sleeping time.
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
overlap AS (
  SELECT span.name, state,
    min(span.ts + span.dur, iif(t.dur < 0, span.ts + span.dur, t.ts + t.dur)) - max(span.ts, t.ts)
      AS dur
  FROM span CROSS JOIN thread_state t ON t.utid = span.utid AND t.ts < span.ts + span.dur
    AND t.ts >= coalesce(
      (SELECT max(ts) FROM thread_state WHERE utid = span.utid AND ts <= span.ts), span.ts)
),
known AS (
  SELECT name, sum(dur) AS dur, total(dur) FILTER (WHERE state = 'Running') AS running,
    total(dur) FILTER (WHERE state IN ('R', 'R+')) AS runnable,
    total(dur) FILTER (WHERE state NOT IN ('Running', 'R', 'R+')) AS sleeping,
    total(dur) FILTER (WHERE state LIKE 'D%') AS uninterruptible
  FROM overlap WHERE dur > 0 GROUP BY name
),
whole AS (SELECT name, count(*) AS count, sum(dur) AS dur FROM span WHERE utid NOTNULL GROUP BY name)
SELECT name AS request, count, whole.dur / 1e6 AS ms, running / 1e6 AS running_ms,
  runnable / 1e6 AS runnable_ms, sleeping / 1e6 AS sleeping_ms,
  uninterruptible / 1e6 AS uninterruptible_ms,
  (whole.dur - coalesce(known.dur, 0)) / 1e6 AS unknown_ms
FROM whole LEFT JOIN known USING (name)
ORDER BY whole.dur DESC, name;
