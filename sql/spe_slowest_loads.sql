-- Slowest loads (Arm SPE)
-- The load instructions that spent the most cycles in all, with their usual and worst latency and
-- how often they missed a cache or the TLB. `offset` is the instruction's place in its binary.
WITH loads AS (
  SELECT instruction_frame_id AS frame_id, count(*) AS samples, sum(total_latency) AS cycles,
    max(total_latency) AS worst, sum(l1d_refill) AS l1d, sum(llc_refill) AS llc,
    sum(tlb_refill) AS tlb
  FROM spe_record WHERE operation = 'LOAD' GROUP BY instruction_frame_id
)
SELECT f.name, printf('%x', f.rel_pc) AS offset, sum(samples) AS samples, sum(cycles) AS cycles,
  round(1.0 * sum(cycles) / sum(samples), 1) AS mean_latency, max(worst) AS max_latency,
  round(100.0 * sum(l1d) / sum(samples), 1) AS l1d_miss_percent,
  round(100.0 * sum(llc) / sum(samples), 1) AS llc_miss_percent,
  round(100.0 * sum(tlb) / sum(samples), 1) AS tlb_miss_percent, m.name AS mapping_name
FROM loads
JOIN stack_profile_frame f ON f.id = frame_id
LEFT JOIN stack_profile_mapping m ON m.id = f.mapping
GROUP BY m.name, f.rel_pc, f.name
ORDER BY 4 DESC
LIMIT 100;
