#include "object/unwind/frame_index.h"

#include <dwarf.h>

#include "object/dwarf/numbers.h"

enum {
  MAX_AUGMENTATION = 16,
  MAX_INSTRUCTION_BYTES = 1 << 20,
  MAX_SAVED_STATES = 64,
  POINTER_FORMAT = 0x0f,
  POINTER_BASE = 0x70,
};

// A section, with the address of its first byte.
typedef struct {
  reader bytes;
  uint64_t address;
  bool is_eh_frame;
} frames;

// What a CIE says of the entries that use it.
typedef struct {
  uint8_t pointer_encoding;
  bool augmented;
} entry_layout;

// ---- Entries -----------------------------------------------------------------------------------

static uint64_t read_pointer_number(reader *r, uint8_t encoding) {
  switch (encoding & POINTER_FORMAT) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return read_u64(r);
    case DW_EH_PE_uleb128:
      return read_uleb(r);
    case DW_EH_PE_sleb128:
      return read_sleb(r);
    case DW_EH_PE_udata2:
      return read_u16(r);
    case DW_EH_PE_sdata2:
      return sign_extend(read_u16(r), 16);
    case DW_EH_PE_udata4:
      return read_u32(r);
    case DW_EH_PE_sdata4:
      return sign_extend(read_u32(r), 32);
    default:
      spoil_reader(r);
      return 0;
  }
}

// Takes an entry off `r` and returns what follows its id. Sets `common` to the offset of its CIE,
// or to UINT64_MAX if it is one.
static reader take_entry(const frames *f, reader *r, uint64_t *common) {
  uint8_t offset_size;
  reader body = read_part(r, read_initial_length(r, &offset_size));
  uint64_t position = f->bytes.left - r->left - body.left;
  uint64_t id = read_sized(&body, f->is_eh_frame ? 4 : offset_size);
  if (f->is_eh_frame) {
    *common = id ? position - id : UINT64_MAX;
  } else {
    *common = offset_size == 4 && id == UINT32_MAX ? UINT64_MAX : id;
  }
  return body;
}

// Letters that have no data, such as AArch64's B and G, and any that follow an unknown one, are
// passed over.
static bool read_augmentation(const char *letters, reader data, entry_layout *layout,
                              frame_entry *out) {
  out->is_signal_frame = strchr(letters, 'S');
  for (; *letters && strchr("zRLPSBG", *letters); letters++) {
    if (*letters == 'R') layout->pointer_encoding = read_u8(&data);
    if (*letters == 'L') read_u8(&data);
    if (*letters == 'P') read_pointer_number(&data, read_u8(&data));
  }
  return !data.overrun;
}

static bool read_common(const frames *f, uint64_t offset, entry_layout *layout, frame_entry *out) {
  reader rest = reader_from(f->bytes, offset);
  uint64_t common;
  reader r = take_entry(f, &rest, &common);
  uint8_t version = read_u8(&r);
  if (common != UINT64_MAX || !r.left || !memchr(r.at, 0, min_u64(r.left, MAX_AUGMENTATION))) {
    return false;
  }
  const char *letters = read_string(&r).at;
  if (version >= 4) {
    uint8_t address_size = read_u8(&r), segment_size = read_u8(&r);
    if (address_size != sizeof(uint64_t) || segment_size) return false;
  }
  out->program.code_alignment = read_uleb(&r);
  out->program.data_alignment = read_sleb(&r);
  out->return_column = version == 1 ? read_u8(&r) : read_uleb(&r);
  layout->augmented = letters[0] == 'z';
  if (letters[0] && !layout->augmented && strcmp(letters, "S") != 0) return false;
  reader data = read_part(&r, layout->augmented ? read_uleb(&r) : 0);
  out->program.common = r;
  return !r.overrun && read_augmentation(letters, data, layout, out);
}

// Takes an entry off `rest`. Returns whether it is a sound one for a function.
static bool read_entry(const frames *f, reader *rest, frame_entry *out) {
  uint64_t common;
  reader r = take_entry(f, rest, &common);
  entry_layout layout = {DW_EH_PE_absptr, false};
  if (r.overrun || common == UINT64_MAX || !read_common(f, common, &layout, out)) return false;
  uint8_t base = layout.pointer_encoding & POINTER_BASE;
  if (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel) return false;
  uint64_t origin = base == DW_EH_PE_pcrel ? f->address + (uint64_t)(r.at - f->bytes.at) : 0;
  out->program.start = origin + read_pointer_number(&r, layout.pointer_encoding);
  out->program.size = read_pointer_number(&r, layout.pointer_encoding);
  if (layout.augmented) read_bytes(&r, read_uleb(&r));
  out->program.own = r;
  return !r.overrun && out->program.size && out->program.size <= UINT64_MAX - out->program.start;
}

// ---- Instructions ------------------------------------------------------------------------------

