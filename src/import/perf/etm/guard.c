#include "import/perf/etm/guard.h"

enum { MAX_WAITING = 8192, ADDRESS_IS_BRANCH_TARGET = 2 };
enum { TRANSACTIONS_ARE_NO_EVENTS = 1 << 30 };  // In TRCIDR0.

typedef enum {
  PACKET_OTHER,
  PACKET_NOTHING,
  PACKET_BAD,
  PACKET_ATOMS,
  PACKET_ADDRESS,
  PACKET_CONTEXT,
  PACKET_ADDRESS_AND_CONTEXT,
  PACKET_SOURCE_ADDRESS,
} packet_kind;

// Types are numbered by their header bytes, and those that have none come after.
static packet_kind kind_of(unsigned type) {
  if (type >= ETM4_PKT_I_ATOM_F6 && type <= ETM4_PKT_I_ATOM_F3) return PACKET_ATOMS;
  if (type >= ETM4_PKT_I_ADDR_MATCH && type < ETM4_PKT_I_Q) return PACKET_ADDRESS;
  if (type == ETM4_PKT_I_CTXT) return PACKET_CONTEXT;
  if (type > ETM4_PKT_I_CTXT && type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1)
    return PACKET_ADDRESS_AND_CONTEXT;
  if (type >= ETE_PKT_I_SRC_ADDR_MATCH && type < ETM4_PKT_I_ATOM_F6) return PACKET_SOURCE_ADDRESS;
  if (type >= ETM4_PKT_I_BAD_SEQUENCE && type < ETE_PKT_I_PE_RESET) return PACKET_BAD;
  if (type == ETM4_PKT_I_IGNORE || type == ETM4_PKT_I_INCOMPLETE_EOT) return PACKET_NOTHING;
  return PACKET_OTHER;
}

static bool ignore(ocsd_etmv4_i_pkt *packet) {
  packet->type = ETM4_PKT_I_IGNORE;
  return true;
}

// Events beyond the unit's speculation depth are certain, the oldest first.
static void add_events(etm_guard *g, unsigned count, bool atoms) {
  uint32_t depth = g->registers->reg_idr8;
  g->newest_atoms = g->newest_atoms << count | (atoms ? (UINT64_C(1) << count) - 1 : 0);
  g->uncertain = (uint32_t)min_u64(g->uncertain + count, depth);
  g->unseen = (uint32_t)min_u64(g->unseen, depth - g->uncertain);
  g->cancellable = (uint32_t)min_u64(g->cancellable + count, depth);
  if (count) g->waiting = 0;
}

static bool follow_sync(etm_guard *g, ocsd_etmv4_i_pkt *packet) {
  if (packet->type == ETM4_PKT_I_ASYNC) g->state = GUARD_NEEDS_INFO;
  if (packet->type == ETM4_PKT_I_TRACE_INFO && g->state == GUARD_NEEDS_INFO) {
    g->state = GUARD_DECODING;
    g->unseen = packet->curr_spec_depth;
    packet->curr_spec_depth = 0;
  }
  return packet->type == ETM4_PKT_I_EVENT ? ignore(packet) : true;
}

// The decoder reports ids that a packet leaves out as they last were, even across a reset.
static void follow_context(etm_guard *g, etmv4_context_t *context) {
  if (!context->updated) return;
  g->has_context = true;
  g->has_context_id |= context->updated_c;
  g->has_vmid |= context->updated_v;
  if (!g->has_context_id) context->ctxtID = ETM_NO_CONTEXT_ID;
  if (!g->has_vmid) context->VMID = ETM_NO_CONTEXT_ID;
  context->updated_c = context->updated_v = 1;
}

// The decoder walks from where it believes itself to be, to the exception's address.
static bool follow_exception(etm_guard *g, ocsd_etmv4_i_pkt *packet) {
  if (!g->has_address || !g->has_context) return ignore(packet);
  if (g->target_unknown && !g->registers->reg_idr8 &&
      !(g->registers->reg_configr & ETM_RETURN_STACK)) {
    packet->exception_info.addr_interp = ADDRESS_IS_BRANCH_TARGET;
  }
  g->in_exception = true;
  add_events(g, 1, false);
  return true;
}

