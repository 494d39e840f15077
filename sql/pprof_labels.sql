-- Cost by pprof label
-- Each value of each label, with its share of the whole profile. Samples without the label make up
-- the rest. Parameter `label` keeps one label.
WITH profiles AS MATERIALIZED (
  SELECT p.id, sample_type_type, sample_type_unit, sum(s.value) AS whole
  FROM aggregate_profile p JOIN aggregate_sample s ON s.aggregate_profile_id = p.id GROUP BY p.id
)
SELECT sample_type_type AS type, label.key AS label, label.value AS label_value,
  round(100.0 * sum(s.value) / whole, 2) AS percent, sum(s.value) AS total, sample_type_unit AS unit
FROM profiles JOIN aggregate_sample s ON s.aggregate_profile_id = profiles.id,
  json_each(s.labels) label
WHERE label.key = coalesce(nullif(:label, ''), label.key)
GROUP BY profiles.id, label.key, label.value
ORDER BY profiles.id, label.key, total DESC;
