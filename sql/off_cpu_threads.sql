-- Off-CPU time by thread
-- How long each thread was switched out, having blocked or having been preempted. Record with
-- `perf record --switch-events` or `simpleperf record --trace-offcpu`.
WITH switches AS (
  SELECT utid, is_out, is_preempt, lead(is_out) OVER in_turn AS next_is_out,
    lead(ts) OVER in_turn - ts AS duration
  FROM context_switch WINDOW in_turn AS (PARTITION BY utid ORDER BY ts, id)
)
SELECT thread.name AS thread, tid, count(*) AS waits,
  total(duration) FILTER (WHERE NOT is_preempt) / 1e6 AS blocked_ms,
  total(duration) FILTER (WHERE is_preempt) / 1e6 AS preempted_ms,
  max(duration) / 1e6 AS longest_ms
FROM switches JOIN thread USING (utid)
WHERE is_out AND NOT next_is_out AND tid != 0  -- Thread 0 is every CPU's idle task.
GROUP BY utid
ORDER BY sum(duration) DESC;
