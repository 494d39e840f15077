// Checks each packet before OpenCSD's decoder sees it.
//
// The decoder trusts the order of packets. Some orders that no hardware emits make it read freed
// memory, buffer without bound or use what an earlier trace left behind. Its packet monitor is
// handed each packet first, and cannot refuse one, so the guard turns such packets into Ignore.
#ifndef IMPORT_PERF_ETM_GUARD_H
#define IMPORT_PERF_ETM_GUARD_H

#include "import/perf/etm/etm.h"

// What a context packet reports until the trace gives an id.
#define ETM_NO_CONTEXT_ID UINT32_MAX

// Zero it, but for `registers`, whenever the decoder is reset.
typedef struct {
  const ocsd_etmv4_cfg *registers;
  enum { GUARD_NEEDS_SYNC, GUARD_NEEDS_INFO, GUARD_DECODING } state;
  bool has_address, has_context, has_context_id, has_vmid;
  bool in_exception;  // Its address is still to come.
  // Set by the caller when the last instruction went to an address that the decoder cannot know.
  bool target_unknown;
  // A bit for each traced event, newest lowest: 1 for an atom that no address follows.
  uint64_t newest_atoms;
  // Events that can still be cancelled: those that the decoder has, and those from before it began,
  // of which it is told nothing.
  uint32_t uncertain, unseen;
  uint32_t
      cancellable;   // Events since the last source address, which it miscounts when cancelling.
  unsigned waiting;  // Packets that the decoder holds back until the next such event.
} etm_guard;

// Returns false if the packet is bad or out of place. The decoder must then be reset.
bool etm_guard_packet(etm_guard *g, ocsd_etmv4_i_pkt *packet);

#endif
