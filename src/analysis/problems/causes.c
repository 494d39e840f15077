#include "analysis/problems/causes.h"

#include <fnmatch.h>

#include "base/types.h"

enum { PERF_TOOLS = BY_PERF | BY_PERF_SCRIPT };

#define FRAME_POINTERS \
  "Build with `-fno-omit-frame-pointer`, or record with `perf record --call-graph dwarf`."

#define FTRACE_BUFFER \
  "Record with a larger buffer_size_kb (`atrace -b`), or with fewer kinds of events."

// The first that matches applies. A stat that is only information is a problem if it is here.
static const cause CAUSES[] = {
    // Files.
    {"file_unreadable", "unreadable",
     .remedy = "Record or copy the file again, or move it out of the set."},
    {"file_repeated", "repeated",
     .remedy = "If it is a run of its own, name it: a file that is named is always read."},
    {"file_passed_over", "passed_over",
     .remedy = "If it is a trace, name it, with `--format` if need be."},
    {"symbols_folder_missing", "unnamed", .remedy = "Correct the folder in `--symbols`."},

    // A log of requests.
    {"log_bad_line", "damaged", .remedy = "Correct those lines of the log."},
    {"log_line_misplaced", "damaged", .remedy = "Log the start with its microseconds."},
    {"log_line_without_thread", "lost",
     .remedy =
         "Log the kernel's id of the thread, as `gettid()` gives it, or leave that column out."},
    {"log_unused", "lost",
     "Record with `perf record -k mono`, so that the trace tells the time of day.",
     .recorders = PERF_TOOLS},
    {"log_unused", "lost",
     .remedy = "Give the log of the recorded run, and a trace that tells the time of day."},
    {"log_line_outside", "passed_over",
     .remedy =
         "If they should lie inside, check the log's time zone: a time without one is in UTC."},

    // Code without names or lines.
    {"disabled", "unnamed", .remedy = "Leave out `--symbols none`."},
    {"kernel", "unnamed",
     .remedy = "On the machine that recorded, before it restarts, run `sudo cat /proc/kallsyms > "
               "kallsyms`. Then add `--kallsyms kallsyms`."},
    {"vdso", "unnamed",
     "On the machine that recorded, run `perf archive`. Unpack that here, and add `--symbols DIR`.",
     .recorders = BY_PERF},
    {"vdso", "unnamed",
     .remedy = "Add `--symbols DIR`, with a folder that holds the recorded kernel's vdso."},
    {"not_found", "unnamed",
     .remedy = "Add `--symbols DIR`, with a folder that holds the binaries or a copy of the "
               "recorded machine's root. For a distribution's own, try `--debuginfod`."},
    {"build_id_mismatch", "unnamed",
     .remedy = "The file has changed since the recording. Add `--symbols DIR`, with a folder that "
               "holds the build that ran, or record again."},
    {"stripped", "unnamed",
     .remedy = "Install its debug package, try `--debuginfod`, or add `--symbols DIR` with a "
               "folder that holds the unstripped file."},
    {"no_file", "unnamed",
     "This is usually JIT code. Record again with `node --perf-prof`, `python -X perf` or `java "
     "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit`, and keep the jit-PID.dump or "
     "perf-PID.map beside the trace.",
     .recorders = PERF_TOOLS},
    {"unusable", "unnamed",
     .remedy = "Put the file that the runtime wrote beside the trace, or add `--jit PID=FILE`."},
    {"clock_mismatch", "unnamed", "Record again with `perf record -k mono`.", .recorders = BY_PERF},
    {"no_symbol_here", "unnamed",
     .remedy =
         "No symbol covers these addresses. If it is your own assembly code, give each function "
         "`.type` and `.size`. If it is JIT code, let the runtime finish its JIT file."},
    {"no_mapping", "broken_stacks", FRAME_POINTERS, .recorders = PERF_TOOLS},
    {"no_mapping", "broken_stacks",
     "Build with `-fno-omit-frame-pointer`, or have the recorder unwind by DWARF.",
     .recorders = BY_ANDROID},
    {"not_named", "unnamed",
     "Run `perf script` again where the binaries are, or open the perf.data itself.",
     .recorders = BY_PERF_SCRIPT},
    {"not_named", "unnamed",
     .remedy = "The recorder wrote no name. Record again where it finds this code's symbols."},
    {"no_lines", "no_lines",
     .remedy = "For source lines, build with `-g` or install its debug package."},
    {"no_source_map", "unnamed",
     .remedy = "Build with source maps, as by `esbuild --sourcemap`, and keep each beside its "
               "script. If they are elsewhere, add `--symbols DIR`."},
    {"source_map_*", "unnamed",
     .remedy = "Add `--symbols DIR`, with a folder that holds the script and the map of the build "
               "that ran, or build and record again."},
    {"no_columns", "no_lines",
     .remedy = "For lines, keep the script's line breaks, as by `esbuild --minify-identifiers "
               "--minify-syntax`, or record with `perf` and `node --perf-prof`."},

    // Stacks.
    {"no_stacks", "broken_stacks",
     "For callers and totals, record with `perf record -g` or `--call-graph dwarf`.",
     .recorders = PERF_TOOLS},
    {"perf_broken_frame_pointers", "broken_stacks", FRAME_POINTERS,
     .message = "Many stacks have no callers, so totals are too low."},
    {"unwind_memory_invalid", "broken_stacks",
     "Have more of each stack copied: `perf record --call-graph dwarf,65528`.",
     .recorders = BY_PERF},
    {"unwind_invalid_elf", "broken_stacks",
     "Unwinding needs the binaries that ran: add `--symbols DIR`, or try `--debuginfod`.",
     .recorders = BY_PERF},
    {"unwind_unwind_info", "broken_stacks",
     .remedy = "Build with `-fasynchronous-unwind-tables` or `-fno-omit-frame-pointer`; for Java, "
               "run with `-XX:+PreserveFramePointer`."},
    {"unwind_invalid_parameter", "broken_stacks", "Record again without `--user-regs`.",
     .recorders = BY_PERF},
    {"unwind_*", "broken_stacks",
     "Build with `-fno-omit-frame-pointer` and record with `perf record -g`.",
     .recorders = BY_PERF},
    {"unwind_*", "broken_stacks",
     .remedy =
         "Keep the binaries that run in place and with their unwind tables, and record again."},
    {"jfr_stack_truncated", "broken_stacks",
     "Run Java with `-XX:FlightRecorderOptions:stackdepth=2048`.",
     .message = "Stacks lack their outermost frames, so totals are too low."},
    {"stack_too_deep", "broken_stacks",
     .remedy = "Look for runaway recursion; the innermost frames of these stacks are lost."},

    // Call graphs.
    {"call_graph_stacks_estimated", "estimated",
     .remedy = "Rely on the tables of functions, calls and lines. For true stacks, record with a "
               "sampling profiler, such as perf or py-spy."},
    {"call_graph_without_calls", "broken_stacks",
     .remedy = "For callers and totals, record with `valgrind --tool=callgrind`."},
    {"totals_are_bounds", "estimated",
     .remedy = "Go by self cost, or record with a sampling profiler. The column total_excess has "
               "each row's margin."},
    {"pstats_call_times_estimated", "estimated", .remedy = "Record with `python -m cProfile`."},

    // Hardware traces.
    {"aux_truncated", "lost",
     .remedy = "Give the hardware trace a larger buffer: `perf record -m ,64M`."},
    {"aux_unsupported_bytes", "lost",
     .remedy = "Let perf decode it: `perf inject --itrace=i100usg --strip -i IN -o OUT`."},
    {"aux_collision", "lost",
     .remedy = "Sample less often, with a larger period in `perf record -c`."},

    // Cuts.
    {"perf_unfinished_recording", "cut",
     .remedy = "Wait until perf has ended, and stop it with Ctrl-C or SIGINT rather than SIGKILL."},
    {"perf_part_missing", "cut",
     .remedy = "Copy the whole folder that `perf record --threads` wrote."},
    {"compressed_file_damaged", "cut", .remedy = "Copy or compress the file again."},
    {"*_truncated", "cut",
     .remedy = "Copy the file again. If the original is cut too, let the recorder finish, and "
               "check that its disk has room."},

    // What the recorder dropped.
    {"perf_lost_*", "lost",
     "Record with a larger buffer, as in `perf record -m 16M`, or a lower rate (`-F`).",
     .recorders = BY_PERF},
    {"perf_lost_*", "lost",
     .remedy = "Record with a larger buffer (`-m`), or a lower rate (`-f`)."},
    {"perf_script_lost_events", "lost",
     .remedy = "Record with a larger buffer, as in `perf record -m 16M`."},
    {"perf_throttled", "lost",
     .remedy = "Record at a lower rate, or raise kernel.perf_event_max_sample_rate."},
    {"perf_cpu_lost_records", "lost",
     .remedy = "Raise ring_buffer_pages in the trace's config, or sample less often."},
    {"perf_samples_skipped_dataloss", "lost", .remedy = "Sample less often, or fewer processes."},
    {"perf_guardrail_stop", "lost", .remedy = "Raise max_daemon_memory_kb in the trace's config."},
    {"heapprofd_buffer_overran", "lost",
     .remedy = "Raise shmem_size_bytes or sampling_interval_bytes in the config."},
    {"heapprofd_rejected_concurrent", "lost",
     .remedy = "Stop the other heap profile, and record again."},
    {"perfetto_packet_loss", "lost", .remedy = "Raise the buffer's size_kb in the trace's config."},
    {"packet_skipped_*", "lost",
     .remedy = "Raise the buffer's size_kb, or set clear_period_ms in incremental_state_config."},
    {"stackprof_lost_samples", "lost",
     .remedy = "Give stackprof a longer `interval`, or record with `rbspy` or `perf`."},
    {"stack_counts_missed_stack", "broken_stacks",
     .remedy = "Run the tool again with a larger `--stack-storage-size`."},
    {"stack_counts_not_a_count", "lost", .remedy = "Use `count()` or `sum()` in the script."},
    {"stack_counts_printed_again", "repeated",
     .remedy = "If the script does not clear its counts after it prints them, keep only the last "
               "that it printed."},
    {"ftrace_cpu_has_data_loss", "lost", .remedy = FTRACE_BUFFER},
    {"ftrace_overwritten_events", "lost", .remedy = FTRACE_BUFFER},
    {"jfr_lost_*", "lost",
     .remedy = "Give the recorder more room: `-XX:FlightRecorderOptions:memorysize=64m`."},

    // Any other stat, by its severity.
    {"data_loss", "lost", .remedy = "The rest was read. Record again if what is missing matters."},
    {"error", "damaged",
     .remedy = "The rest was read. Copy or record the file again; if that does not help, the "
               "recorder wrote it so."},
};

const cause *cause_named(const char *name, recorder_kind recorder) {
  for (const cause *c = CAUSES; c < CAUSES + COUNT_OF(CAUSES); c++) {
    if ((!c->recorders || c->recorders & recorder) && fnmatch(c->pattern, name, 0) == 0) return c;
  }
  return NULL;
}
