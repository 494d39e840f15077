-- Call tree
-- The call tree from the top down, heaviest first, with a dot for each level.
-- Parameter `min_percent` hides what is lighter, and is 1 by default.
WITH whole AS MATERIALIZED (
  SELECT event, sum(self_weight) AS weight FROM profile_function GROUP BY event
)
SELECT t.event, round(100.0 * t.total_weight / whole.weight, 2) AS total_percent,
  round(100.0 * t.self_weight / whole.weight, 2) AS self_percent,
  substr(printf('%.*c', t.depth + 1, '.'), 2) || t.name AS function
FROM profile_tree t JOIN whole ON whole.event IS t.event
WHERE 100.0 * t.total_weight / whole.weight >= coalesce(nullif(:min_percent, ''), 1) + 0
ORDER BY t.position;
