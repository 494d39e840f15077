-- Why frames are unnamed
-- The binaries whose code has no function names, by cost, with the file that was used for each or
-- why none was. The option `symbols` says where else to look.
WITH unnamed AS MATERIALIZED (
  -- rtrim() strips the base name from the path, and so tells where it starts.
  SELECT * FROM profile_function
  WHERE name IN ('[unknown]', '[' || substr(
    mapping_name, length(rtrim(mapping_name, replace(mapping_name, '/', ''))) + 1) || ']')
)
SELECT event, unnamed.mapping_name, round(self_percent, 2) AS self_percent,
  round(total_percent, 2) AS total_percent, status, detail, path, build_id
FROM unnamed LEFT JOIN symbol_file USING (mapping_name)
ORDER BY event, self_weight DESC, total_weight DESC;
