#include "import/perf/etm/opencsd.h"

#include "base/process_lock.h"
#include "base/region.h"

// Creating or destroying a decoder changes the library's global lists. While decoding, it shares
// only the error logger, which is told to keep nothing and has no output.
static process_lock library_lock;
static bool logger_is_off;

static void destroy(void *block) {
  opencsd *decoder = block;
  process_lock_take(&library_lock);
  ocsd_destroy_dcd_tree(decoder->tree);
  process_lock_release(&library_lock);
  decoder->tree = NULL;
}

static ocsd_err_t build(opencsd *decoder, const opencsd_callbacks *callbacks, void *context) {
  if (!logger_is_off) logger_is_off = ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0) == OCSD_OK;
  dcd_tree_handle_t tree = decoder->tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
  if (!tree) return OCSD_ERR_MEM;
  // With the second flag, every range ends at its first branch, even where ETE leaves that out.
  // Without the third, it resets itself after an error and goes on to use what it has just freed.
  int flags = OCSD_CREATE_FLG_FULL_DECODER | ETE_OPFLG_PKTDEC_SRCADDR_N_ATOMS |
              OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS;
  unsigned char id;
  // Not the ETE decoder, which is the same one but takes no packet monitor.
  ocsd_err_t error =
      ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &decoder->registers, &id);
  if (error) return error;
  error = ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON, (void *)callbacks->packet,
                                         context);
  if (error) return error;
  error = ocsd_dt_set_gen_elem_outfn(tree, callbacks->element, context);
  if (error) return error;
  // Its cache takes a read that wraps around the address space for a hit, and follows a wild
  // pointer. So the last addresses hold no code.
  error = ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX - 8, OCSD_MEM_SPACE_ANY,
                                       callbacks->memory, context);
  if (error) return error;
  // It looks at the configuration only when it is first used.
  ocsd_datapath_resp_t response = ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
  return OCSD_DATA_RESP_IS_FATAL(response) ? OCSD_ERR_HW_CFG_UNSUPP : OCSD_OK;
}

void opencsd_check_room(void) {
  enum { ROOM = 512 << 10 };
  mem_check_room(ROOM);
}

opencsd *opencsd_create(const ocsd_etmv4_cfg *registers, const opencsd_callbacks *callbacks,
                        void *context) {
  enum { MAX_SPECULATION_DEPTH = 1024 };  // The decoder buffers that many events.
  opencsd *decoder = mem_alloc_owner(sizeof *decoder, destroy);
  decoder->registers = *registers;
  if (registers->reg_idr8 > MAX_SPECULATION_DEPTH) return decoder;
  opencsd_check_room();
  process_lock_take(&library_lock);
  ocsd_err_t error = build(decoder, callbacks, context);
  process_lock_release(&library_lock);
  if (error) destroy(decoder);
  if (error == OCSD_ERR_MEM) fail_memory();
  return decoder;
}

const char *etm_element_type_name(unsigned type) {
#define NAME(name) [OCSD_GEN_TRC_ELEM_##name] = #name
  static const char *const NAMES[] = {
      NAME(UNKNOWN),    NAME(NO_SYNC),      NAME(TRACE_ON),       NAME(EO_TRACE),
      NAME(PE_CONTEXT), NAME(INSTR_RANGE),  NAME(I_RANGE_NOPATH), NAME(ADDR_NACC),
      NAME(EXCEPTION),  NAME(ADDR_UNKNOWN), NAME(EXCEPTION_RET),  NAME(TIMESTAMP),
      NAME(EVENT),      NAME(CYCLE_COUNT),  NAME(SYNC_MARKER),    NAME(MEMTRANS)};
#undef NAME
  return type < COUNT_OF(NAMES) && NAMES[type] ? NAMES[type] : NAMES[0];
}
