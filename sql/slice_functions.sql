-- Functions that ran inside slices
-- Parameter `slice` is a slice's name; leave it out for every name. Samples are those of the slice's
-- thread, or else of its process. Percentages are of the samples inside slices of that name.
WITH span AS MATERIALIZED (
  SELECT name, ts, iif(dur < 0, end_ts - ts, dur) AS dur, utid, upid, slice.trace_file_id AS file
  FROM slice JOIN trace_bounds b ON b.trace_file_id = slice.trace_file_id
  WHERE dur != 0 AND name = coalesce(nullif(:slice, ''), name)
),
inside AS (
  SELECT span.name, s.id, event, callsite_id, weight
  FROM span CROSS JOIN stack_sample s
    ON s.utid = span.utid AND s.ts >= span.ts AND s.ts < span.ts + span.dur
  UNION ALL
  SELECT span.name, s.id, event, callsite_id, weight
  FROM span CROSS JOIN stack_sample s ON s.ts >= span.ts AND s.ts < span.ts + span.dur
  WHERE span.utid ISNULL AND s.trace_file_id = file
    AND (span.upid ISNULL OR s.upid = span.upid)
),
chosen AS MATERIALIZED (
  SELECT name AS slice, event, sample_set(callsite_id, weight) AS samples
  FROM (SELECT DISTINCT * FROM inside) GROUP BY name, event
)
SELECT slice, chosen.event, name, round(self_percent, 2) AS self_percent,
  round(total_percent, 2) AS total_percent, self_samples, self_weight, mapping_name
FROM chosen, profile_function(chosen.samples)
WHERE self_samples > 0
ORDER BY chosen.event, self_weight DESC, slice, name;
