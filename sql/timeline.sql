-- Timeline
-- The cost and the hottest function in each slice of time. A slice without samples has no row.
-- Parameter `slice_ms` is the length of a slice, by default a fiftieth of the trace.
WITH scale AS MATERIALIZED (
  SELECT start_ts,
    max(1, coalesce(CAST(nullif(:slice_ms, '') * 1e6 AS INTEGER), (end_ts - start_ts) / 50 + 1))
      AS length
  FROM trace_bounds
), slices AS MATERIALIZED (
  SELECT event, (ts - start_ts) / length * length AS since_start, count(*) AS samples,
    sum(coalesce(weight, 1)) AS weight, count(DISTINCT utid) AS threads,
    sample_set(callsite_id, weight) AS its_samples
  FROM scale, stack_sample WHERE ts IS NOT NULL GROUP BY 1, 2
)
SELECT event, round(since_start / 1e9, 6) AS from_seconds, samples, weight, threads,
  printf('%.*c', 1 + 29.0 * weight / max(weight) OVER (PARTITION BY event), '#') AS bar,
  (SELECT name FROM profile_function(its_samples) LIMIT 1) AS hottest_function
FROM slices
ORDER BY event, since_start;
