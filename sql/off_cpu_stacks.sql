-- Off-CPU time by stack
-- Where threads were when they were switched out, weighted by how long they stayed out. Record with
-- `perf record -g --switch-events -e context-switches -c 1` or `simpleperf record --trace-offcpu`.
WITH moments AS (
  SELECT utid, ts, 0 AS id, NULL AS is_out, callsite_id FROM stack_sample
  WHERE event GLOB '*sched_switch*' OR event GLOB 'context-switches*'
    OR event = 'cs' OR event GLOB 'cs[:/]*'
  UNION ALL
  SELECT utid, ts, id + 1, is_out, NULL FROM context_switch
), waits AS (
  -- A wait is a sample, a switch out and a switch in, one after the other.
  SELECT utid, is_out, lag(callsite_id) OVER in_turn AS callsite_id,
    lead(is_out) OVER in_turn AS next_is_out, lead(ts) OVER in_turn - ts AS duration
  FROM moments WINDOW in_turn AS (PARTITION BY utid ORDER BY ts, id)
)
SELECT weight / 1e6 AS off_cpu_ms, samples AS waits, stack
FROM profile_folded((
  SELECT sample_set(callsite_id, duration) FROM waits JOIN thread USING (utid)
  WHERE is_out AND NOT next_is_out AND tid != 0  -- Thread 0 is every CPU's idle task.
));
