-- The slowest slices, and what ran in each
-- Parameter `slice` is a slice's name; leave it out for every name. Shows the 20 longest.
WITH span AS MATERIALIZED (
  SELECT name, ts, iif(dur < 0, end_ts - ts, dur) AS dur, utid, upid, slice.trace_file_id AS file,
    slice.id, args
  FROM slice JOIN trace_bounds b ON b.trace_file_id = slice.trace_file_id
  WHERE dur != 0 AND name = coalesce(nullif(:slice, ''), name)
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
    AND (span.upid ISNULL OR s.upid = span.upid)
),
chosen AS MATERIALIZED (
  SELECT id, event, count(*) AS samples, sample_set(callsite_id, weight) AS stacks
  FROM inside GROUP BY id, event
)
SELECT span.name AS slice, ts, dur / 1e6 AS ms, tid, event, coalesce(samples, 0) AS samples,
  iif(stacks ISNULL, NULL, (
    SELECT group_concat(format('%s %.0f%%', name, self_percent), ', ')
    FROM (SELECT name, self_percent FROM profile_function(stacks) WHERE self_samples > 0 LIMIT 3)
  )) AS hottest_functions, args
FROM span LEFT JOIN chosen ON chosen.id = span.id LEFT JOIN thread USING (utid)
ORDER BY dur DESC, ts, event;
