-- Callees of a function
-- What it calls directly, and the share of the function's total cost that goes to each callee.
-- Parameter `function` is its name, or a part of it for the hottest match that calls anything.
WITH chosen AS (
  SELECT name FROM profile_function WHERE instr(name, coalesce(:function, ''))
    AND (name = :function OR total_samples > self_samples)
  ORDER BY name = :function DESC, rowid LIMIT 1
)
SELECT c.event, c.caller, c.callee, round(100.0 * c.weight / f.total_weight, 2) AS percent,
  c.samples, c.weight, c.callee_mapping_name
FROM profile_call c
JOIN profile_function f
  ON f.name = c.caller AND f.mapping_name IS c.caller_mapping_name AND f.event IS c.event
WHERE c.caller = (SELECT name FROM chosen)
ORDER BY c.event, c.weight DESC;
