-- Callers of a function
-- Who calls it directly, and the share of the function's total cost that passes through each
-- caller. With recursion the shares can add up to more than 100.
-- Parameter `function` is its name, or a part of it for the hottest match.
WITH chosen AS (
  SELECT name FROM profile_function WHERE instr(name, coalesce(:function, ''))
  ORDER BY name = :function DESC, rowid LIMIT 1
)
SELECT c.event, c.callee, c.caller, round(100.0 * c.weight / f.total_weight, 2) AS percent,
  c.samples, c.weight, c.caller_mapping_name
FROM profile_call c
JOIN profile_function f
  ON f.name = c.callee AND f.mapping_name IS c.callee_mapping_name AND f.event IS c.event
WHERE c.callee = (SELECT name FROM chosen)
ORDER BY c.event, c.weight DESC;
