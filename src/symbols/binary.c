#include "symbols/binary.h"

#include "object/elf_symbols.h"
#include "profile/profile.h"
#include "symbols/host.h"

file *binary_open(const found_file *found) {
  if (!found->path) return NULL;
  if (found->path == HOST_VDSO_PATH) return host_vdso();
  file *f = file_open(found->path, NULL);
  if (!f || f->stamp.size != found->stamp.size ||
      f->stamp.modified_ns != found->stamp.modified_ns) {
    fail(FAIL_IO, "%s changed while it was in use; run the query again", found->path);
  }
  return f;
}

// A Breakpad id is the first 16 bytes as a GUID, whose first three fields are little-endian, and
// then one digit.
static bool matches_breakpad_id(const char *breakpad, const char *id) {
  static const uint8_t PLACES[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
  size_t size = strlen(id) / 2;
  for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
    if (memcmp(breakpad + 2 * PLACES[i], i < size ? id + 2 * i : "00", 2) != 0) return false;
  }
  return true;
}

bool build_ids_match(const char *a, const char *b) {
  enum { PADDED_DIGITS = 40, BREAKPAD_DIGITS = 33 };
  if (!a || !b) return false;
  if (strlen(a) == BREAKPAD_DIGITS) return matches_breakpad_id(a, b);
  if (strlen(b) == BREAKPAD_DIGITS) return matches_breakpad_id(b, a);
  size_t common = min_u64(strlen(a), strlen(b));
  if (memcmp(a, b, common) != 0) return false;
  const char *rest = (a[common] ? a : b) + common;
  // Older recorders also cut a longer id to 20 bytes.
  return common == PADDED_DIGITS || rest[strspn(rest, "0")] == '\0';
}

static bool address_at_offset(const elf_layout *layout, uint64_t offset, uint64_t *address) {
  bool found = false;
  for (size_t i = 0; i < layout->segments.count; i++) {
    const elf_segment *segment = &layout->segments.items[i];
    if (offset - segment->offset >= segment->file_size) continue;
    *address = offset - segment->offset + segment->address;
    if (segment->executable) return true;
    found = true;
  }
  return found;
}

// A debug-only file has true addresses and sizes but no true offsets. A mapping that is as large as
// its code segment, in whole pages of some size, is that segment.
static bool address_by_size(const elf_layout *layout, const mapping *m, uint64_t rel_pc,
                            uint64_t *address) {
  for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4) {
    for (size_t i = 0; i < layout->segments.count; i++) {
      const elf_segment *segment = &layout->segments.items[i];
      uint64_t first = segment->address / page * page;
      uint64_t end = (segment->address + segment->memory_size + page - 1) / page * page;
      if (!segment->executable || end - first != m->end - m->start) continue;
      *address = first + rel_pc - m->exact_offset;
      return true;
    }
  }
  return false;
}

static uint64_t module_address(const binary *b, const elf_layout *layout, uint64_t distance) {
  // simpleperf records where .text lay, which is better than working that out.
  bool recorded = b->embedded.base == EMBEDDED_BY_MAPPING;
  return recorded ? layout->text_address + distance + b->embedded.shift : distance;
}

// KASLR moves the kernel at each boot.
static uint64_t kernel_slide(binary *b) {
  const found_file *found = b->debug.path ? &b->debug : &b->image;
  if (!b->anchor || !b->anchor_address) return 0;
  if (!b->anchor_elf_address) b->anchor_elf_address = elf_symbol_address(found, b->anchor);
  if (!b->anchor_elf_address) b->anchor_elf_address = found->layout.text_address;
  if (!b->anchor_elf_address) b->anchor_elf_address = b->anchor_address;
  return b->anchor_address - b->anchor_elf_address;
}

bool mapping_elf_address(profile *p, const mapping *m, uint64_t rel_pc, uint64_t *address) {
  if (m->binary == NO_ID) return false;
  binary *b = binary_locate(p, m->binary);
  const found_file *found = b->image.path ? &b->image : &b->debug;
  const elf_layout *layout = &found->layout;
  if (!found->path || !layout->segments.count) return false;
  uint64_t distance = rel_pc - m->exact_offset;
  if (m->pc_kind == PC_ELF_ADDRESS) {
    *address = rel_pc;
  } else if (m->pc_kind == PC_IMAGE_OFFSET) {
    *address = layout->segments.items[0].address / 4096 * 4096 + rel_pc;
  } else if (b->kind == BINARY_MODULE) {
    *address = module_address(b, layout, distance);
  } else if (m->pc_kind == PC_RUNTIME) {
    *address = mapping_address(m, rel_pc) - kernel_slide(b);
  } else if (!layout->has_code) {
    return address_by_size(layout, m, rel_pc, address);
  } else if (b->kind == BINARY_VDSO) {
    // 32-bit processes have another vdso of the same name. Old kernels give it no true offset.
    bool narrow = m->end && m->end <= UINT32_MAX;
    return !(narrow && layout->is_64_bit) && address_at_offset(layout, distance, address);
  } else {
    return address_at_offset(layout, rel_pc, address);
  }
  return true;
}

size_t mapping_read(profile *p, const mapping *m, const file *image, uint64_t address, void *into,
                    size_t size) {
  uint64_t wanted;
  if (!image || !mapping_elf_address(p, m, mapping_rel_pc(m, address), &wanted)) return 0;
  const elf_layout *layout = &p->binaries.all.items[m->binary]->image.layout;
  for (size_t i = 0; i < layout->segments.count; i++) {
    const elf_segment *segment = &layout->segments.items[i];
    uint64_t skipped = wanted - segment->address;
    if (skipped >= segment->file_size) continue;
    return file_read(image, range_end(segment->offset, skipped), into,
                     min_u64(size, segment->file_size - skipped));
  }
  return 0;
}
