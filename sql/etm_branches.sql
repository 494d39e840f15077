-- Basic-block and branch counts (CoreSight)
-- One row for each way out of each block: how often the block ran, and how often its last
-- instruction led to that target. Addresses are offsets in the binaries, so processes add up.
-- Parameter `function` keeps the blocks of one function.
WITH exits AS (
  SELECT b.function_name, m.name AS mapping_name,
    b.start_address - m.start + m.exact_offset AS start_offset,
    b.end_address - m.start + m.exact_offset AS end_offset,
    b.instruction_count, b.last_type, b.last_taken, b.next_function_name, n.name AS next_mapping_name,
    b.next_address - n.start + n.exact_offset AS next_offset, b.count
  FROM etm_v4_block b
  JOIN stack_profile_mapping m ON m.id = b.mapping_id
  LEFT JOIN stack_profile_mapping n ON n.id = b.next_mapping_id
  WHERE coalesce(:function, '') IN ('', b.function_name)
)
SELECT function_name, printf('%x-%x', start_offset, end_offset) AS block, instruction_count,
  sum(sum(count)) OVER (PARTITION BY mapping_name, start_offset, end_offset) AS block_count,
  last_type, last_taken, sum(count) AS branch_count, next_function_name AS target_function,
  iif(next_offset IS NULL, NULL, printf('%x', next_offset)) AS target, mapping_name
FROM exits
GROUP BY mapping_name, start_offset, end_offset, last_taken, next_mapping_name, next_offset
ORDER BY block_count DESC, mapping_name, start_offset, branch_count DESC;
