-- Hottest functions in a time window
-- Parameters `from_seconds` and `to_seconds` count from the start of the trace. Leave one out for
-- the start or the end. Percentages are of the window.
WITH chosen AS MATERIALIZED (
  SELECT event, sample_set(callsite_id, weight) AS samples
  FROM trace_bounds, stack_sample
  WHERE (ts - start_ts) / 1e9 >= coalesce(nullif(:from_seconds, ''), 0) + 0
    AND coalesce((ts - start_ts) / 1e9 < nullif(:to_seconds, '') + 0, TRUE)
  GROUP BY event
)
SELECT chosen.event, name, round(self_percent, 2) AS self_percent,
  round(total_percent, 2) AS total_percent, self_samples, mapping_name
FROM chosen, profile_function(chosen.samples)
WHERE self_samples > 0
ORDER BY chosen.event, self_weight DESC;
