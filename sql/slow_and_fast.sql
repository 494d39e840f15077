-- What slow slices spend beyond fast ones
-- Each function's own cost in the average slow slice, and in the average fast one.
-- Parameter `slice` is the slices' name; leave it out for every name. Where those lie inside each other,
-- the fast ones would hold parts of the slow, so only the name that was slow for longest is compared.
-- Parameter `slower` parts them, as `100ms`. By default about a tenth are slow.
-- Parameter `inlined` is 1 to give inlined functions rows of their own.
-- Parameter `selection` chooses samples.
WITH asked AS MATERIALIZED (
  SELECT selection('samples', nullif(:selection, ''), 'slice', nullif(:slice, '')) AS every,
    nullif(:slower, '') AS given
), nesting AS MATERIALIZED (
  SELECT *, iif((SELECT count(*) FROM profile_slice_name(every)) < 2, FALSE, EXISTS (
    SELECT 1 FROM profile_slice(every) p CROSS JOIN slice ON id = p.slice_id
    WHERE parent_id IN (SELECT q.slice_id FROM profile_slice(every) q))) AS nests
  FROM asked
), named AS MATERIALIZED (
  SELECT every AS chosen, given, NULL AS only_name FROM nesting WHERE NOT nests
  UNION ALL SELECT * FROM (
    SELECT selection('samples', every, 'slice', slow.pattern), given, slow.pattern
    FROM nesting CROSS JOIN profile_slice_name(selection('samples', every, 'slower', given)) slow
    WHERE nests AND slow.name IN (
      SELECT name FROM profile_slice_name(selection('samples', every, 'faster', given))
      WHERE count > (given ISNULL))
    ORDER BY slow.sum_dur DESC, slow.name LIMIT 1)
), bound AS MATERIALIZED (
  SELECT chosen, coalesce(given, (
    SELECT replace(format_cost(max(from_dur), 'nanoseconds'), ',', '') FROM (
      SELECT from_dur, 1.0 * sum(count) OVER (ORDER BY from_dur DESC) / sum(count) OVER () AS share
      FROM profile_slice_histogram(chosen))
    WHERE share >= 0.1)) AS slower
  FROM named
), sides AS MATERIALIZED (
  SELECT *, (SELECT count(*) FROM profile_slice(side)) AS slices
  FROM (
    SELECT is_slow, slower,
      selection('samples', chosen, iif(is_slow, 'slower', 'faster'), slower) AS side
    FROM bound, (SELECT 1 AS is_slow UNION ALL SELECT 0) WHERE slower NOTNULL)
), costs AS (
  SELECT event, max(label) AS name, max(short_label) AS short_name, unit, mapping_name, slower,
    sum(iif(is_slow, self_weight, 0)) AS slow_weight,
    total(1.0 * self_weight / slices) FILTER (WHERE is_slow) AS self_slow,
    total(1.0 * self_weight / slices) FILTER (WHERE NOT is_slow) AS self_fast
  FROM sides CROSS JOIN profile_function(side, nullif(:inlined, '')) f WHERE self_weight != 0
  GROUP BY event, f.name, mapping_name, source_file, start_line
)
SELECT event, name, self_slow - self_fast AS self_beyond, self_slow, self_fast, unit, slower,
  (SELECT slices FROM sides WHERE is_slow) AS slow_slices,
  (SELECT slices FROM sides WHERE NOT is_slow) AS fast_slices, mapping_name, short_name,
  slow_weight, (SELECT only_name FROM named) AS slice
FROM costs
ORDER BY event, self_beyond DESC, name;
