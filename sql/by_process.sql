-- Cost by process name
-- Each program's share of each event, and its hottest function. Processes with one name are added
-- up, so that a build's many short compilers make one row.
WITH programs AS MATERIALIZED (
  SELECT event, process.name AS process, count(DISTINCT upid) AS processes, count(*) AS samples,
    sum(coalesce(weight, 1)) AS weight, sample_set(callsite_id, weight) AS its_samples
  FROM stack_sample LEFT JOIN process USING (upid) GROUP BY event, process.name
)
SELECT event, process, processes,
  round(100.0 * weight / sum(weight) OVER (PARTITION BY event), 2) AS percent, samples, weight,
  (SELECT name FROM profile_function(its_samples) LIMIT 1) AS hottest_function
FROM programs
ORDER BY event, weight DESC;
