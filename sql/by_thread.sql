-- Cost by thread
-- Each thread's share of each event, and its hottest function.
WITH threads AS MATERIALIZED (
  SELECT event, utid, count(*) AS samples, sum(coalesce(weight, 1)) AS weight,
    sample_set(callsite_id, weight) AS its_samples
  FROM stack_sample GROUP BY event, utid
)
SELECT event, process.name AS process, pid, thread.name AS thread, tid,
  round(100.0 * weight / sum(weight) OVER (PARTITION BY event), 2) AS percent, samples, weight,
  (SELECT name FROM profile_function(its_samples) LIMIT 1) AS hottest_function
FROM threads LEFT JOIN thread USING (utid) LEFT JOIN process USING (upid)
ORDER BY event, weight DESC;
