-- Instructions per function (CoreSight)
-- How many instructions each function executed, exactly, over the whole hardware trace. Code whose
-- binary was not found cannot be followed and is left out: see symbol_file.
SELECT b.function_name, m.name AS mapping_name,
  sum(b.count * b.instruction_count) AS instructions,
  round(100.0 * sum(b.count * b.instruction_count)
    / sum(sum(b.count * b.instruction_count)) OVER (), 2) AS percent
FROM etm_v4_block b LEFT JOIN stack_profile_mapping m ON m.id = b.mapping_id
GROUP BY b.function_name, m.name
ORDER BY instructions DESC;
