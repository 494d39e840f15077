-- The first remedy whose pattern matches a problem's name applies. A row of stats that is only
-- information is a problem if it has a remedy here.
remedies(pattern, remedy) AS (VALUES
  ('file_unreadable', 'Record or copy the file again, or move it out of the set.'),
  ('kernel', 'On the machine that recorded, before it restarts, run '
    || '`sudo cat /proc/kallsyms > kallsyms`. Then add `--kallsyms kallsyms`.'),
  ('vdso', 'On the machine that recorded, run `perf archive`. Unpack that here, and add '
    || '`--symbols DIR`.'),
  ('not_found', 'Add `--symbols DIR`, with a folder that holds the binaries or a copy of the '
    || 'recorded machine''s root. For a distribution''s own, try `--debuginfod`.'),
  ('build_id_mismatch', 'The file has changed since the recording. Add `--symbols DIR`, with a '
    || 'folder that holds the build that ran, or record again.'),
  ('stripped', 'Install its debug package, try `--debuginfod`, or add `--symbols DIR` with a folder '
    || 'that holds the unstripped file.'),
  ('no_file', 'This is usually JIT code. Record again with `node --perf-prof`, `python -X perf` or '
    || '`java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit`, and keep the jit-PID.dump or '
    || 'perf-PID.map beside the trace.'),
  ('unusable', 'Put the file that the runtime wrote beside the trace, or add `--jit PID=FILE`.'),
  ('clock_mismatch', 'Record again with `perf record -k mono`.'),
  ('disabled', 'Leave out `--symbols none`.'),
  ('no_symbol_here', 'No symbol covers these addresses. If it is your own assembly code, give each '
    || 'function `.type` and `.size`. If it is JIT code, let the runtime finish its JIT file.'),
  ('no_mapping', 'Build with `-fno-omit-frame-pointer`, or record with '
    || '`perf record --call-graph dwarf`.'),
  ('no_lines', 'For source lines, build with `-g` or install its debug package.'),
  ('symbols_folder_missing', 'Correct the folder in `--symbols`.'),
  ('no_stacks', 'For callers and totals, record with `perf record -g` or `--call-graph dwarf`.'),
  ('few_samples', 'Record for longer or sample more often, as with `perf record -F 4999`.'),
  ('perf_broken_frame_pointers', 'Build with `-fno-omit-frame-pointer`, or record with '
    || '`perf record --call-graph dwarf`.'),
  ('unwind_memory_invalid', 'Have more of each stack copied: `perf record --call-graph dwarf,65528`.'),
  ('unwind_invalid_elf', 'Unwinding needs the binaries that ran: add `--symbols DIR`, or try '
    || '`--debuginfod`.'),
  ('unwind_unwind_info', 'Build with `-fasynchronous-unwind-tables` or `-fno-omit-frame-pointer`; '
    || 'for Java, run with `-XX:+PreserveFramePointer`.'),
  ('unwind_invalid_parameter', 'Record again without `--user-regs`.'),
  ('unwind_*', 'Build with `-fno-omit-frame-pointer` and record with `perf record -g`.'),
  ('jfr_stack_truncated', 'Run Java with `-XX:FlightRecorderOptions:stackdepth=2048`.'),
  ('stack_too_deep', 'Look for runaway recursion; the innermost frames of these stacks are lost.'),
  ('aux_truncated', 'Give the hardware trace a larger buffer: `perf record -m ,64M`.'),
  ('aux_unsupported_bytes', 'Let perf decode it: `perf inject --itrace=i100usg --strip -i IN -o OUT`.'),
  ('aux_collision', 'Sample less often, with a larger period in `perf record -c`.'),
  ('perf_unfinished_recording', 'Wait until perf has ended, and stop it with Ctrl-C or SIGINT '
    || 'rather than SIGKILL.'),
  ('perf_part_missing', 'Copy the whole folder that `perf record --threads` wrote.'),
  ('*_truncated', 'Copy the file again. If the original is cut too, let the recorder finish, and '
    || 'check that its disk has room.'),
  ('compressed_file_damaged', 'Copy or compress the file again.'),
  ('perf_lost_*', 'Record with a larger buffer, as in `perf record -m 16M`, or a lower rate (`-F`).'),
  ('perf_script_lost_events', 'Record with a larger buffer, as in `perf record -m 16M`.'),
  ('perf_throttled', 'Record at a lower rate (`-F`), or raise kernel.perf_event_max_sample_rate.'),
  ('perf_cpu_lost_records', 'Raise ring_buffer_pages in the trace''s config, or sample less often.'),
  ('perf_samples_skipped_dataloss', 'Sample less often, or fewer processes.'),
  ('perf_guardrail_stop', 'Raise max_daemon_memory_kb in the trace''s config.'),
  ('heapprofd_buffer_overran', 'Raise shmem_size_bytes or sampling_interval_bytes in the config.'),
  ('heapprofd_rejected_concurrent', 'Stop the other heap profile, and record again.'),
  ('perfetto_packet_loss', 'Raise the buffer''s size_kb in the trace''s config.'),
  ('packet_skipped_*', 'Raise the buffer''s size_kb, or set clear_period_ms in '
    || 'incremental_state_config.'),
  ('jfr_lost_*', 'Give the recorder more room: `-XX:FlightRecorderOptions:memorysize=64m`.')
),
binaries AS MATERIALIZED (
  SELECT mapping_name, status, detail, max(self_percent) AS self_percent,
    max(total_percent) AS total_percent
  FROM unnamed GROUP BY mapping_name, status
),
stacks AS MATERIALIZED (
  SELECT unwind_error, count(*) AS samples, 100.0 * count(*) / sum(count(*)) OVER () AS percent
  FROM stack_sample GROUP BY 1
),
problems(name, severity, subject, count, percent, description) AS (
  SELECT 'file_unreadable', 'error', path, NULL, NULL, error FROM trace_file WHERE status != 'ok'
  UNION ALL
  SELECT name, severity, NULL, sum(value), NULL, CASE name
    WHEN 'perf_broken_frame_pointers' THEN 'Many stacks have no callers, so totals are too low.'
    WHEN 'jfr_stack_truncated' THEN 'Stacks that lack their outermost frames.'
    ELSE min(description) END
  FROM stats
  WHERE value != 0 AND name NOT IN ('file_unreadable', 'jit_file_unusable')
    AND (severity != 'info' OR EXISTS (SELECT 1 FROM remedies WHERE name GLOB pattern))
  GROUP BY name
  UNION ALL
  SELECT CASE
      WHEN status = 'disabled' THEN status
      WHEN mapping_name = '[vdso]' THEN 'vdso'
      WHEN mapping_name GLOB '[[]kernel*' OR mapping_name GLOB '*.ko'
        OR mapping_name GLOB '*.ko.*' THEN 'kernel'
      WHEN status = 'no_symbols' OR detail GLOB 'stripped*' THEN 'stripped'
      WHEN coalesce(mapping_name, '') IN ('', '[unknown]') THEN 'no_mapping'
      WHEN status = 'embedded' THEN 'not_found'
      WHEN status IS NULL OR status = 'found' THEN 'no_symbol_here'
      ELSE status END,
    iif(self_percent >= 1 OR total_percent >= 10, 'data_loss', 'info'),
    coalesce(nullif(mapping_name, ''), '[unknown]'), NULL, self_percent,
    printf('%s (%.1f%% self, %.1f%% total)', CASE
      WHEN status = 'embedded' THEN 'the trace names only some of it'
      WHEN status = 'no_symbols' OR detail GLOB 'stripped*' THEN 'stripped'
      WHEN detail GLOB 'no such file here*' THEN 'not found'
      WHEN coalesce(mapping_name, '') IN ('', '[unknown]')
        THEN 'addresses in no known code, as from broken stacks'
      WHEN status = 'no_file' THEN 'code without a file'
      WHEN status IN ('found', 'disabled') OR detail IS NULL OR detail GLOB '*pass kallsyms*'
        THEN 'no names'
      ELSE replace(detail, mapping_name || ': ', '') END, self_percent, total_percent)
  FROM binaries WHERE total_percent >= 0.05
  UNION ALL
  SELECT DISTINCT status, 'data_loss', mapping_name, NULL, NULL, detail FROM symbol_file
  WHERE status IN ('unusable', 'clock_mismatch')
  UNION ALL
  SELECT 'no_lines', 'info', mapping_name, NULL, max(share), 'has names, but no DWARF'
  FROM (
    SELECT mapping_name, sum(self_percent) AS share FROM profile_function GROUP BY event, mapping_name
  )
  WHERE share >= 10
    AND mapping_name IN (SELECT mapping_name FROM symbol_file WHERE detail GLOB '*no DWARF*')
  GROUP BY mapping_name
  UNION ALL
  SELECT 'unwind_' || unwind_error, iif(percent >= 1, 'data_loss', 'info'), NULL, samples, percent,
    printf('%.1f%% of the stacks end early, so totals are too low.', percent)
  FROM stacks WHERE unwind_error != 'none' AND percent >= 0.05
  UNION ALL
  SELECT 'no_stacks', 'info', NULL, NULL, NULL, 'The samples have no call stacks.'
  WHERE EXISTS (SELECT 1 FROM stack_sample)
    AND NOT EXISTS (SELECT 1 FROM stack_profile_callsite WHERE depth > 0)
  UNION ALL
  SELECT 'few_samples', 'info', NULL, sum(samples), NULL, 'Shares of so few samples are rough.'
  FROM stacks HAVING sum(samples) < 100
)
SELECT *, coalesce((SELECT remedy FROM remedies WHERE name GLOB pattern), CASE severity
    WHEN 'error' THEN 'The rest was read. Copy or record the file again; if that does not help, the '
      || 'recorder wrote it so.'
    ELSE 'The rest was read. Record again if what is missing matters.' END) AS remedy
FROM problems ORDER BY severity = 'info', percent IS NOT NULL, percent DESC, count DESC