static bool follow_commit(etm_guard *g, ocsd_etmv4_i_pkt *packet) {
  uint32_t unseen = (uint32_t)min_u64(packet->commit_elements, g->unseen);
  g->unseen -= unseen;
  packet->commit_elements -= unseen;
  if (packet->commit_elements > g->uncertain) return false;
  g->uncertain -= packet->commit_elements;
  return true;
}

// A misprediction must find its atom. The decoder leaks any address on the way there, which only a
// conditional indirect branch would leave.
static bool follow_cancel(etm_guard *g, ocsd_etmv4_i_pkt *packet) {
  bool mispredicts = packet->type != ETM4_PKT_I_CANCEL_F1;
  if (mispredicts) add_events(g, packet->atom.num, true);
  if (packet->cancel_elements > g->uncertain + g->unseen) return false;
  if (packet->cancel_elements > g->uncertain) {
    g->unseen -= packet->cancel_elements - g->uncertain;
    packet->cancel_elements = g->uncertain;
  }
  if (packet->cancel_elements > g->cancellable) return false;
  g->cancellable -= packet->cancel_elements;
  g->uncertain -= packet->cancel_elements;
  g->newest_atoms = packet->cancel_elements < 64 ? g->newest_atoms >> packet->cancel_elements : 0;
  return !mispredicts || (g->uncertain && g->newest_atoms & 1);
}

static bool follow_other(etm_guard *g, ocsd_etmv4_i_pkt *packet) {
  switch (packet->type) {
    case ETM4_PKT_I_EXCEPT:
      return follow_exception(g, packet);
    case ETM4_PKT_I_COMMIT:
      return follow_commit(g, packet);
    case ETM4_PKT_I_CANCEL_F1:
    case ETM4_PKT_I_CANCEL_F1_MISPRED:
    case ETM4_PKT_I_CANCEL_F2:
    case ETM4_PKT_I_CANCEL_F3:
    case ETM4_PKT_I_MISPREDICT:
      return follow_cancel(g, packet);
    case ETE_PKT_I_PE_RESET:  // The decoder loses count of its events.
      return !g->registers->reg_idr8;
    case ETE_PKT_I_TRANS_ST:
      add_events(g, !(g->registers->reg_idr0 & TRANSACTIONS_ARE_NO_EVENTS), false);
      return true;
    case ETM4_PKT_I_Q:
      add_events(g, 1, false);
      return packet->Q_pkt.addr_present && g->has_address && g->has_context;
    case ETM4_PKT_I_DISCARD:
    case ETM4_PKT_I_OVERFLOW:
      *g = (etm_guard){.registers = g->registers};
      return true;
    case ETM4_PKT_I_ASYNC:
    case ETM4_PKT_I_TRACE_INFO:
      g->waiting--;
      return true;
    default:
      return true;
  }
}

static bool follow(etm_guard *g, ocsd_etmv4_i_pkt *packet) {
  packet_kind kind = kind_of(packet->type);
  if (kind == PACKET_BAD) return false;
  if (kind == PACKET_NOTHING) return ignore(packet);
  if (packet->type == ETM4_PKT_I_TRACE_INFO && packet->curr_spec_depth > g->registers->reg_idr8)
    return false;
  if (g->state != GUARD_DECODING) return follow_sync(g, packet);
  if (++g->waiting > MAX_WAITING) return false;
  if (kind == PACKET_CONTEXT || kind == PACKET_ADDRESS_AND_CONTEXT)
    follow_context(g, &packet->context);
  if (kind == PACKET_ADDRESS || kind == PACKET_ADDRESS_AND_CONTEXT) {
    g->has_address = true;
    g->newest_atoms &= ~UINT64_C(1);
    g->in_exception = g->target_unknown = false;
  } else if (kind != PACKET_CONTEXT && g->in_exception) {
    return false;
  } else if (kind == PACKET_ATOMS) {
    add_events(g, packet->atom.num, true);
  } else if (kind == PACKET_SOURCE_ADDRESS) {
    if (!g->has_address || !g->has_context) return ignore(packet);
    add_events(g, 1, false);
    g->cancellable = 0;
  } else if (kind == PACKET_OTHER) {
    return follow_other(g, packet);
  }
  return true;
}

bool etm_guard_packet(etm_guard *g, ocsd_etmv4_i_pkt *packet) {
  if (follow(g, packet)) return true;
  ignore(packet);
  return false;
}