// A letter for each operand: a fixed size, a number, a register or a block. NULL if it is not
// known.
static const char *operands_of(uint8_t opcode) {
  static const char *const OPERANDS[DW_CFA_advance_loc] = {
      [DW_CFA_nop] = "",
      [DW_CFA_set_loc] = "8",
      [DW_CFA_advance_loc1] = "1",
      [DW_CFA_advance_loc2] = "2",
      [DW_CFA_advance_loc4] = "4",
      [DW_CFA_offset_extended] = "rn",
      [DW_CFA_restore_extended] = "r",
      [DW_CFA_undefined] = "r",
      [DW_CFA_same_value] = "r",
      [DW_CFA_register] = "rr",
      [DW_CFA_remember_state] = "",
      [DW_CFA_restore_state] = "",
      [DW_CFA_def_cfa] = "rn",
      [DW_CFA_def_cfa_register] = "r",
      [DW_CFA_def_cfa_offset] = "n",
      [DW_CFA_def_cfa_expression] = "b",
      [DW_CFA_expression] = "rb",
      [DW_CFA_offset_extended_sf] = "rn",
      [DW_CFA_def_cfa_sf] = "rn",
      [DW_CFA_def_cfa_offset_sf] = "n",
      [DW_CFA_val_offset] = "rn",
      [DW_CFA_val_offset_sf] = "rn",
      [DW_CFA_val_expression] = "rb",
      [DW_CFA_GNU_window_save] = "",  // On AArch64 it says that the return address is signed.
      [DW_CFA_GNU_args_size] = "n",
  };
  if (opcode < COUNT_OF(OPERANDS)) return OPERANDS[opcode];
  return opcode >= DW_CFA_offset && opcode < DW_CFA_restore ? "n" : "";
}

// Takes an instruction's operands, and moves `location` if that is its job.
static void skip_operands(const frame_program *p, uint8_t opcode, reader *r, uint64_t *location) {
  const char *operand = operands_of(opcode);
  if (!operand) spoil_reader(r);
  if (opcode >= DW_CFA_advance_loc && opcode < DW_CFA_offset) {
    *location += (opcode - DW_CFA_advance_loc) * p->code_alignment;
  }
  for (; !r->overrun && *operand; operand++) {
    if (*operand == 'n' || *operand == 'r') {
      if (read_uleb(r) >= MAX_FRAME_REGISTERS && *operand == 'r') spoil_reader(r);
    } else if (*operand == 'b') {
      read_bytes(r, read_uleb(r));
    } else {
      uint64_t number = read_sized(r, (unsigned)(*operand - '0'));
      *location = opcode == DW_CFA_set_loc ? number : *location + number * p->code_alignment;
    }
  }
}

// Drops the instructions that are for later addresses. Returns whether the others are sound:
// libdwarf trusts register numbers and the sizes of blocks, and allocates for every saved state.
static bool cut_after(const frame_program *p, uint64_t address, reader *instructions) {
  reader r = *instructions;
  if (r.left > MAX_INSTRUCTION_BYTES) return false;
  uint64_t location = p->start;
  for (unsigned saved = 0; r.left;) {
    size_t later = r.left;
    uint8_t opcode = read_u8(&r);
    if (opcode == DW_CFA_remember_state && saved++ == MAX_SAVED_STATES) return false;
    if (opcode == DW_CFA_restore_state && saved-- == 0) return false;
    skip_operands(p, opcode, &r, &location);
    if (location > address) {
      instructions->left -= later;
      break;
    }
  }
  return !r.overrun;
}

// ---- The index ---------------------------------------------------------------------------------

static void read_starts(frame_index *index, const frames *f) {
  while (!index->read) {
    checkpoint();
    reader rest = reader_from(f->bytes, index->read_to);
    frame_entry entry;
    if (read_entry(f, &rest, &entry) && !is_discarded(index->file, entry.program.start, 8)) {
      vec_push(&index->starts, (pair){entry.program.start, index->read_to});
    }
    // Without a section header, only an empty entry tells where .eh_frame ends.
    bool is_end = f->bytes.left - rest.left == index->read_to + sizeof(uint32_t);
    index->read = rest.left == 0 || (is_end && index->file->sections[index->section].index == 0);
    index->read_to = f->bytes.left - rest.left;
  }
  sort_pairs(&index->starts, &index->sorter);
  index->sorted = true;
}

bool frame_index_find(frame_index *index, uint64_t address, frame_entry *out) {
  frames f = {section_bytes(index->file, index->section),
              index->file->sections[index->section].address, index->section == EH_FRAME};
  if (!index->sorted) read_starts(index, &f);
  size_t after = pairs_upper_bound(index->starts.items, index->starts.count, address);
  if (after == 0) return false;
  reader rest = reader_from(f.bytes, index->starts.items[after - 1].value);
  frame_program *p = &out->program;
  return read_entry(&f, &rest, out) && address - p->start < p->size &&
         cut_after(p, UINT64_MAX, &p->common) && cut_after(p, address, &p->own);
}
