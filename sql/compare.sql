-- What got slower
-- Compares two groups of the trace's files, and lists what changed by more than noise, with what grew
-- first. Parameters `before` and `after` are patterns for their paths, by default before* and after*.
-- Parameter `by` is function, call or line. With 1, parameter `shares` compares percentages of each
-- run. Parameter `event` is by default the first.
SELECT verdict, short_name(name) AS name, short_name(caller) AS caller, source_file, line_number,
  round(before_self, 2) AS before_self, round(after_self, 2) AS after_self, unit,
  round(self_change_percent, 1) AS change_percent, round(p_value, 4) AS p_value
FROM profile_diff(
  -- A trace of one file has nothing to compare.
  (SELECT coalesce(nullif(:before, ''), 'before*') FROM trace_file LIMIT 1 OFFSET 1),
  (SELECT coalesce(nullif(:after, ''), 'after*') FROM trace_file LIMIT 1 OFFSET 1),
  nullif(:by, ''), nullif(:shares, ''), nullif(:event, ''))
WHERE verdict != 'same'
ORDER BY self_change DESC;
