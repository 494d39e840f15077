-- Unreleased memory by stack
-- What a heap profile shows as allocated and not freed by its last dump, for each process and heap.
WITH heaps AS MATERIALIZED (
  SELECT upid, heap_name, sample_set(callsite_id, size) AS allocations
  FROM heap_profile_allocation GROUP BY upid, heap_name
)
SELECT process.name AS process, pid, heap_name, weight AS bytes, stack
FROM heaps JOIN profile_folded(heaps.allocations) LEFT JOIN process USING (upid)
WHERE weight > 0
ORDER BY weight DESC;
