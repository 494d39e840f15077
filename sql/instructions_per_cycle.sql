-- Instructions per cycle by function
-- A low figure means that the function mostly waits, often for memory. Record both events with
-- `perf record -e cycles,instructions`, or as a group that is read with each sample.
WITH events AS MATERIALIZED (
  -- Hardware events have type 0. On hybrid CPUs the config's upper half is the kind of core.
  SELECT id AS event_id,
    CASE WHEN (type = 0 AND config & 0xffffffff = 0) OR name GLOB '*/cycles[:/,]*' THEN 'cycles'
      WHEN (type = 0 AND config & 0xffffffff = 1) OR name GLOB '*/instructions[:/,]*'
      THEN 'instructions' END AS counted
  FROM perf_event
), counts AS (
  SELECT s.callsite_id, coalesce(c.event_id, s.event_id) AS event_id,
    coalesce(c.delta, s.period) AS amount
  FROM perf_sample s LEFT JOIN perf_counter c ON c.sample_id = s.id
), sets AS MATERIALIZED (
  SELECT counted, sample_set(callsite_id, amount) AS samples
  FROM counts JOIN events USING (event_id) WHERE counted IS NOT NULL GROUP BY counted
), functions AS (
  SELECT name, mapping_name, sum(self_weight) FILTER (WHERE counted = 'cycles') AS cycles,
    sum(self_weight) FILTER (WHERE counted = 'instructions') AS instructions
  FROM sets, profile_function(sets.samples) GROUP BY name, mapping_name
)
SELECT name, round(1.0 * instructions / cycles, 2) AS instructions_per_cycle, cycles, instructions,
  mapping_name
FROM functions WHERE cycles > 0
ORDER BY cycles DESC;
