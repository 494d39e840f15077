-- What was lost
-- All that the recorder dropped or the reader had to skip, and the stacks that were cut short.
-- No rows means that no record was lost. Binaries may still be missing: see symbol_file.
SELECT name, severity, sum(value) AS count, description
FROM stats WHERE severity != 'info' AND value != 0 GROUP BY name
UNION ALL
SELECT 'unwind_error ' || unwind_error, 'data_loss', count(*),
  printf('Stacks that end early: %.1f%% of the samples.',
    100.0 * count(*) / (SELECT count(*) FROM stack_sample))
FROM stack_sample WHERE unwind_error != 'none' GROUP BY unwind_error
ORDER BY count DESC;
